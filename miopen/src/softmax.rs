//! Softmax along an axis.

use hip::{Error, ErrorKind, Result, TensorView, TensorViewMut, call};

use crate::call::Call;
use crate::layout::Form;
use crate::object::{Descriptor, ONE, ZERO};
use crate::shape;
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
    let Some(place) = form.places().get(axis).copied() else {
        let message = format_args!("there is no axis {axis}");
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    };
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
            // MIOpen adds up in the type of its input, and a sum in `f16` stalls, then overflows.
            match x.shape().get(axis).is_some_and(|&len| len > 4096) {
                true => call.softmax::<T, f32, N>(kind, axis, x, y),
                false => call.softmax::<T, T::Ieee, N>(kind, axis, x, y),
            }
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

impl Call<'_> {
    /// The operands have one shape.
    fn softmax<T: Number, V: Number, const N: usize>(
        &mut self,
        kind: Softmax,
        axis: usize,
        x: TensorView<'_, T, N>,
        y: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let form = Form::<V, N>::like(&y);
        let tensor = describe(x.shape(), axis, form)?;
        let (t, kind) = (tensor.get(), kind.as_raw());
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
        // SAFETY: both operands are as described.
        self.run([x], [y.bytes()?], |handle, [x], [y]| unsafe {
            call!(sys::miopenSoftmaxForward_V2(
                handle, ONE, t, x, ZERO, t, y, kind, CHANNELS
            ))
        })?;
        y.finish()
    }
}
