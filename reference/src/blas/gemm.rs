//! The general matrix product.

use ndarray::{Array2, ArrayView2, AsArray, Ix2};
use num_complex::Complex64;

use crate::rounding::{Sum, dot_bound, stored_bound};
use crate::{Expected, Scalar};

/// `alpha * a * b + beta * c`, summed in the inputs' [`Accumulator`](Scalar::Accumulator) and
/// stored in the type of `c`.
///
/// As in BLAS, `c` is not read if `beta` is 0, nor are `a` and `b` if `alpha` is 0. The bounds hold
/// for any order of summation, with gradual underflow and no overflow on the way.
///
/// # Panics
/// If the shapes do not agree.
#[track_caller]
pub fn gemm<'a, 'b, 'c, In: Scalar, Out: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, In, Ix2>,
    b: impl AsArray<'b, In, Ix2>,
    beta: impl Scalar,
    c: impl AsArray<'c, Out, Ix2>,
) -> Expected<Ix2> {
    gemm_in::<In::Accumulator, In, Out>(alpha, a, b, beta, c)
}

/// Like [`gemm`], with bounds for an implementation that sums in `Accumulator`.
///
/// # Panics
/// If the shapes do not agree.
#[track_caller]
pub fn gemm_in<'a, 'b, 'c, Accumulator: Scalar, In: Scalar, Out: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, In, Ix2>,
    b: impl AsArray<'b, In, Ix2>,
    beta: impl Scalar,
    c: impl AsArray<'c, Out, Ix2>,
) -> Expected<Ix2> {
    let (a, b, c) = (a.into(), b.into(), c.into());
    let (shape_a, shape_b, shape_c) = (a.dim(), b.dim(), c.dim());
    assert!(
        a.ncols() == b.nrows() && shape_c == (a.nrows(), b.ncols()),
        "gemm: cannot multiply {shape_a:?} by {shape_b:?} into {shape_c:?}"
    );
    let (alpha, beta) = (alpha.widen(), beta.widen());
    let k = if alpha == Complex64::ZERO {
        0
    } else {
        a.ncols()
    };
    let (rows, columns) = (widen_rows(a), widen_rows(b.t()));
    let mut bounds = Array2::zeros(shape_c);
    let values = Array2::from_shape_fn(shape_c, |(i, j)| {
        let (mut sum, mut magnitude, mut underflow) = (Sum::default(), 0.0, 0.0);
        if k > 0 {
            (sum, magnitude) = dot(&rows[i * k..][..k], &columns[j * k..][..k]);
            (sum, magnitude) = (sum.scaled(alpha), magnitude * alpha.norm());
            underflow = k as f64 * alpha.norm().max(1.0);
        }
        if beta != Complex64::ZERO {
            let old = c[(i, j)].widen();
            sum.add_product(beta, old);
            magnitude += beta.norm() * old.norm();
        }
        // A real product that underflows loses half the smallest value; a complex one, under twice it.
        let underflow = 2.0 * (underflow + 2.0) * Accumulator::SMALLEST;
        let bound = dot_bound::<Accumulator>(k, magnitude) + underflow;
        bounds[(i, j)] = stored_bound::<Out>(sum.value(), bound);
        sum.value()
    });
    Expected::new(values, bounds)
}

/// The elements row by row, each with its absolute value.
fn widen_rows<T: Scalar>(matrix: ArrayView2<'_, T>) -> Vec<(Complex64, f64)> {
    matrix
        .iter()
        .map(|x| (x.widen(), x.widen().norm()))
        .collect()
}

/// The sum of the products, and of their absolute values.
fn dot(row: &[(Complex64, f64)], column: &[(Complex64, f64)]) -> (Sum, f64) {
    let (mut sum, mut magnitude) = (Sum::default(), 0.0);
    for (x, y) in row.iter().zip(column) {
        sum.add_product(x.0, y.0);
        magnitude += x.1 * y.1;
    }
    (sum, magnitude)
}
