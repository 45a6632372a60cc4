//! Softmax along an axis.

use ndarray::{Array, ArrayView, AsArray, Axis, Dimension, Zip};

use super::bounded::{Bounded, flat, stored};
use crate::{Expected, Scalar};

/// What softmax gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Softmax {
    /// `exp(x) / sum(exp(x))`.
    Probabilities,
    /// The logarithms of those.
    Logarithms,
}

impl Softmax {
    /// The softmax of `x` along `axis`.
    ///
    /// # Panics
    /// If there is no such axis.
    pub fn forward<'a, T: Scalar, D: Dimension>(
        self,
        axis: usize,
        x: impl AsArray<'a, T, D>,
    ) -> Expected<D> {
        let x = x.into();
        along(axis, &x, &x, |x, _| {
            let largest = x.iter().map(|x| x.value).fold(f64::MIN, f64::max);
            let shifted = x.iter().map(|&x| x - Bounded::exact(largest));
            let total = Bounded::sum(shifted.clone().map(Bounded::exp));
            if self == Self::Probabilities {
                return shifted.map(|x| x.exp() / total).collect();
            }
            // Logarithms may be added in pairs, as a + ln(1 + exp(b - a)). That passes errors on
            // no larger, and adds its own, on numbers no larger than the spread and the result.
            let spread = shifted.clone().map(Bounded::magnitude).fold(0.0, f64::max);
            let one = Bounded::<T>::exact(1.0);
            let step =
                Bounded::exact(spread + total.value.ln()) + (one + Bounded::exact(0.0).exp()).ln();
            let mut logarithm = total.ln();
            logarithm.error += x.len() as f64 * step.error;
            shifted.map(|x| x - logarithm).collect()
        })
    }

    /// The gradient by `x`, where `y` is its softmax.
    ///
    /// # Panics
    /// If there is no such axis, or the shapes differ.
    pub fn backward<'a, T: Scalar, D: Dimension>(
        self,
        axis: usize,
        y: impl AsArray<'a, T, D>,
        dy: impl AsArray<'a, T, D>,
    ) -> Expected<D> {
        along(axis, &y.into(), &dy.into(), |y, dy| {
            let pairs = y.iter().copied().zip(dy.iter().copied());
            if self == Self::Probabilities {
                let dot = Bounded::sum(pairs.clone().map(|(y, dy)| y * dy));
                return pairs.map(|(y, dy)| (dy - dot) * y).collect();
            }
            let total = Bounded::sum(dy.iter().copied());
            pairs.map(|(y, dy)| dy - total * y.exp()).collect()
        })
    }
}

/// Applies `function` to each pair of lanes along `axis`.
fn along<T: Scalar, D: Dimension>(
    axis: usize,
    a: &ArrayView<'_, T, D>,
    b: &ArrayView<'_, T, D>,
    function: impl Fn(&[Bounded<T>], &[Bounded<T>]) -> Vec<Bounded<T>>,
) -> Expected<D> {
    assert_eq!(a.shape(), b.shape(), "the shapes differ");
    let mut results = Array::from_elem(a.raw_dim(), Bounded::exact(0.0));
    let exact = |lane| Vec::from_iter(flat(&lane).into_iter().map(Bounded::exact));
    Zip::from(results.lanes_mut(Axis(axis)))
        .and(a.lanes(Axis(axis)))
        .and(b.lanes(Axis(axis)))
        .for_each(|mut lane, a, b| lane.assign(&Array::from(function(&exact(a), &exact(b)))));
    stored::<T, T, D>(a.raw_dim(), results)
}
