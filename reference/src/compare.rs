//! Comparing a result with what is expected.

use std::fmt;

use ndarray::{AsArray, Dimension, IntoDimension};
use num_complex::Complex64;

use crate::{Expected, Scalar};

/// A result that is not within its bounds. It prints the worst element.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Checks that each element of `actual` lies within its bound.
///
/// A real NaN or infinity must be matched by the same, and a complex one by any value that is not
/// finite. An infinity also passes where the bound reaches beyond the range of `T`.
///
/// # Errors
/// If an element does not, or the shapes differ.
pub fn check_close<'a, T: Scalar, D: Dimension>(
    actual: impl AsArray<'a, T, D>,
    expected: &Expected<D>,
) -> Result<(), Mismatch> {
    let (actual, values, bounds) = (actual.into(), expected.values(), expected.bounds());
    if actual.shape() != values.shape() {
        let (found, wanted) = (actual.shape(), values.shape());
        return Err(Mismatch(format!(
            "the shape is {found:?}, but {wanted:?} is expected"
        )));
    }
    let wrong: Vec<_> = (actual.indexed_iter().zip(&values).zip(&bounds))
        .map(|(((index, found), &value), &bound)| (index, found.widen(), value, bound))
        .filter(|&(_, found, value, bound)| !is_close::<T>(found, value, bound))
        .collect();
    let count = wrong.len();
    let excess = |found: Complex64, value: Complex64, bound: f64| {
        // NaN, once it is positive, sorts above everything.
        (
            ((found - value).norm() / bound).abs(),
            (found - value).norm(),
        )
    };
    let worst = wrong.into_iter().max_by(|a, b| {
        let (a, b) = (excess(a.1, a.2, a.3), excess(b.1, b.2, b.3));
        a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))
    });
    let Some((index, found, value, bound)) = worst else {
        return Ok(());
    };
    let show = |z: Complex64| {
        if T::IS_COMPLEX {
            format!("{:?}{:+?}i", z.re, z.im)
        } else {
            format!("{:?}", z.re)
        }
    };
    Err(Mismatch(format!(
        "{count} of {} elements are wrong; the worst, at {:?}, is {} where {} is expected \
         (error {:.2e}, bound {bound:.2e})",
        actual.len(),
        index.into_dimension().slice(),
        show(found),
        show(value),
        (found - value).norm(),
    )))
}

/// Like [`check_close`], as an assertion.
///
/// # Panics
/// If an element is not within its bound, or the shapes differ.
#[track_caller]
pub fn assert_close<'a, T: Scalar, D: Dimension>(
    actual: impl AsArray<'a, T, D>,
    expected: &Expected<D>,
) {
    if let Err(mismatch) = check_close(actual, expected) {
        panic!("{mismatch}");
    }
}

fn is_close<T: Scalar>(found: Complex64, value: Complex64, bound: f64) -> bool {
    if !value.is_finite() {
        return if T::IS_COMPLEX {
            !found.is_finite()
        } else {
            found.re == value.re || found.re.is_nan() && value.re.is_nan()
        };
    }
    let distance = |found: f64, value: f64| {
        let overflowed = found.is_infinite() && value * found.signum() + bound > T::LARGEST;
        if overflowed { 0.0 } else { found - value }
    };
    distance(found.re, value.re).hypot(distance(found.im, value.im)) <= bound
}
