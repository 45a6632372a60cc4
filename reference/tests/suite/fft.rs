//! Fourier transforms, against NumPy.

use ndarray::{ArrayD, IxDyn};
use num_complex::{Complex32, Complex64};
use rocm_reference::{assert_close, check_close, fft, sample};

fn list(text: &str) -> Vec<usize> {
    text.split(',').map(|word| word.parse().unwrap()).collect()
}

fn array(line: &str, shape: &[usize]) -> ArrayD<Complex64> {
    let parts: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
    let values = parts.chunks(2).map(|z| Complex64::new(z[0], z[1]));
    ArrayD::from_shape_vec(IxDyn(shape), values.collect()).unwrap()
}

#[test]
fn agrees_with_numpy() {
    let mut lines = include_str!("../data/fft.txt").lines();
    assert_eq!(lines.next(), Some("fft cases, version 1"));
    let lines: Vec<_> = lines.filter(|line| !line.starts_with('#')).collect();
    assert_eq!(lines.len(), 3 * 28);
    for case in lines.chunks(3) {
        let words: Vec<_> = case[0].split(' ').collect();
        let (shape, axes) = (list(words[1]), list(words[2]));
        let (last, mut half) = (axes[axes.len() - 1], shape.clone());
        half[last] = half[last] / 2 + 1;
        let back = 1.0 / axes.iter().map(|&axis| shape[axis] as f64).product::<f64>();
        let expected = match words[0] {
            "fft" => fft::fft(&array(case[1], &shape), &axes, 1.0),
            "ifft" => fft::ifft(&array(case[1], &shape), &axes, back),
            "rfft" => fft::rfft(&array(case[1], &shape).mapv(|z| z.re), &axes, 1.0),
            _ => fft::irfft(&array(case[1], &half), &axes, shape[last], back),
        };
        assert_close(&array(case[2], expected.values().shape()), &expected);
    }
}

#[test]
fn the_bound_refuses_a_small_mistake() {
    for len in [64, 67] {
        let expected = fft::fft(&sample::vector::<Complex32>(len, 1), &[0], 1.0);
        let mut result = expected.rounded::<Complex32>();
        assert_close(&result, &expected);
        result[5].im += 1e-3;
        assert!(check_close(&result, &expected).is_err());
    }
}
