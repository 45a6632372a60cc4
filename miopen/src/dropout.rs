//! Dropout.

use hip::map::{Expr, index};
use hip::{Result, Stream, TensorView, TensorViewMut};

use crate::shape::{self, invalid};
use crate::{Dnn, Number};

/// What [`Dnn::dropout`] keeps for the gradient: enough to choose the same elements again.
///
/// It starts empty.
#[derive(Debug, Default)]
pub struct DropoutMask<const N: usize>(Option<Choice<N>>);

#[derive(Clone, Copy, Debug)]
struct Choice<const N: usize> {
    rate: f32,
    seed: u64,
    shape: [usize; N],
}

/// The value at `position` of the SplitMix64 sequence that starts from `state`.
fn split_mix(state: Expr<u64>, position: Expr<u64>) -> Expr<u64> {
    let bits = state + (position + 1) * 0x9e37_79b9_7f4a_7c15;
    let bits = (bits ^ (bits >> 30)) * 0xbf58_476d_1ce4_e5b9;
    let bits = (bits ^ (bits >> 27)) * 0x94d0_49bb_1331_11eb;
    bits ^ (bits >> 31)
}

impl<const N: usize> Choice<N> {
    fn apply<T: Number>(
        self,
        stream: &Stream,
        from: TensorView<'_, T, N>,
        to: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let least_kept = (f64::from(self.rate) * 2f64.powi(64)) as u64;
        stream.map(from, to, |value| {
            // Without this, seeds that differ by the sequence's step would give shifted choices.
            let state = split_mix(self.seed.into(), 0.into());
            let row_major = |position, axis| position * self.shape[axis] + index(axis);
            let position = (0..N).fold(Expr::<usize>::from(0), row_major);
            let is_kept = split_mix(state, position.cast()).ge(least_kept);
            let scaled = value.cast::<f32>() * (1.0 / (1.0 - self.rate));
            is_kept.select(scaled, 0.0).cast()
        })
    }
}

impl Dnn {
    /// Zeroes each element of `x` with probability `rate`, and divides the rest by `1 - rate`.
    ///
    /// The same `seed` and shape give the same choice, in any layout and on any device, so pass
    /// another seed for each step and layer.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or unless `rate` is at least 0 and less than 1.
    #[doc(alias = "miopenDropoutForward")]
    pub fn dropout<'a, T: Number, const N: usize>(
        &self,
        rate: f32,
        seed: u64,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
        saved: &mut DropoutMask<N>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let shape = x.shape();
        self.call("dropout", shape, || {
            if !(0.0..1.0).contains(&rate) {
                return Err(invalid(format_args!("the rate {rate} is not in 0..1")));
            }
            shape::expect(shape, &[("y", y.shape())])?;
            shape::elements(&shape)?;
            let choice = Choice { rate, seed, shape };
            choice.apply(self.stream(), x, y)?;
            saved.0 = Some(choice);
            Ok(())
        })
    }

    /// The gradient `dx` of the dropout that last filled `saved`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if none has.
    #[doc(alias = "miopenDropoutBackward")]
    pub fn dropout_backward<'a, T: Number, const N: usize>(
        &self,
        saved: &DropoutMask<N>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (dy, dx) = (dy.into(), dx.into());
        self.call("dropout_backward", dy.shape(), || {
            let choice = saved.0.ok_or_else(|| shape::unfilled("dropout"))?;
            shape::expect(choice.shape, &[("dy", dy.shape()), ("dx", dx.shape())])?;
            choice.apply(self.stream(), dy, dx)
        })
    }
}
