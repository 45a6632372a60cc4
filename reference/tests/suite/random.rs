//! Sequences and distributions, against Random123's known answers and SciPy 1.17.1.

use rocm_reference::random::Distribution::{Bits, LogNormal, Normal, Poisson, Uniform};
use rocm_reference::random::{Sobol, philox, threshold};

#[test]
fn philox_gives_the_known_answer() {
    let words = [0, 1, 2, 3].map(|index| philox(0, index));
    assert_eq!(words, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
}

#[test]
fn sobol_agrees_with_scipy() {
    let sobol = Sobol::new(16);
    let point = |index| std::array::from_fn(|axis| sobol.coordinate(index, axis) >> 54);
    assert_eq!(
        point(5),
        [
            896, 896, 128, 384, 896, 640, 896, 384, 384, 128, 384, 896, 896, 128, 896, 384
        ]
    );
    assert_eq!(
        point(682),
        [
            1023, 261, 749, 451, 921, 263, 753, 303, 735, 669, 333, 275, 239, 987, 677, 753
        ]
    );
}

#[test]
fn every_sobol_dimension_is_stratified() {
    let sobol = Sobol::new(200);
    for axis in 0..200 {
        let mut cells: Vec<_> = (0..256)
            .map(|index| sobol.coordinate(index, axis) >> 56)
            .collect();
        cells.sort_unstable();
        assert!(cells.into_iter().eq(0..256), "dimension {axis}");
    }
}

#[test]
fn distributions_agree_with_scipy() {
    let (mean, deviation) = (1.0, 2.0);
    for (found, expected) in [
        (Normal { mean, deviation }.cdf(-0.5), 0.2266273523768682),
        (LogNormal { mean, deviation }.cdf(7.0), 0.6818773844085627),
        (LogNormal { mean, deviation }.cdf(-1.0), 0.0),
        (Poisson { lambda: 3.5 }.cdf(2.5), 0.32084719886213414),
        (Poisson { lambda: 3.5 }.cdf(-0.5), 0.0),
        (Poisson { lambda: 5000.0 }.cdf(5050.0), 0.7627985987090002),
        (Bits { width: 8 }.cdf(63.0), 0.25),
        (
            Normal { mean, deviation }.distance(&[-1.5, 0.25, 0.5, 2.0, 0.75]),
            0.34973822483011296,
        ),
    ] {
        assert!(
            (found - expected).abs() < 1e-10,
            "{found} is not {expected}"
        );
    }
}

#[test]
fn the_test_refuses_wrong_samples() {
    let uniform = |index| f64::from(philox(1, index)) / 32f64.exp2();
    let mut samples: Vec<_> = (0..1 << 16).map(uniform).collect();
    let limit = threshold(samples.len(), 1e-6);
    assert!(Uniform.distance(&samples) <= limit);
    let shrunk: Vec<_> = samples.iter().map(|x| x * 0.98).collect();
    assert!(Uniform.distance(&shrunk) > limit);
    samples[9] = f64::NAN;
    assert!(Uniform.distance(&samples) > limit);
}
