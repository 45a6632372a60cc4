//! Dense factorisations, and checks of any solver's results.
//!
//! The factorisations are textbook algorithms on `Complex64`. Factors are not unique, and an
//! ill-conditioned problem has many right answers, so the `check_` functions test residuals, which
//! they sum in twice `f64`'s precision.
//!
//! ```
//! use rocm_reference::{lapack, sample};
//!
//! let (a, b) = (sample::matrix::<f32>(6, 6, 1), sample::matrix::<f32>(6, 2, 2));
//! let mut x = lapack::least_squares(&a, &b).rounded::<f32>();
//! assert!(lapack::check_solution(&a, &x, &b).is_ok());
//! x[(0, 0)] += 0.1;
//! assert!(lapack::check_solution(&a, &x, &b).is_err());
//! ```
//!
//! # Bounds
//!
//! Those for LU and Cholesky are Theorems 9.3, 9.4 and 10.3 of Higham's *Accuracy and Stability of
//! Numerical Algorithms*. Those for QR count the roundings of Householder reflections, as in
//! chapter 15 of Lawson and Hanson's *Solving Least Squares Problems*. Eigenvalues and singular
//! values come from an iteration, so their bound rests on a model: a reduction from both sides,
//! and an iteration that rounds as often again. Overflow and underflow are not covered, and every
//! function panics if the shapes do not fit.

mod check;
mod expected;
mod factor;
mod spectral;

pub use check::{check_cholesky, check_eigen, check_lu, check_qr, check_solution, check_svd};
pub use expected::{determinant, eigenvalues, least_squares, singular_values};
pub use factor::{cholesky, householder, lu, reflect, substitute};
pub use spectral::{eigen, svd};

use ndarray::{Array2, ArrayRef1, ArrayRef2};
use num_complex::Complex64;

use crate::Scalar;
use crate::rounding::{Sum, gamma};

type Wide = Array2<Complex64>;

fn widen<T: Scalar>(a: &ArrayRef2<T>) -> Wide {
    a.mapv(T::widen)
}

/// The conjugate transpose.
pub fn adjoint<T: Scalar>(a: &ArrayRef2<T>) -> Array2<T> {
    a.t().mapv(|x| T::narrow(x.widen().conj()))
}

/// The Hermitian matrix that has `a`'s lower triangle, and the real part of its diagonal.
pub fn hermitian<T: Scalar>(a: &ArrayRef2<T>) -> Array2<T> {
    Array2::from_shape_fn(a.dim(), |(i, j)| match i.cmp(&j) {
        std::cmp::Ordering::Greater => a[(i, j)],
        std::cmp::Ordering::Equal => T::narrow(a[(i, j)].widen().re),
        std::cmp::Ordering::Less => T::narrow(a[(j, i)].widen().conj()),
    })
}

/// The Euclidean norm of a vector, or the Frobenius norm of a matrix.
fn norm<'a>(elements: impl IntoIterator<Item = &'a Complex64>) -> f64 {
    (elements.into_iter()).fold(0.0, |norm, x| norm.hypot(x.norm()))
}

/// xᴴy.
fn inner(x: &ArrayRef1<Complex64>, y: &ArrayRef1<Complex64>) -> Complex64 {
    let mut sum = Sum::default();
    for (x, &y) in x.iter().zip(y) {
        sum.add_product(x.conj(), y);
    }
    sum.value()
}

/// c − ab, rounded once.
fn residual(c: &Wide, a: &Wide, b: &Wide) -> Wide {
    assert_eq!(
        (a.nrows(), a.ncols(), b.ncols()),
        (c.nrows(), b.nrows(), c.ncols())
    );
    Array2::from_shape_fn(c.dim(), |(i, j)| {
        let mut sum = Sum::default();
        sum.add_product(c[(i, j)], Complex64::ONE);
        for (&a, &b) in a.row(i).iter().zip(b.column(j)) {
            sum.add_product(-a, b);
        }
        sum.value()
    })
}

fn product(a: &Wide, b: &Wide) -> Wide {
    -residual(&Wide::zeros((a.nrows(), b.ncols())), a, b)
}

/// The relative error of successive operations in `T`. A complex product errs by up to 2√2
/// roundings.
fn operations<T: Scalar>(count: usize) -> f64 {
    gamma::<T>(if T::IS_COMPLEX { 3 * count } else { count })
}

/// The backward error of a Householder factorisation, relative to the Frobenius norm.
fn reflection_error<T: Scalar>((m, n): (usize, usize)) -> f64 {
    operations::<T>(m.min(n) * (6 * m.max(n) + 40))
}

/// The same for an eigenvalue or singular value decomposition.
fn spectral_error<T: Scalar>(shape: (usize, usize)) -> f64 {
    4.0 * reflection_error::<T>(shape)
}
