//! Level 1 routines.

use ndarray::{Array1, Array2, ArrayView1, AsArray, Axis, Ix0, Ix1, arr0};
use num_complex::Complex64;

use super::{geam, gemm};
use crate::rounding::{Sum, dot_bound, stored_bound};
use crate::{Expected, Scalar};

/// The first column.
pub(super) fn column(matrix: &Expected<ndarray::Ix2>) -> Expected<Ix1> {
    Expected::new(
        matrix.values().column(0).to_owned(),
        matrix.bounds().column(0).to_owned(),
    )
}

/// `alpha * x + y`.
///
/// # Panics
/// If the lengths differ.
#[track_caller]
pub fn axpy<'x, 'y, T: Scalar>(
    alpha: impl Scalar,
    x: impl AsArray<'x, T>,
    y: impl AsArray<'y, T>,
) -> Expected<Ix1> {
    let (x, y) = (x.into().insert_axis(Axis(1)), y.into().insert_axis(Axis(1)));
    column(&geam(alpha, x, 1.0, y))
}

/// `alpha * x`.
pub fn scal<'x, T: Scalar>(alpha: impl Scalar, x: impl AsArray<'x, T>) -> Expected<Ix1> {
    let x = x.into();
    axpy(alpha, x, &Array1::default(x.len()))
}

/// The sum of `x[i] * y[i]`.
///
/// # Panics
/// If the lengths differ.
#[track_caller]
pub fn dot<'x, 'y, T: Scalar>(x: impl AsArray<'x, T>, y: impl AsArray<'y, T>) -> Expected<Ix0> {
    let (x, y) = (x.into().insert_axis(Axis(0)), y.into().insert_axis(Axis(1)));
    let product = gemm(1.0, x, y, 0.0, &Array2::<T>::default((1, 1)));
    Expected::new(
        arr0(product.values()[(0, 0)]),
        arr0(product.bounds()[(0, 0)]),
    )
}

/// A sum of `terms` positive terms, or its root, which halves the relative error.
fn magnitude<T: Scalar>(value: f64, terms: usize) -> Expected<Ix0> {
    let bound = stored_bound::<T>(value.into(), dot_bound::<T::Accumulator>(terms, value));
    Expected::new(arr0(value.into()), arr0(bound))
}

/// The Euclidean norm, of elements whose squares neither overflow nor underflow.
pub fn nrm2<'x, T: Scalar>(x: impl AsArray<'x, T>) -> Expected<Ix0> {
    let (x, mut sum) = (x.into(), Sum::default());
    x.for_each(|x| sum.add_product(x.widen().conj(), x.widen()));
    magnitude::<T>(sum.value().re.sqrt(), x.len())
}

/// The sum of `|re| + |im|` over the elements.
pub fn asum<'x, T: Scalar>(x: impl AsArray<'x, T>) -> Expected<Ix0> {
    let (x, mut sum) = (x.into(), Sum::default());
    for part in x.iter().flat_map(|x| [x.widen().re, x.widen().im]) {
        sum.add_product(part.abs().into(), Complex64::ONE);
    }
    magnitude::<T>(sum.value().re, x.len())
}

/// The first index at which `sign * (|re| + |im|)` is least, with that sum rounded as in BLAS.
fn least<T: Scalar>(x: ArrayView1<'_, T>, sign: f64) -> Option<usize> {
    let key = |index: usize| sign * T::narrow(x[index].widen().l1_norm()).widen().re;
    (0..x.len()).min_by(|&a, &b| key(a).total_cmp(&key(b)))
}

/// The first index, from 0, at which `|re| + |im|` is largest. BLAS leaves NaN's place open.
pub fn iamax<'x, T: Scalar>(x: impl AsArray<'x, T>) -> Option<usize> {
    least(x.into(), -1.0)
}

/// The first index, from 0, at which `|re| + |im|` is smallest.
pub fn iamin<'x, T: Scalar>(x: impl AsArray<'x, T>) -> Option<usize> {
    least(x.into(), 1.0)
}
