//! Functions of one element.

use hip::map::Expr;
use hip::{Result, SliceMut, TensorView, TensorViewMut, call};

use crate::call::Call;
use crate::layout::Form;
use crate::object::{Descriptor, ONE, Owned, ZERO};
use crate::shape::{self, invalid};
use crate::sys::{self, miopenActivationMode_t as Mode};
use crate::{Dnn, Number};

/// A function of each element. At a kink, its gradient is the one from the left.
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
    /// `(shift + scale * x) ^ exponent`, or 0 where that base is at most 10⁻⁶ (10⁻⁴ in `f16`).
    Power {
        /// What is added to the base.
        shift: f32,
        /// What `x` is multiplied by.
        scale: f32,
        /// The exponent.
        exponent: f32,
    },
}

impl Activation {
    /// MIOpen's mode, with its alpha, beta and gamma.
    pub(crate) fn encode(self) -> Result<(Mode, [f64; 3])> {
        let (mode, parameters) = match self {
            Self::Identity => (Mode::miopenActivationPASTHRU, [0.0; 3]),
            Self::Sigmoid => (Mode::miopenActivationLOGISTIC, [0.0; 3]),
            Self::Tanh => (Mode::miopenActivationTANH, [1.0, 1.0, 0.0]),
            Self::Relu => (Mode::miopenActivationRELU, [0.0; 3]),
            Self::LeakyRelu(slope) => (Mode::miopenActivationLEAKYRELU, [slope, 0.0, 0.0]),
            Self::Elu(factor) => (Mode::miopenActivationELU, [factor, 0.0, 0.0]),
            Self::Clamp(low, high) if low > high => {
                return Err(invalid(format_args!("{self:?} has its limits reversed")));
            }
            Self::Clamp(0.0, high) => (Mode::miopenActivationCLIPPEDRELU, [high, 0.0, 0.0]),
            Self::Clamp(low, high) => (Mode::miopenActivationCLAMP, [low, high, 0.0]),
            Self::Softplus => (Mode::miopenActivationSOFTRELU, [0.0; 3]),
            Self::Abs => (Mode::miopenActivationABS, [0.0; 3]),
            Self::Power {
                shift,
                scale,
                exponent,
            } => (Mode::miopenActivationPOWER, [shift, scale, exponent]),
        };
        if parameters.into_iter().any(f32::is_nan) {
            return Err(invalid(format_args!("{self:?} has a NaN")));
        }
        Ok((mode, parameters.map(f64::from)))
    }

    /// Its limits, if it needs MIOpen's clamp, whose own kernel does not compile in ROCm 7.2.4.
    pub(crate) fn limits(self) -> Option<(f32, f32)> {
        match self {
            Self::Clamp(low, high) if low != 0.0 => Some((low, high)),
            _ => None,
        }
    }

    /// Its descriptor, and that of a tensor of `len` elements. MIOpen's cache of kernels runs the
    /// digits of the last two lengths together, so all are in the last.
    fn describe<V: Number>(
        self,
        len: usize,
    ) -> Result<(Owned<sys::miopenActivationDescriptor>, Descriptor)> {
        let (mode, [alpha, beta, gamma]) = self.encode()?;
        // SAFETY: the functions are a pair, and the descriptor is alive.
        unsafe {
            let create = &sys::miopenCreateActivationDescriptor;
            let function = Owned::new(create, &sys::miopenDestroyActivationDescriptor)?;
            let raw = function.get();
            call!(sys::miopenSetActivationDescriptor(
                raw, mode, alpha, beta, gamma
            ))?;
            Ok((function, Descriptor::row_major::<V>(&[1, 1, 1, len])?))
        }
    }
}

fn clamp<T: Number>(x: Expr<T>, (low, high): (f32, f32)) -> Expr<T> {
    x.cast::<f32>().clamp(low, high).cast()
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
        self.call("activate", x.shape(), |call| {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let (function, tensor) =
                activation.describe::<T::Ieee>(shape::elements(&x.shape())?)?;
            if let Some(limits) = activation.limits() {
                return call.stream().map(x, y, |x| clamp(x, limits));
            }
            let (f, t, form) = (function.get(), tensor.get(), Form::<T::Ieee, N>::like(&y));
            let (x, mut y) = (call.input(x, form)?, call.output(y, form)?);
            // SAFETY: both operands are as described.
            call.run([x], [y.bytes()?], |handle, [x], [y]| unsafe {
                call!(sys::miopenActivationForward(
                    handle, f, ONE, t, x, ZERO, t, y
                ))
            })?;
            y.finish()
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
        self.call("activate_backward", x.shape(), |call| {
            let others = [("y", y.shape()), ("dy", dy.shape()), ("dx", dx.shape())];
            shape::expect(x.shape(), &others)?;
            shape::elements(&x.shape())?;
            activation.encode()?;
            if let Some((low, high)) = activation.limits() {
                return call.stream().map([x, dy], dx, |operands| {
                    let [x, dy] = operands.map(|operand| operand.cast::<f32>());
                    (x.gt(low) & x.le(high)).select(dy, 0.0).cast()
                });
            }
            match activation {
                // MIOpen's leaves out the factor `dy`.
                Activation::Power {
                    shift,
                    scale,
                    exponent,
                } => call.stream().map([x, y, dy], dx, |operands| {
                    let [x, y, dy] = operands.map(|operand| operand.cast::<f32>());
                    let base = shift + scale * x;
                    let dx = dy * (scale * exponent) * y / base;
                    base.gt(0.0).select(dx, 0.0).cast()
                }),
                // In `f16`, MIOpen's is NaN from x = 11.1 on.
                Activation::Softplus => {
                    call.activate_backward::<T, f32, N>(activation, [x, y, dy], dx)
                }
                _ => call.activate_backward::<T, T::Ieee, N>(activation, [x, y, dy], dx),
            }
        })
    }
}

impl Call<'_> {
    /// Applies `activation` to the elements of `V` in `y`.
    pub(crate) fn activate_in_place<V: Number>(
        &self,
        activation: Activation,
        y: SliceMut<'_, u8>,
    ) -> Result<()> {
        if let Some(limits) = activation.limits() {
            let y = y.cast::<V>()?;
            return self.stream().update((), y, |(), y| clamp(y, limits));
        }
        let (function, tensor) = activation.describe::<V>(y.len() / size_of::<V>())?;
        let (f, t) = (function.get(), tensor.get());
        // SAFETY: the operand is as described, and each element is read before it is written.
        self.run([], [y], |handle, [], [y]| unsafe {
            call!(sys::miopenActivationForward(
                handle, f, ONE, t, y, ZERO, t, y
            ))
        })
    }

    /// The operands have one shape.
    fn activate_backward<T: Number, V: Number, const N: usize>(
        &mut self,
        activation: Activation,
        [x, y, dy]: [TensorView<'_, T, N>; 3],
        dx: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let (function, tensor) = activation.describe::<V>(dx.len())?;
        let (f, t, form) = (function.get(), tensor.get(), Form::<V, N>::like(&dx));
        let inputs = [
            self.input(x, form)?,
            self.input(y, form)?,
            self.input(dy, form)?,
        ];
        let mut dx = self.output(dx, form)?;
        // SAFETY: all four operands are as described.
        self.run(inputs, [dx.bytes()?], |handle, [x, y, dy], [dx]| unsafe {
            call!(sys::miopenActivationBackward(
                handle, f, ONE, t, y, t, dy, t, x, ZERO, t, dx
            ))
        })?;
        dx.finish()
    }
}
