use half::{bf16, f16};
use ndarray::{Array2, array, s};
use num_complex::{Complex32, Complex64};
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use rocm_reference::{Scalar, assert_close, blas::gemm_in, check_close, gemm, sample, strategy};

fn parse<T: Scalar>(line: &str, shape: (usize, usize)) -> Array2<T> {
    let parts: Vec<f64> = line.split(' ').map(|part| part.parse().unwrap()).collect();
    let elements = parts
        .chunks(2)
        .map(|z| T::narrow(Complex64::new(z[0], z[1])));
    Array2::from_shape_vec(shape, elements.collect()).unwrap()
}

fn numpy_case<T: Scalar>([m, n, k]: [usize; 3], lines: &[&str]) {
    let [alpha, beta] = [0, 1].map(|line| parse::<T>(lines[line], (1, 1))[(0, 0)]);
    let [a, b, c] =
        [(2, (m, k)), (3, (k, n)), (4, (m, n))].map(|(line, shape)| parse::<T>(lines[line], shape));
    let expected = gemm(alpha, &a, &b, beta, &c);
    for (ours, theirs) in expected
        .values()
        .iter()
        .zip(&parse::<Complex64>(lines[5], (m, n)))
    {
        assert!(
            (ours - theirs).norm() <= f64::EPSILON * theirs.norm(),
            "{ours} and {theirs}"
        );
    }
    assert_close(&parse::<T>(lines[6], (m, n)), &expected);
}

#[test]
fn agrees_with_numpy() {
    let mut lines = include_str!("../data/gemm.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    assert_eq!(lines.next(), Some("gemm cases, version 1"));
    let lines: Vec<_> = lines.collect();
    assert_eq!(lines.len(), 10 * 8);
    for case in lines.chunks(8) {
        let title: Vec<_> = case[0].split(' ').collect();
        let check = match title[0] {
            "f16" => numpy_case::<f16>,
            "f32" => numpy_case::<f32>,
            "f64" => numpy_case::<f64>,
            "c32" => numpy_case::<Complex32>,
            "c64" => numpy_case::<Complex64>,
            other => panic!("unknown type {other}"),
        };
        check(
            [1, 2, 3].map(|word| title[word].parse().unwrap()),
            &case[1..],
        );
    }
}

/// A plain loop that rounds every step to the accumulator's type.
fn naive<T: Scalar>(alpha: T, a: &Array2<T>, b: &Array2<T>, beta: T, c: &Array2<T>) -> Array2<T> {
    let round = |z: Complex64| T::Accumulator::narrow(z).widen();
    Array2::from_shape_fn(c.dim(), |(i, j)| {
        let products = (0..a.ncols()).map(|l| round(a[(i, l)].widen() * b[(l, j)].widen()));
        let sum = products.fold(Complex64::ZERO, |sum, product| round(sum + product));
        T::narrow(round(
            round(alpha.widen() * sum) + round(beta.widen() * c[(i, j)].widen()),
        ))
    })
}

fn bounds_separate_right_from_wrong<T: Scalar>() {
    let cases = (
        strategy::gemm_shape(12),
        strategy::factor::<T>(),
        strategy::factor(),
        any::<u64>(),
    );
    let check = |((m, n, k), alpha, beta, seed): (_, T, T, u64)| {
        let (a, b, c) = (
            sample::matrix(m, k, seed),
            sample::matrix(k, n, !seed),
            sample::matrix(m, n, seed ^ 1),
        );
        Ok(check_close(
            &naive(alpha, &a, &b, beta, &c),
            &gemm(alpha, &a, &b, beta, &c),
        )?)
    };
    let rng = TestRunner::deterministic().new_rng();
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new_with_rng(config, rng)
        .run(&cases, check)
        .unwrap();

    let (a, b) = (
        sample::matrix::<T>(4, 256, 1),
        sample::matrix::<T>(256, 4, 2),
    );
    let (one, c) = (T::narrow(1.0), Array2::default((4, 4)));
    let one_term_short = naive(
        one,
        &a.slice(s![.., 1..]).to_owned(),
        &b.slice(s![1.., ..]).to_owned(),
        one,
        &c,
    );
    assert!(check_close(&one_term_short, &gemm(one, &a, &b, one, &c)).is_err());
}

#[test]
fn bounds_hold_for_a_plain_loop_and_catch_a_lost_term() {
    bounds_separate_right_from_wrong::<f16>();
    bounds_separate_right_from_wrong::<bf16>();
    bounds_separate_right_from_wrong::<f32>();
    bounds_separate_right_from_wrong::<f64>();
    bounds_separate_right_from_wrong::<Complex32>();
    bounds_separate_right_from_wrong::<Complex64>();
}

#[test]
fn bounds_catch_a_narrower_type() {
    let (a, b) = (
        sample::matrix::<f32>(4, 32, 1),
        sample::matrix::<f32>(32, 4, 2),
    );
    let coarse = a.mapv(|x| f16::from_f32(x).to_f32()).dot(&b);
    assert!(check_close(&coarse, &gemm(1.0, &a, &b, 0.0, &coarse)).is_err());
    assert_close(&coarse, &gemm_in::<f16, _, _>(1.0, &a, &b, 0.0, &coarse));
}

#[test]
fn doubles_survive_cancellation() {
    let e = f64::EPSILON;
    let (a, b) = (
        array![[1e30, 1.0 + e, -1e30]],
        array![[1.0], [1.0 - e], [1.0]],
    );
    assert_eq!(
        gemm(1.0, &a, &b, 0.0, &array![[0.0]]).rounded::<f64>(),
        array![[1.0]]
    );
    let product = gemm(
        3.0,
        &array![[1.0 + e]],
        &array![[1.0 - e]],
        -3.0,
        &array![[1.0]],
    );
    assert_eq!(product.rounded::<f64>(), array![[-3.0 * e * e]]);
}

#[test]
fn operands_with_a_zero_factor_are_not_read() {
    let (nan, two, infinity) = (
        array![[f32::NAN]],
        array![[2.0f32]],
        array![[f32::INFINITY]],
    );
    assert_close(&array![[4.0f32]], &gemm(1.0, &two, &two, 0.0, &nan));
    assert_close(&array![[6.0f32]], &gemm(0.0, &nan, &nan, 3.0, &two));
    assert_close(&nan, &gemm(1.0, &two, &two, 1.0, &nan));
    assert_close(&infinity, &gemm(1.0, &infinity, &two, 1.0, &two));
}

#[test]
fn results_may_underflow_and_overflow() {
    for (x, square) in [(1e-30f32, 0.0), (1e30, f32::INFINITY)] {
        let x = array![[x]];
        assert_close(&array![[square]], &gemm(1.0, &x, &x, 0.0, &x));
    }
}

#[test]
#[should_panic = "cannot multiply (2, 3) by (2, 3)"]
fn shapes_must_agree() {
    let a = Array2::<f32>::zeros((2, 3));
    gemm(1.0, &a, &a, 0.0, &a);
}
