//! Functions of one element.

use ndarray::{AsArray, Dimension};

use super::bounded::{Bounded, flat, stored};
use crate::{Expected, Scalar};

/// A function of each element. At a kink, its gradient is the one from the left.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    Identity,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `tanh(x)`.
    Tanh,
    /// `max(x, 0)`.
    Relu,
    /// `x` if it is positive, or else this slope times `x`.
    LeakyRelu(f64),
    /// `x` if it is positive, or else this factor times `exp(x) - 1`.
    Elu(f64),
    /// `x`, kept between these limits.
    Clamp(f64, f64),
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `|x|`.
    Abs,
    /// `(shift + scale * x) ^ exponent` where that base is positive, and 0 elsewhere.
    Power {
        /// What is added to the base.
        shift: f64,
        /// What `x` is multiplied by.
        scale: f64,
        /// The exponent.
        exponent: f64,
    },
}

impl Activation {
    /// The function of each element of `x`.
    pub fn forward<'a, T: Scalar, D: Dimension>(self, x: impl AsArray<'a, T, D>) -> Expected<D> {
        let x = x.into();
        let y = flat(&x)
            .into_iter()
            .map(|x| self.of::<T>(Bounded::exact(x)));
        stored::<T, T, D>(x.raw_dim(), y)
    }

    /// The gradient by `x`, where `y` is the function of `x`.
    ///
    /// # Panics
    /// If the shapes differ.
    pub fn backward<'a, T: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        y: impl AsArray<'a, T, D>,
        dy: impl AsArray<'a, T, D>,
    ) -> Expected<D> {
        let (x, y, dy) = (x.into(), y.into(), dy.into());
        assert_eq!([y.shape(), dy.shape()], [x.shape(); 2], "the shapes differ");
        let each = flat(&x).into_iter().zip(flat(&y)).zip(flat(&dy));
        let dx = each.map(|((x, y), dy)| Bounded::exact(dy) * self.slope::<T>(x, y));
        stored::<T, T, D>(x.raw_dim(), dx)
    }

    pub(super) fn of<W: Scalar>(self, x: Bounded<W>) -> Bounded<W> {
        let (one, given) = (Bounded::exact(1.0), Bounded::given);
        let (positive, negative) = (x.map(|x| x.max(0.0)), x.map(|x| x.min(0.0)));
        let size = Bounded::new(x.value.abs(), x.error);
        match self {
            _ if x.value.is_nan() => x,
            Self::Identity => x,
            Self::Sigmoid => one / (one + (-x).exp()),
            Self::Tanh => x.call(5, f64::tanh),
            Self::Relu => positive,
            Self::LeakyRelu(slope) => positive + given(slope) * negative,
            Self::Elu(factor) => positive + given(factor) * (negative.exp() - one),
            Self::Clamp(low, high) => x.map(|x| x.min(high).max(low)).rounded::<W>(1),
            Self::Softplus => positive + (one + (-size).exp()).ln(),
            Self::Abs => size,
            Self::Power {
                shift,
                scale,
                exponent,
            } => {
                let base = given(shift) + given(scale) * x;
                let power = |base: f64| if base > 0.0 { base.powf(exponent) } else { 0.0 };
                // Rounding the exponent multiplies the power by this.
                let drift = (given(exponent).error * base.value.abs().ln().abs()).min(1.0);
                base.call(16, power) * Bounded::new(1.0, drift.exp_m1())
            }
        }
    }

    fn slope<W: Scalar>(self, x: f64, y: f64) -> Bounded<W> {
        let (zero, one, given) = (Bounded::exact(0.0), Bounded::exact(1.0), Bounded::given);
        let y = Bounded::exact(y);
        match self {
            Self::Identity => one,
            Self::Sigmoid => y * (one - y),
            Self::Tanh => one - y * y,
            Self::Relu | Self::LeakyRelu(_) | Self::Elu(_) | Self::Abs if x > 0.0 => one,
            Self::Relu => zero,
            Self::LeakyRelu(slope) => given(slope),
            Self::Elu(factor) => given(factor) * Bounded::exact(x).exp(),
            Self::Abs => -one,
            Self::Clamp(low, high) if low < x && x <= high => one,
            Self::Clamp(..) => zero,
            Self::Softplus => {
                let power = Bounded::exact(x.min(50.0)).exp();
                power / (power + one)
            }
            Self::Power {
                shift,
                scale,
                exponent,
            } => match given(shift) + given(scale) * Bounded::exact(x) {
                base if base.value > 0.0 => {
                    given(scale * exponent) * self.of(Bounded::exact(x)) / base
                }
                _ => zero,
            },
        }
    }
}

/// Dropout at `rate`: `x / (1 - rate)` where `kept`, and 0 elsewhere. Of `dy`, it is the gradient.
///
/// # Panics
/// If the shapes differ.
pub fn dropout<'a, T: Scalar, D: Dimension>(
    rate: f32,
    kept: impl AsArray<'a, bool, D>,
    x: impl AsArray<'a, T, D>,
) -> Expected<D> {
    let (kept, x) = (kept.into(), x.into());
    assert_eq!(kept.shape(), x.shape(), "the shapes differ");
    let scale = Bounded::exact(1.0 / (1.0 - f64::from(rate)));
    let scale = scale.rounded::<f32>(2).rounded::<T>(1);
    let y = flat(&x).into_iter().zip(kept).map(|(x, &kept)| match kept {
        true => scale * Bounded::exact(x),
        false => Bounded::exact(0.0),
    });
    stored::<T, T, D>(x.raw_dim(), y)
}
