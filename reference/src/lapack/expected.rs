//! Results that are unique, with bounds from the problem's condition.

use ndarray::{Array1, Array2, ArrayRef2, Ix0, Ix1, Ix2, arr0};
use num_complex::Complex64;

use super::check::solver_error;
use super::{Wide, adjoint, eigen, hermitian, lu, norm, product, residual, svd, widen};
use super::{operations, reflection_error, spectral_error};
use crate::{Expected, Scalar};

/// By Weyl's theorem, no value moves further than the norm of the backward error.
fn spectrum<T: Scalar>(values: Array1<f64>, a: &ArrayRef2<T>) -> Expected<Ix1> {
    let bound = spectral_error::<T>(a.dim()) * norm(&widen(a));
    Expected::new(values.mapv(Complex64::from), values.mapv(|_| bound))
}

/// The eigenvalues, from the least, of the Hermitian matrix that has `a`'s lower triangle.
pub fn eigenvalues<T: Scalar>(a: &ArrayRef2<T>) -> Expected<Ix1> {
    spectrum(eigen(a).0, &hermitian(a))
}

/// The singular values, from the largest.
pub fn singular_values<T: Scalar>(a: &ArrayRef2<T>) -> Expected<Ix1> {
    spectrum(svd(a, false).1, a)
}

/// The determinant of a square matrix, as LU, Cholesky or QR gives it.
pub fn determinant<T: Scalar>(a: &ArrayRef2<T>) -> Expected<Ix0> {
    let (packed, swaps) = lu(a);
    let swapped = swaps.iter().enumerate().filter(|&(step, &row)| step != row);
    let value = swapped.fold(packed.diag().product(), |value, _| -value);
    // A change of norm e moves it by at most Π(σ + e) − Πσ, summed here without cancelling.
    let change = solver_error(a);
    let grow = |(exact, excess): (f64, f64), sigma: &f64| {
        (exact * sigma, excess * (sigma + change) + exact * change)
    };
    let (_, excess) = svd(a, false).1.iter().fold((1.0, 0.0), grow);
    let rounding = operations::<T>(4 * a.nrows()) * value.norm();
    Expected::new(arr0(value), arr0(excess + rounding))
}

/// The x that minimises each column of ax − b, and is the shortest such, for `a` of full rank.
///
/// The bound is twice Wedin's first-order one, so it holds while it is well below the size of x.
pub fn least_squares<T: Scalar>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Expected<Ix2> {
    let error = reflection_error::<T>(a.dim());
    let (u, values, vh) = svd(a, false);
    let (a, b) = (widen(a), widen(b));
    let scaled: Wide = adjoint(&vh) / values.mapv(Complex64::from);
    let inverse = product(&scaled, &adjoint(&u));
    let first = product(&inverse, &b);
    let x = product(&inverse, &residual(&b, &a, &first)) + first;

    let (r, least) = (
        residual(&b, &a, &x),
        values.last().map_or(1.0, |&least| least),
    );
    let condition = norm(&a) / least;
    let bounds = Array2::from_shape_fn(x.dim(), |(_, j)| {
        let [x, b, r] = [&x, &b, &r].map(|matrix| norm(matrix.column(j)));
        2.0 * error * (2.0 * condition * x + (b + condition * r) / least)
    });
    Expected::new(x, bounds)
}
