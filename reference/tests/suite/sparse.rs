//! The sparse routines, against values from SciPy 1.17.1.

use ndarray::{Array2, Dimension, arr1};
use rocm_reference::sparse::{self, Entries};
use rocm_reference::{Expected, check_close};

const SPMV: [f64; 4] = [-2.2249999999999996, -1.75, 3.5999999999999996, 6.25];
const SPGEMM_AT: [(usize, usize); 7] = [(0, 0), (0, 2), (1, 0), (1, 2), (2, 0), (2, 2), (3, 2)];
const SPGEMM: [f64; 7] = [
    1.0499999999999998,
    1.5750000000000002,
    5.25,
    0.30000000000000004,
    -1.0499999999999998,
    -0.8999999999999999,
    -2.7,
];
const SPGEAM_AT: [(usize, usize); 13] = [
    (0, 0),
    (0, 1),
    (0, 2),
    (0, 3),
    (1, 0),
    (1, 1),
    (1, 2),
    (2, 1),
    (2, 2),
    (2, 3),
    (3, 0),
    (3, 2),
    (3, 3),
];
const SPGEAM: [f64; 13] = [
    6.75, 1.5, -0.05, -3.0, 2.65, 7.5, 1.5, -1.5, 9.0, 3.0, 4.5, 1.65, 10.5,
];
const SDDMM: [f64; 3] = [0.4000000000000001, -0.65, 3.2999999999999994];
const LOWER: [f64; 4] = [
    0.03333333333333334,
    -0.07333333333333335,
    0.06277777777777777,
    0.12674603174603172,
];
const UPPER: [f64; 4] = [
    0.11444444444444442,
    -0.06500000000000002,
    0.025,
    0.14999999999999997,
];
const LU: [f64; 10] = [
    4.5,
    1.0,
    0.4444444444444444,
    4.555555555555555,
    1.0,
    -0.21951219512195122,
    6.219512195121951,
    2.0,
    0.16078431372549018,
    6.67843137254902,
];
const CHOLESKY: [f64; 7] = [
    2.1213203435596424,
    0.9428090415820635,
    2.0275875100994063,
    -0.49319696191607193,
    2.399324229185534,
    0.4167840210322289,
    2.6127171832810774,
];
const BANDED: [f64; 4] = [
    0.034527304756312396,
    -0.055372871403405764,
    0.007809747504403991,
    0.09888432178508515,
];

const X: [f64; 4] = [0.1, -0.2, 0.3, 0.7];
const Y: [f64; 4] = [1.0, 2.0, 3.0, 4.0];

/// Its first entry comes in two parts.
fn a() -> Entries<f64> {
    let rows = [[4, 1, 0, -2], [2, 5, 1, 0], [0, -1, 6, 2], [3, 0, 1, 7]];
    let all = (0..16).map(|at| (at / 4, at % 4, f64::from(rows[at / 4][at % 4])));
    Entries::new(
        [4, 4],
        all.filter(|entry| entry.2 != 0.0).chain([(0, 0, 0.5)]),
    )
}

fn b() -> Entries<f64> {
    Entries::new([4, 4], [(3, 2, -0.3), (0, 2, 0.1), (1, 0, 0.7)])
}

fn column(values: [f64; 4]) -> Array2<f64> {
    Array2::from_shape_fn([4, 1], |(row, _)| values[row])
}

/// SciPy's values are within the bounds, and the same values off in the twelfth digit are not.
#[track_caller]
fn agrees<D: Dimension>(expected: &Expected<D>, scipy: &[f64]) {
    let scipy = arr1(scipy)
        .into_shape_with_order(expected.values().raw_dim())
        .unwrap();
    check_close(&scipy, expected).unwrap();
    check_close(&(scipy * (1.0 + 1e-12)), expected).unwrap_err();
}

#[test]
fn products_and_sums_agree_with_scipy() {
    agrees(&sparse::spmv(1.5, &a(), &X, -0.5, &Y), &SPMV);
    agrees(
        &sparse::sddmm(1.5, &column(X), column(Y).t(), -0.5, &b()),
        &SDDMM,
    );
    let (product, sum) = (
        sparse::spgemm(1.5, &a(), &b()),
        sparse::spgeam(1.5, &a(), -0.5, &b()),
    );
    assert_eq!(
        (&product.0[..], &sum.0[..]),
        (&SPGEMM_AT[..], &SPGEAM_AT[..])
    );
    agrees(&product.1, &SPGEMM);
    agrees(&sum.1, &SPGEAM);
}

#[test]
fn solves_agree_with_scipy() {
    agrees(
        &sparse::solve_triangular(1.5, &a().filter(|i, j| j <= i), &column(X)),
        &LOWER,
    );
    agrees(
        &sparse::solve_triangular(1.5, &a().filter(|i, j| j >= i), &column(X)),
        &UPPER,
    );
    let bands: [&[f64]; 3] = [&[2.0, -1.0, 1.0], &[4.5, 5.0, 6.0, 7.0], &[1.0, 1.0, 2.0]];
    agrees(&sparse::solve_tridiagonal(bands, &column(X)), &BANDED);
}

/// A tridiagonal matrix has no fill-in, so its incomplete factors are complete.
#[test]
fn factors_agree_with_scipy() {
    let band = a().filter(|i, j| i.abs_diff(j) <= 1);
    agrees(&sparse::ilu0(&band), &LU);
    agrees(&sparse::ic0(&band.filter(|i, j| j <= i)), &CHOLESKY);
}

/// What defines incomplete factors: their product equals the matrix at its entries.
#[test]
fn incomplete_factors_reproduce_the_entries() {
    let a = Entries::<num_complex::Complex64>::dominant(17, 0.3, 1);
    let dense = |factors: Expected<_>, keep: fn(usize, usize) -> bool| {
        let entries = a.positions().into_iter().zip(factors.values().to_vec());
        Entries::new(a.shape(), entries.map(|((i, j), value)| (i, j, value)))
            .filter(keep)
            .to_dense()
    };
    let l = dense(sparse::ilu0(&a), |i, j| j < i) + Array2::<num_complex::Complex64>::eye(17);
    let c = dense(sparse::ic0(&a), |i, j| j <= i);
    for product in [
        l.dot(&dense(sparse::ilu0(&a), |i, j| j >= i)),
        c.dot(&c.t().mapv(|z| z.conj())),
    ] {
        assert!(
            a.triplets()
                .all(|(i, j, value)| (product[(i, j)] - value).norm() < 1e-13)
        );
        assert!(
            (product - a.to_dense())
                .iter()
                .any(|dropped| dropped.norm() > 1e-3)
        );
    }
}
