//! Softmax along an axis.

use hip::{Result, TensorView, TensorViewMut, call};

use crate::layout::Form;
use crate::object::{Descriptor, ONE, ZERO};
use crate::shape::{self, invalid};
use crate::sys::{self, miopenSoftmaxAlgorithm_t, miopenSoftmaxMode_t};
use crate::{Dnn, Number};

const CHANNELS: miopenSoftmaxMode_t = miopenSoftmaxMode_t::MIOPEN_SOFTMAX_MODE_CHANNEL;

/// What softmax gives. Neither overflows for large inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Softmax {
    /// `exp(x) / sum(exp(x))`.
    Probabilities,
    /// The logarithms of those.
    #[doc(alias = "log_softmax")]
    Logarithms,
}

impl Softmax {
    fn as_raw(self) -> miopenSoftmaxAlgorithm_t {
        match self {
            Self::Probabilities => miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_ACCURATE,
            Self::Logarithms => miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_LOG,
        }
    }
}

/// Describes a tensor in `form` as NCHW with `axis` for its channels. The kernels take any dense
/// tensor for NCHW.
fn describe<V: Number, const N: usize>(
    shape: [usize; N],
    axis: usize,
    form: Form<V, N>,
) -> Result<Descriptor> {
    shape::elements(&shape)?;
    let place = form.places().get(axis).copied();
    let place = place.ok_or_else(|| invalid(format_args!("there is no axis {axis}")))?;
    let [outer, len, inner] = shape::split(&form.arrange(shape), place..place + 1);
    shape::rows("rows in a softmax", outer)?;
    shape::rows("elements along a softmax", len)?;
    Descriptor::row_major::<V>(&[outer, len, inner, 1])
}

impl Dnn {
    /// The softmax of `x` along `axis`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if there is no such axis.
    #[doc(alias = "miopenSoftmaxForward_V2")]
    pub fn softmax<'a, T: Number, const N: usize>(
        &self,
        kind: Softmax,
        axis: usize,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.call("softmax", x.shape(), |call| {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let form = Form::<T::Ieee, N>::like(&y);
            let tensor = describe(x.shape(), axis, form)?;
            let (t, kind) = (tensor.get(), kind.as_raw());
            let (x, mut y) = (call.input(x, form)?, call.output(y, form)?);
            // SAFETY: both operands are as described.
            call.run([x], [y.bytes()?], |handle, [x], [y]| unsafe {
                call!(sys::miopenSoftmaxForward_V2(
                    handle, ONE, t, x, ZERO, t, y, kind, CHANNELS
                ))
            })?;
            y.finish()
        })
    }

    /// The gradient `dx` of [`Self::softmax`], which gave `y`.
    ///
    /// # Errors
    /// As for that.
    #[doc(alias = "miopenSoftmaxBackward_V2")]
    pub fn softmax_backward<'a, T: Number, const N: usize>(
        &self,
        kind: Softmax,
        axis: usize,
        y: impl Into<TensorView<'a, T, N>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (y, dy, dx) = (y.into(), dy.into(), dx.into());
        self.call("softmax_backward", y.shape(), |call| {
            shape::expect(y.shape(), &[("dy", dy.shape()), ("dx", dx.shape())])?;
            let form = Form::<T::Ieee, N>::like(&dx);
            let tensor = describe(y.shape(), axis, form)?;
            let (t, kind) = (tensor.get(), kind.as_raw());
            let inputs = [call.input(y, form)?, call.input(dy, form)?];
            let mut dx = call.output(dx, form)?;
            // SAFETY: all three operands are as described.
            call.run(inputs, [dx.bytes()?], |handle, [y, dy], [dx]| unsafe {
                call!(sys::miopenSoftmaxBackward_V2(
                    handle, ONE, t, y, t, dy, ZERO, t, dx, kind, CHANNELS
                ))
            })?;
            dx.finish()
        })
    }
}
