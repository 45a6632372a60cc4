//! Bounds for the routines in which rocBLAS rounds products to a 16-bit type before it sums them.
//!
//! Other types and platforms keep the reference's bounds.

use std::any::TypeId;

use ndarray::{Dimension, Ix1};
use rocm_core::{Platform, platform};
use rocm_reference::rounding::{dot_bound, gamma};
use rocm_reference::{Expected, Scalar};

/// How far that rounding can move a sum of `terms` products, whose absolute values add up to
/// `magnitude`. Each is off by the unit roundoff, or by half the smallest value if it underflows.
pub(crate) fn of_products<T: Scalar>(terms: usize, magnitude: f64) -> f64 {
    let on_amd = platform::current().unwrap().platform() == Platform::Amd;
    match on_amd && size_of::<T>() == 2 {
        true => gamma::<T>(1) * magnitude + terms as f64 * T::SMALLEST / 2.0,
        false => 0.0,
    }
}

/// How far it can move the root of a sum of `terms` squares.
pub(crate) fn of_norm<T: Scalar>(terms: usize, squares: f64) -> f64 {
    let (shift, norm) = (of_products::<T>(terms, squares), squares.sqrt());
    let (least, most) = ((squares - shift).max(0.0).sqrt(), (squares + shift).sqrt());
    (norm - least).max(most - norm)
}

/// Adds each element's `shift` to its bound. The sum of `terms` in `f32`, and the store in `C`,
/// round the shift as they do the rest.
pub(crate) fn shifted<C: Scalar, D: Dimension>(
    expected: &Expected<D>,
    terms: usize,
    shift: &dyn Fn(usize) -> f64,
) -> Expected<D> {
    let mut bounds = expected.bounds().to_owned();
    for (bound, shift) in bounds.iter_mut().zip((0..).map(shift)) {
        *bound += (shift + dot_bound::<f32>(terms, shift)) * (1.0 + gamma::<C>(1));
    }
    Expected::new(expected.values().to_owned(), bounds)
}

/// The bounds where one `product` of each element is rounded, but only if `T` is `bf16`.
pub(crate) fn with_bf16_product<T: Scalar>(
    expected: Expected<Ix1>,
    product: &dyn Fn(usize) -> f64,
) -> Expected<Ix1> {
    match TypeId::of::<T>() == TypeId::of::<hip::bf16>() {
        true => shifted::<T, _>(&expected, 1, &|i| of_products::<T>(1, product(i))),
        false => expected,
    }
}
