use ndarray::{Array, Array1, Array2, Dimension};
use num_complex::Complex64;
use rocm_reference::blas::{self, Triangle};
use rocm_reference::{Expected, assert_close, gemm};

const ALPHA: Complex64 = Complex64::new(0.5, -1.5);
const BETA: Complex64 = Complex64::new(-0.25, 0.75);

fn vector(name: &str) -> Array1<Complex64> {
    let mut lines = include_str!("../data/blas.txt").lines();
    assert_eq!(lines.next(), Some("blas cases, version 1"));
    let line = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let parts: Vec<f64> = line
        .unwrap()
        .split(' ')
        .map(|it| it.parse().unwrap())
        .collect();
    parts
        .chunks(2)
        .map(|z| Complex64::new(z[0], z[1]))
        .collect()
}

fn matrix(name: &str) -> Array2<Complex64> {
    vector(name).into_shape_with_order((3, 3)).unwrap()
}

/// SciPy's result must lie within the bounds, and those must be tight enough to mean something.
#[track_caller]
fn agrees<D: Dimension>(name: &str, expected: &Expected<D>) {
    let theirs = Array::from_shape_vec(expected.values().raw_dim(), vector(name).to_vec());
    assert_close(&theirs.unwrap(), expected);
    let mut pairs = std::iter::zip(expected.bounds(), expected.values());
    assert!(pairs.all(|(bound, value)| *bound < 1e-10 * value.norm().max(1.0)));
}

#[test]
fn level_1_agrees_with_scipy() {
    let (x, y) = (vector("x"), vector("y"));
    agrees("axpy", &blas::axpy(ALPHA, &x, &y));
    agrees("scal", &blas::scal(ALPHA, &x));
    agrees("dotc", &blas::dot(&blas::conjugate(&x), &y));
    agrees("nrm2", &blas::nrm2(&x));
    agrees("asum", &blas::asum(&x));
    let indices = [blas::iamax(&x), blas::iamin(&x)].map(|it| it.unwrap() as f64);
    agrees("indices", &Expected::exact(&indices[..]));
    let rotation = [[0.6, 0.8], [-0.8, 0.6]].map(|row| row.map(Complex64::from));
    agrees("rot", &blas::rot(rotation, &x, &y)[1]);
    agrees("rotg", &blas::rotg(3.0, -7.0));
    agrees("zrotg", &blas::rotg(x[0], y[0]));
    for (name, [d1, d2, x1, y1]) in [
        ("rotmg", [2.0, 3.0, 0.5, -4.0]),
        ("rotmg_scaled", [3e9, 2.0, 5.0, 0.25]),
    ] {
        let all = blas::rotmg(d1, d2, x1, y1);
        let values = all.values().iter().skip(3).copied().collect();
        let bounds = all.bounds().iter().skip(3).copied().collect();
        agrees::<ndarray::Ix1>(name, &Expected::new(values, bounds));
    }
}

#[test]
fn level_2_agrees_with_scipy() {
    let (a, x, y) = (matrix("a"), vector("x"), vector("y"));
    let band = blas::banded(&a, 3, 1);
    assert_eq!(
        blas::banded(&blas::band_storage(&band, 1, 1, ALPHA), 3, 1),
        band
    );
    agrees("gbmv", &blas::gemv(ALPHA, &band, &x, BETA, &y));
    agrees(
        "hemv",
        &blas::gemv(ALPHA, &blas::hermitian(&a, Triangle::Lower), &x, BETA, &y),
    );
    let (packed, zero) = (vector("a"), Complex64::ZERO);
    let upper = Array2::from_shape_fn((3, 3), |(i, j)| {
        if i <= j {
            packed[i + j * (j + 1) / 2]
        } else {
            zero
        }
    });
    assert_eq!(
        blas::packed_storage(&upper, Triangle::Upper).to_vec(),
        packed.to_vec()[..6]
    );
    agrees("tpmv", &blas::gemv(1.0, &upper, &x, 0.0, &y));
    agrees(
        "trmv",
        &blas::gemv(
            1.0,
            &blas::triangular(&a, Triangle::Lower, true),
            &x,
            0.0,
            &y,
        ),
    );
    agrees("geru", &blas::ger(ALPHA, &x, &y, &matrix("c")));
}

#[test]
fn level_3_agrees_with_scipy() {
    let [a, b, c] = ["a", "b", "c"].map(matrix);
    agrees(
        "symm",
        &gemm(ALPHA, &blas::symmetric(&a, Triangle::Upper), &b, BETA, &c),
    );
    let updated = blas::rank2(false, ALPHA, &a, &b, BETA, &c);
    agrees("syr2k", &blas::within(&updated, Triangle::Upper, &c));
    let updated = blas::rank2(
        true,
        ALPHA,
        &a,
        &b,
        0.5,
        &blas::hermitian(&c, Triangle::Lower),
    );
    agrees(
        "her2k",
        &blas::within(&updated, Triangle::Lower, &Array2::<f64>::zeros((3, 3))),
    );
    agrees("trsm", &blas::trsm(ALPHA, &a, Triangle::Lower, &b));
    agrees("geam", &blas::geam(ALPHA, &a, BETA, &b));
    agrees("dgmm", &blas::scale_rows(&vector("x"), &a));
    let [a, b, c] = [a, b, c].map(|it| it.mapv(|z| z.re));
    agrees("min_plus", &blas::min_plus(2.0, &a, &b, 0.5, &c));
    agrees("plus_min", &blas::plus_min(-2.0, &a, &b, 0.5, &c));
}
