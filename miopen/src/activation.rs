//! Functions of one element.

use hip::map::Expr;
use hip::{Result, TensorView, TensorViewMut};

use crate::shape::{self, invalid};
use crate::{Dnn, Number};

/// A function of each element, which is NaN for NaN. At a kink, its gradient is the one from the left.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "miopenActivationDescriptor_t")]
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
    LeakyRelu(f32),
    /// `x` if it is positive, or else this factor times `exp(x) - 1`.
    Elu(f32),
    /// `x`, kept between these limits. ReLU6 is `Clamp(0.0, 6.0)`.
    Clamp(f32, f32),
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `|x|`.
    Abs,
    /// `(shift + scale * x) ^ exponent`, or 0 where that base is zero or negative.
    Power {
        /// What is added to the base.
        shift: f32,
        /// What `x` is multiplied by.
        scale: f32,
        /// The exponent.
        exponent: f32,
    },
}

fn sigmoid(x: Expr<f32>) -> Expr<f32> {
    (1.0 + (-x).exp()).recip()
}

impl Activation {
    pub(crate) fn check(self) -> Result<()> {
        let parameters = match self {
            Self::Clamp(low, high) if low > high => {
                return Err(invalid(format_args!("{self:?} has its limits reversed")));
            }
            Self::Clamp(low, high) => [low, high, 0.0],
            Self::LeakyRelu(factor) | Self::Elu(factor) => [factor; 3],
            Self::Power {
                shift,
                scale,
                exponent,
            } => [shift, scale, exponent],
            _ => [0.0; 3],
        };
        if parameters.into_iter().any(f32::is_nan) {
            return Err(invalid(format_args!("{self:?} has a NaN")));
        }
        Ok(())
    }

    pub(crate) fn of(self, x: Expr<f32>) -> Expr<f32> {
        match self {
            Self::Identity => x,
            Self::Sigmoid => sigmoid(x),
            Self::Tanh => x.tanh(),
            Self::Relu => x.le(0.0).select(0.0, x),
            Self::LeakyRelu(slope) => x.gt(0.0).select(x, slope * x),
            Self::Elu(factor) => x.gt(0.0).select(x, factor * x.exp_m1()),
            Self::Clamp(low, high) => x.clamp(low, high),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Abs => x.abs(),
            Self::Power {
                shift,
                scale,
                exponent,
            } => {
                let base = x.mul_add(scale, shift);
                base.le(0.0).select(0.0, base.powf(exponent))
            }
        }
    }

    /// The gradient by `x`. What it makes of a NaN is as in PyTorch.
    fn gradient(self, [x, y, dy]: [Expr<f32>; 3]) -> Expr<f32> {
        match self {
            Self::Identity => dy,
            Self::Sigmoid => dy * (y * (1.0 - y)),
            Self::Tanh => dy * (1.0 - y * y),
            Self::Relu => x.le(0.0).select(0.0, dy),
            Self::LeakyRelu(slope) => x.gt(0.0).select(dy, slope * dy),
            Self::Elu(factor) => x.le(0.0).select(dy * (factor * x.exp()), dy),
            Self::Clamp(low, high) => (x.le(low) | x.gt(high)).select(0.0, dy),
            Self::Softplus => dy * sigmoid(x),
            Self::Abs => dy * (x.gt(0.0).cast::<f32>() - x.le(0.0).cast::<f32>()),
            Self::Power {
                shift,
                scale,
                exponent,
            } => {
                let base = x.mul_add(scale, shift);
                let slope = (scale * exponent) * base.powf(exponent - 1.0);
                base.le(0.0).select(0.0, dy * slope)
            }
        }
    }
}

impl Dnn {
    /// Applies `activation` to each element of `x`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if `activation` has a NaN or reversed limits.
    #[doc(alias = "miopenActivationForward")]
    pub fn activate<'a, T: Number, const N: usize>(
        &self,
        activation: Activation,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.call("activate", x.shape(), || {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            shape::elements(&x.shape())?;
            activation.check()?;
            self.stream().map(x, y, |x| activation.of(x.cast()).cast())
        })
    }

    /// The gradient `dx` of [`Self::activate`], which made `y` of `x`.
    ///
    /// # Errors
    /// As for that.
    #[doc(alias = "miopenActivationBackward")]
    pub fn activate_backward<'a, T: Number, const N: usize>(
        &self,
        activation: Activation,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorView<'a, T, N>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y, dy, dx) = (x.into(), y.into(), dy.into(), dx.into());
        self.call("activate_backward", x.shape(), || {
            let others = [("y", y.shape()), ("dy", dy.shape()), ("dx", dx.shape())];
            shape::expect(x.shape(), &others)?;
            shape::elements(&x.shape())?;
            activation.check()?;
            self.stream().map([x, y, dy], dx, |operands| {
                activation.gradient(operands.map(|it| it.cast())).cast()
            })
        })
    }
}
