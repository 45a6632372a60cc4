//! Softmax along an axis.

use hip::{Error, ErrorKind, Result, TensorView, TensorViewMut};

use crate::kernel::{Layer, Sets, Words};
use crate::layout::Form;
use crate::{Dnn, Number, shape};

const FORWARD: Layer = Layer::new("Softmax", include_str!("softmax.hip"));
const BACKWARD: Layer = Layer::gradient("SoftmaxGradient", FORWARD.file);

/// What softmax gives. Neither overflows for large inputs.
///
/// As in PyTorch, −∞ masks an element, and a row is NaN if it is wholly masked or has +∞ or NaN.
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
    /// The numbers in its kernels' `Own`.
    fn words(self) -> Words {
        *Words::new().integers(&[(self == Self::Logarithms).into()])
    }
}

/// The rows along `axis` of a tensor in `form`.
fn rows<T: Number, const N: usize>(
    shape: [usize; N],
    axis: usize,
    form: Form<T, N>,
) -> Result<Sets> {
    shape::elements(&shape)?;
    let Some(place) = form.places().get(axis).copied() else {
        let message = format_args!("there is no axis {axis}");
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    };
    let lengths = shape::split(&form.arrange(shape), place..place + 1);
    Ok(Sets::new(lengths, [false, true, false]))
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
        self.call("softmax", x.shape(), || {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let form = Form::<T, N>::like(&y);
            let rows = rows(x.shape(), axis, form)?;
            let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
            let operands = (&[x], [Some(y.bytes()?)]);
            // SAFETY: these are `Softmax::Own`, and both tensors are in the form of `rows`.
            unsafe { self.run_sets::<T, T, _, _>(FORWARD, rows, operands, kind.words()) }?;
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
        self.call("softmax_backward", y.shape(), || {
            shape::expect(y.shape(), &[("dy", dy.shape()), ("dx", dx.shape())])?;
            let form = Form::<T, N>::like(&dx);
            let rows = rows(y.shape(), axis, form)?;
            let inputs = [self.input(y, form)?, self.input(dy, form)?];
            let mut dx = self.output(dx, form)?;
            let operands = (&inputs, [Some(dx.bytes()?)]);
            // SAFETY: these are `SoftmaxGradient::Own`, and all three are in the form of `rows`.
            unsafe { self.run_sets::<T, T, _, _>(BACKWARD, rows, operands, kind.words()) }?;
            dx.finish()
        })
    }
}
