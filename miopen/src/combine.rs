//! Operations on two tensors.

use hip::map::Expr;
use hip::{Result, Stream, TensorView, TensorViewMut, VectorView};

use crate::layout::Form;
use crate::{Activation, Dnn, Layout, Number, Reduction, shape};

/// What is made of two elements. If either is NaN, so is the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "miopenTensorOp_t")]
pub enum Combination {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

impl Combination {
    fn of(self, a: Expr<f32>, b: Expr<f32>) -> Expr<f32> {
        match self {
            Self::Add => a + b,
            Self::Multiply => a * b,
            Self::Min => (a.lt(b) | a.is_nan()).select(a, b),
            Self::Max => (a.gt(b) | a.is_nan()).select(a, b),
        }
    }

    /// The gradients by `a` and by `b`.
    fn gradients(self, a: Expr<f32>, b: Expr<f32>, dc: Expr<f32>) -> (Expr<f32>, Expr<f32>) {
        let unless = |loses: Expr<bool>| loses.select(0.0, dc);
        match self {
            Self::Add => (dc, dc),
            Self::Multiply => (dc * b, dc * a),
            Self::Min => (unless(a.ge(b)), unless(a.lt(b))),
            Self::Max => (unless(a.le(b)), unless(a.gt(b))),
        }
    }
}

impl Dnn {
    /// `c = combine(alpha * a, beta * b) + gamma * c`, where `b` repeats along its axes of
    /// length 1. A `gamma` of 0 ignores what `c` held.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenOpTensor")]
    pub fn combine<'a, T: Number, const N: usize>(
        &self,
        combination: Combination,
        (alpha, a): (f32, impl Into<TensorView<'a, T, N>>),
        (beta, b): (f32, impl Into<TensorView<'a, T, N>>),
        (gamma, c): (f32, impl Into<TensorViewMut<'a, T, N>>),
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        self.call("combine", a.shape(), || {
            shape::expect(a.shape(), &[("c", c.shape())])?;
            shape::expect_part("b", b.shape(), a.shape())?;
            shape::elements(&a.shape())?;
            let combined = |operands: [Expr<T>; 2]| {
                let [a, b] = operands.map(|operand| operand.cast::<f32>());
                combination.of(alpha * a, beta * b)
            };
            match gamma {
                0.0 => self.stream().map([a, b], c, |both| combined(both).cast()),
                _ => self.stream().update([a, b], c, |both, c| {
                    c.cast::<f32>().mul_add(gamma, combined(both)).cast()
                }),
            }
        })
    }

    /// The gradients `da` and `db` of [`Self::combine`]. In a tie, `b` gets it.
    ///
    /// # Errors
    /// As for that.
    pub fn combine_backward<'a, T: Number, const N: usize>(
        &self,
        combination: Combination,
        (alpha, a): (f32, impl Into<TensorView<'a, T, N>>),
        (beta, b): (f32, impl Into<TensorView<'a, T, N>>),
        dc: impl Into<TensorView<'a, T, N>>,
        da: impl Into<TensorViewMut<'a, T, N>>,
        db: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (a, b, dc, da, mut db) = (a.into(), b.into(), dc.into(), da.into(), db.into());
        self.call("combine_backward", a.shape(), || {
            shape::expect(a.shape(), &[("dc", dc.shape()), ("da", da.shape())])?;
            shape::expect_part("b", b.shape(), a.shape())?;
            shape::expect(b.shape(), &[("db", db.shape())])?;
            shape::elements(&a.shape())?;
            self.check_reach(&mut db)?;
            let form = Form::<f32, N>::like(&da);
            let mut terms = self.temporary(a.shape(), form)?;
            self.stream()
                .map([a, b, dc], (da, &mut terms), |operands| {
                    let [a, b, dc] = operands.map(|operand| operand.cast::<f32>());
                    let (by_a, by_b) = combination.gradients(alpha * a, beta * b, dc);
                    ((alpha * by_a).cast(), beta * by_b)
                })?;
            self.queue_reduce(Reduction::Sum, terms.view(), db)
        })
    }

    /// Adds to each channel of `y`, its axis 1, that channel's `bias`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenConvolutionForwardBias")]
    pub fn add_bias<'a, T: Number, const N: usize>(
        &self,
        bias: impl Into<VectorView<'a, T>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (bias, y) = (bias.into(), y.into());
        self.call("add_bias", y.shape(), || {
            let [_, channels, _] = Form::<T, N>::row_major().around_channels(y.shape())?;
            shape::expect([channels], &[("bias", bias.shape())])?;
            add_bias(self.stream(), bias, Activation::Identity, y)
        })
    }
}

/// Sets `y` to the `activation` of itself plus each channel's `bias`. The shapes have been checked.
pub(crate) fn add_bias<T: Number, const N: usize>(
    stream: &Stream,
    bias: VectorView<'_, T>,
    activation: Activation,
    y: TensorViewMut<'_, T, N>,
) -> Result<()> {
    // With the channels as the last axis, the bias broadcasts.
    let y = y.permute(Form::<T, N>::of(Layout::ChannelsLast).axes)?;
    stream.update(bias, y, |bias, y| {
        activation.of(y.cast::<f32>() + bias.cast::<f32>()).cast()
    })
}
