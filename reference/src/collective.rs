//! What collectives compute from one input for each rank.
//!
//! A gather is the inputs' `concat`, and a scatter their `chunks`.
//!
//! ```
//! use rocm_reference::collective::{Reduction, all_to_all, reduce};
//!
//! assert_eq!(reduce(&[[1, 2], [10, 20]], Reduction::Sum), [11, 22]);
//! assert_eq!(reduce(&[[200u8], [100]], Reduction::Sum), [44]);
//! assert_eq!(reduce(&[[-7], [2]], Reduction::Average), [-2]);
//! assert_eq!(reduce(&[[1.0], [10.0]], Reduction::Weighted(&[0.5, 2.0])), [20.5]);
//! assert_eq!(all_to_all(&[[1, 2], [3, 4]]), [[1, 3], [2, 4]]);
//! ```

use std::fmt::Debug;

use half::{bf16, f16};
use lowp::{Element, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};

use crate::Scalar;

/// How the ranks' elements are combined.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Reduction<'a, T> {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The sum divided by the number of ranks, towards zero for integers, which are added up in
    /// 64 bits.
    Average,
    /// The sum of each rank's element times that rank's weight.
    Weighted(&'a [T]),
}

mod sealed {
    use super::Reduction;

    pub trait Sealed: Sized {
        fn combine(values: &[Self], reduction: Reduction<'_, Self>) -> Self;
        fn allows(values: &[Self], reduction: Reduction<'_, Self>, found: Self) -> bool;
    }
}

/// An element of a collective: an integer of 8, 32 or 64 bits, a real [`Scalar`], or FP8.
pub trait Number: sealed::Sealed + Copy + Debug + PartialEq + 'static {
    /// The nearest value. Integers drop the fraction and saturate.
    fn nearest(value: f64) -> Self;

    /// The nearest `f64`.
    fn as_f64(self) -> f64;
}

/// Combines the ranks' inputs element by element. Integers wrap round, and other types are
/// computed in `f64` and then rounded.
///
/// # Panics
/// If there is no input, one is shorter than the first, or weights are missing.
pub fn reduce<T: Number>(inputs: &[impl AsRef<[T]>], reduction: Reduction<'_, T>) -> Vec<T> {
    let combine = |values: Vec<T>| T::combine(&values, reduction);
    columns(inputs, reduction).map(combine).collect()
}

/// The first index at which `found` cannot be the result of [`reduce`]'s operation, in whatever
/// order the ranks are combined and with rounding to `T` after each step.
///
/// The inputs must be finite, and no step may overflow a floating-point type.
///
/// ```
/// use rocm_reference::collective::{Reduction, first_mismatch};
///
/// let inputs = [[1.0f32, 1.0], [1e-8, 1e-5]];
/// assert_eq!(first_mismatch(&[1.0, 1.0], &inputs, Reduction::Sum), Some(1));
/// ```
///
/// # Panics
/// As for [`reduce`].
pub fn first_mismatch<T: Number>(
    found: &[T],
    inputs: &[impl AsRef<[T]>],
    reduction: Reduction<'_, T>,
) -> Option<usize> {
    let len = inputs[0].as_ref().len();
    let mut pairs = columns(inputs, reduction).zip(found);
    let wrong = pairs.position(|(values, &found)| !T::allows(&values, reduction, found));
    wrong.or((found.len() != len).then_some(len.min(found.len())))
}

/// Each rank's output, whose part `i` is that rank's part of input `i`.
///
/// # Panics
/// If an input's length is not a multiple of the number of ranks.
pub fn all_to_all<T: Clone>(inputs: &[impl AsRef<[T]>]) -> Vec<Vec<T>> {
    let mut outputs = vec![Vec::new(); inputs.len()];
    for input in inputs.iter().map(AsRef::as_ref) {
        assert!(
            input.len().is_multiple_of(inputs.len()),
            "the parts are not equal"
        );
        let parts = input.chunks((input.len() / inputs.len()).max(1));
        outputs
            .iter_mut()
            .zip(parts)
            .for_each(|(output, part)| output.extend_from_slice(part));
    }
    outputs
}

fn columns<T: Copy>(
    inputs: &[impl AsRef<[T]>],
    reduction: Reduction<'_, T>,
) -> impl Iterator<Item = Vec<T>> {
    if let Reduction::Weighted(weights) = reduction {
        assert_eq!(weights.len(), inputs.len(), "each rank needs a weight");
    }
    let column = |index: usize| inputs.iter().map(|input| input.as_ref()[index]).collect();
    (0..inputs[0].as_ref().len()).map(column)
}

fn combine_integers<T: Copy + Into<i128>>(
    values: &[T],
    reduction: Reduction<'_, T>,
    wrap: fn(i128) -> T,
) -> T {
    let wide = values.iter().map(|&value| value.into());
    wrap(match reduction {
        Reduction::Sum => wide.sum(),
        Reduction::Product => wide.fold(1, i128::wrapping_mul),
        Reduction::Min => wide.fold(i128::MAX, i128::min),
        Reduction::Max => wide.fold(i128::MIN, i128::max),
        Reduction::Average if size_of::<T>() < 8 => wide.sum::<i128>() / values.len() as i128,
        Reduction::Average => wrap(wide.sum()).into() / values.len() as i128,
        Reduction::Weighted(weights) => {
            let terms = wide
                .zip(weights)
                .map(|(value, &weight)| value.wrapping_mul(weight.into()));
            terms.fold(0, i128::wrapping_add)
        }
    })
}

/// A combination of real numbers, and what its error bound is made of.
struct Real {
    value: f64,
    /// What relative errors are relative to.
    magnitude: f64,
    /// How much later steps can magnify an underflow.
    gain: f64,
    /// The most roundings that one input goes through.
    roundings: usize,
}

impl Real {
    fn combine<T: Number>(values: &[T], reduction: Reduction<'_, T>) -> Self {
        let (count, wide) = (values.len(), values.iter().map(|value| value.as_f64()));
        let sum = |weight: &dyn Fn(usize) -> f64, roundings, gain| {
            let terms = wide
                .clone()
                .enumerate()
                .map(|(rank, value)| value * weight(rank));
            Self {
                value: terms.clone().sum(),
                magnitude: terms.map(f64::abs).sum(),
                gain,
                roundings,
            }
        };
        let single = |value: f64, roundings, gain| Self {
            value,
            magnitude: value.abs(),
            gain,
            roundings,
        };
        match reduction {
            Reduction::Sum => sum(&|_| 1.0, count - 1, 0.0),
            // The weight is rounded too.
            Reduction::Average => sum(&|_| 1.0 / count as f64, count + 1, 1.0),
            Reduction::Weighted(weights) => sum(&|rank| weights[rank].as_f64(), count, 1.0),
            Reduction::Product => {
                let gain = wide.clone().map(|value| value.abs().max(1.0)).product();
                single(wide.product(), count - 1, gain)
            }
            Reduction::Min => single(wide.fold(f64::INFINITY, f64::min), 0, 0.0),
            Reduction::Max => single(wide.fold(f64::NEG_INFINITY, f64::max), 0, 0.0),
        }
    }

    /// Whether `found` is within the bound, which includes this computation's own error.
    fn allows(&self, found: f64, unit_roundoff: f64, smallest: f64) -> bool {
        let roundings = self.roundings as f64;
        let growth = (roundings * (unit_roundoff + f64::UNIT_ROUNDOFF).ln_1p()).exp_m1();
        let underflow = roundings * smallest * self.gain * (1.0 + growth);
        (found - self.value).abs() <= growth * self.magnitude + underflow
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {
            fn combine(values: &[Self], reduction: Reduction<'_, Self>) -> Self {
                combine_integers(values, reduction, |wide| wide as Self)
            }

            fn allows(values: &[Self], reduction: Reduction<'_, Self>, found: Self) -> bool {
                found == Self::combine(values, reduction)
            }
        }

        impl Number for $type {
            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn as_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

macro_rules! reals {
    ($($($type:ty)*: $nearest:expr, $widen:expr, $precision:expr;)*) => {$($(
        impl sealed::Sealed for $type {
            fn combine(values: &[Self], reduction: Reduction<'_, Self>) -> Self {
                Self::nearest(Real::combine(values, reduction).value)
            }

            fn allows(values: &[Self], reduction: Reduction<'_, Self>, found: Self) -> bool {
                let (unit_roundoff, smallest) = $precision;
                Real::combine(values, reduction).allows(found.as_f64(), unit_roundoff, smallest)
            }
        }

        impl Number for $type {
            fn nearest(value: f64) -> Self {
                $nearest(value)
            }

            fn as_f64(self) -> f64 {
                $widen(self).into()
            }
        }
    )*)*};
}

fn fp8_precision<T: Element>() -> (f64, f64) {
    let unit_roundoff = 0.5 / f64::from(1 << T::FORMAT.mantissa_bits());
    (unit_roundoff, T::from_bits(1).to_f32().into())
}

integers!(i8 u8 i32 u32 i64 u64);

reals! {
    f16 bf16 f32 f64: Self::narrow, f64::from, (Self::UNIT_ROUNDOFF, Self::SMALLEST);
    F8E4M3 F8E5M2 F8E4M3Fnuz F8E5M2Fnuz: Self::from_f64, Self::to_f32, fp8_precision::<Self>();
}
