//! Whether factors and solutions are as good as a stable algorithm makes them.

use ndarray::{Array2, ArrayRef1, ArrayRef2, Axis, s};
use num_complex::Complex64;

use super::{Wide, adjoint, eigenvalues, hermitian, lu, norm, product, residual, widen};
use super::{operations, reflection_error, singular_values, spectral_error};
use crate::{Expected, Mismatch, Scalar, check_close};

type Checked = Result<(), Mismatch>;

fn check_small(residual: &Wide, bound: impl Fn((usize, usize)) -> f64) -> Checked {
    let bounds = Array2::from_shape_fn(residual.dim(), bound);
    check_close(
        residual,
        &Expected::new(Wide::zeros(residual.dim()), bounds),
    )
}

/// Checks that the elements at the places where `is_zero` holds are exactly that.
fn check_zeros(a: &Wide, is_zero: fn(usize, usize) -> bool) -> Checked {
    check_small(a, |(i, j)| if is_zero(i, j) { 0.0 } else { f64::MAX })
}

/// Checks columns that are each within `error` of orthonormal ones.
fn check_orthonormal(q: &Wide, error: f64) -> Checked {
    check_small(&residual(&Wide::eye(q.ncols()), &adjoint(q), q), |_| {
        error * (2.0 + error)
    })
}

/// Checks |a − lu| ≤ γ|l||u|, where dividing by way of a reciprocal adds a rounding.
fn check_triangles<T: Scalar>(a: &Wide, l: &Wide, u: &Wide) -> Checked {
    check_zeros(l, |i, j| i < j)?;
    check_zeros(u, |i, j| i > j)?;
    let [left, right] = [l, u].map(|factor| factor.mapv(|x| x.norm().into()));
    let (sizes, error) = (product(&left, &right), operations::<T>(a.nrows() + 2));
    check_small(&residual(a, l, u), |at| error * sizes[at].re)
}

/// The norm of the backward error of a solve by LU, Cholesky or QR. QR's covers Cholesky's.
pub(super) fn solver_error<T: Scalar>(a: &ArrayRef2<T>) -> f64 {
    let (packed, n) = (lu(a).0, a.nrows());
    let part = |lower: bool| {
        let elements = packed.indexed_iter();
        norm(
            elements
                .filter(|((i, j), _)| (i > j) == lower)
                .map(|(_, x)| x),
        )
    };
    let factors = part(true).hypot((n as f64).sqrt()) * part(false);
    let by_qr = 2.0 * reflection_error::<T>(a.dim()) * norm(&widen(a));
    by_qr.max(operations::<T>(3 * n + 2) * factors)
}

/// Checks that `x` solves ax = b for a square `a`. With the identity as `b`, it checks an inverse.
///
/// # Errors
/// The worst element of the residual.
pub fn check_solution<T: Scalar>(a: &ArrayRef2<T>, x: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Checked {
    let (error, x) = (solver_error(a), widen(x));
    let bound = |(_, j)| (error * norm(x.column(j))).min(f64::MAX);
    check_small(&residual(&widen(b), &widen(a), &x), bound)
}

/// Checks that row i of the product of the triangles `l` and `u` is row `rows[i]` of `a`.
///
/// # Errors
/// The worst element of the first property that fails.
pub fn check_lu<T: Scalar>(
    a: &ArrayRef2<T>,
    rows: &[usize],
    l: &ArrayRef2<T>,
    u: &ArrayRef2<T>,
) -> Checked {
    check_close(l.diag(), &Expected::exact(Wide::eye(l.nrows()).diag()))?;
    check_triangles::<T>(&widen(a).select(Axis(0), rows), &widen(l), &widen(u))
}

/// Checks that `l` is the Cholesky factor of the Hermitian matrix that has `a`'s lower triangle.
///
/// # Errors
/// The worst element of the first property that fails.
pub fn check_cholesky<T: Scalar>(a: &ArrayRef2<T>, l: &ArrayRef2<T>) -> Checked {
    check_triangles::<T>(&widen(&hermitian(a)), &widen(l), &widen(&adjoint(l)))
}

/// Checks that `q` has orthonormal columns, that `r` is upper triangular, and that they multiply
/// to `a`. Columns of `q` beyond the rows of `r` take no part in the product.
///
/// # Errors
/// The worst element of the first property that fails.
pub fn check_qr<T: Scalar>(a: &ArrayRef2<T>, q: &ArrayRef2<T>, r: &ArrayRef2<T>) -> Checked {
    let (error, a, r) = (reflection_error::<T>(a.dim()), widen(a), widen(r));
    check_zeros(&r, |i, j| i > j)?;
    check_orthonormal(&widen(q), error)?;
    let thin = widen(&q.slice(s![.., ..r.nrows()]));
    let sizes = a.map_axis(Axis(0), norm);
    check_small(&residual(&a, &thin, &r), |(_, j)| 2.0 * error * sizes[j])
}

/// Checks that `u` and `v` are orthonormal, and that u·diag(values)·vᴴ is `a`.
fn check_spectral<T: Scalar, R: Scalar>(
    a: &ArrayRef2<T>,
    u: &Wide,
    values: &ArrayRef1<R>,
    v: &Wide,
) -> Checked {
    let (error, a, k) = (spectral_error::<T>(a.dim()), widen(a), values.len());
    check_orthonormal(u, error)?;
    check_orthonormal(v, error)?;
    let scaled: Array2<Complex64> = &u.slice(s![.., ..k]) * &values.mapv(R::widen);
    let bound = error * norm(&a);
    check_small(
        &residual(&a, &scaled, &adjoint(&v.slice(s![.., ..k]))),
        |_| bound,
    )
}

/// Checks the eigenvalues, from the least, and the eigenvectors, as columns, of the Hermitian
/// matrix that has `a`'s lower triangle.
///
/// # Errors
/// The worst element of the first property that fails.
pub fn check_eigen<T: Scalar, R: Scalar>(
    a: &ArrayRef2<T>,
    values: &ArrayRef1<R>,
    vectors: &ArrayRef2<T>,
) -> Checked {
    check_close(values.view(), &eigenvalues(a))?;
    check_spectral(&hermitian(a), &widen(vectors), values, &widen(vectors))
}

/// Checks a thin or full singular value decomposition, with the values from the largest.
///
/// # Errors
/// The worst element of the first property that fails.
pub fn check_svd<T: Scalar, R: Scalar>(
    a: &ArrayRef2<T>,
    u: &ArrayRef2<T>,
    values: &ArrayRef1<R>,
    vh: &ArrayRef2<T>,
) -> Checked {
    check_close(values.view(), &singular_values(a))?;
    check_spectral(a, &widen(u), values, &widen(&adjoint(vh)))
}
