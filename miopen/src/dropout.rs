//! Dropout.

use hip::interop::output;
use hip::{Result, SliceMut, TensorView, TensorViewMut, call};

use crate::call::{Call, Slot};
use crate::layout::Form;
use crate::object::{Descriptor, Owned};
use crate::shape::{self, invalid};
use crate::{Dnn, Number, sys};

const XORWOW: sys::miopenRNGType_t = sys::miopenRNGType_t::MIOPEN_RNG_PSEUDO_XORWOW;

/// What [`Dnn::dropout`] keeps for the gradient: its problem, and which elements it kept.
///
/// It starts empty, and reuses its memory from one pass to the next.
#[derive(Debug, Default)]
pub struct DropoutMask<const N: usize> {
    problem: Option<Problem<N>>,
    kept: Slot,
}

#[derive(Clone, Copy, Debug)]
struct Problem<const N: usize> {
    rate: f32,
    shape: [usize; N],
    /// The order of the mask's axes.
    axes: [usize; N],
    /// The size of the mask.
    bytes: usize,
}

/// SplitMix64's step. XORWOW's own seeding leaves the sequences of close seeds alike.
fn scramble(seed: u64) -> u64 {
    let bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Dnn {
    /// Zeroes each element of `x` with probability `rate`, and divides the rest by `1 - rate`.
    ///
    /// The same `seed`, shape and layout of `y` give the same choice on the same device, so pass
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
        let (shape, form) = (x.shape(), Form::<T::Ieee, N>::like(&y));
        self.call("dropout", shape, |call| {
            if !(0.0..1.0).contains(&rate) {
                return Err(invalid(format_args!("the rate {rate} is not in 0..1")));
            }
            shape::expect(shape, &[("y", y.shape())])?;
            let len = shape::elements(&shape)?;
            let tensor = Descriptor::row_major::<T::Ieee>(&[len])?;
            let t = tensor.get();
            // SAFETY: the descriptor is alive, and on success the call has written its output.
            let bytes =
                unsafe { output(|out| call!(sys::miopenDropoutGetReserveSpaceSize(t, out))) }?;
            let (x, mut y) = (call.input(x, form)?, call.output(y, form)?);
            let (dropout, states) = call.generators(rate, len, Some(scramble(seed)))?;
            saved.problem = None;
            let (d, kept) = (dropout.get(), saved.kept.take(call.stream(), bytes)?);
            call.run(
                [x],
                [y.bytes()?, kept, states],
                // SAFETY: the operands are as described, the mask has the size that MIOpen gave,
                // and the descriptor's states are declared.
                |handle, [x], [y, kept, _]| unsafe {
                    call!(sys::miopenDropoutForward(
                        handle, d, t, t, x, t, y, kept, bytes
                    ))
                },
            )?;
            saved.problem = Some(Problem {
                rate,
                shape,
                axes: form.axes,
                bytes,
            });
            y.finish()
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
        self.call("dropout_backward", dy.shape(), |call| {
            let unfilled = || shape::unfilled("dropout");
            let problem = saved.problem.ok_or_else(unfilled)?;
            let kept = saved.kept.get(problem.bytes).ok_or_else(unfilled)?;
            shape::expect(problem.shape, &[("dy", dy.shape()), ("dx", dx.shape())])?;
            let tensor = Descriptor::row_major::<T::Ieee>(&[dy.len()])?;
            let (dropout, states) = call.generators(problem.rate, dy.len(), None)?;
            let (d, t, form) = (
                dropout.get(),
                tensor.get(),
                Form::<T::Ieee, N>::new(problem.axes),
            );
            let (dy, mut dx) = (call.input(dy, form)?, call.output(dx, form)?);
            call.run(
                [dy, kept],
                [dx.bytes()?, states],
                // SAFETY: the operands are as described, and the mask is this problem's. With a
                // mask, the states must be there but their values are not used.
                |handle, [dy, kept], [dx, _]| unsafe {
                    call!(sys::miopenDropoutBackward(
                        handle,
                        d,
                        t,
                        t,
                        dy,
                        t,
                        dx,
                        kept,
                        problem.bytes
                    ))
                },
            )?;
            dx.finish()
        })
    }
}

impl<'s> Call<'s> {
    /// A descriptor for `len` elements, and the generators' states that it points to.
    ///
    /// MIOpen never advances the states, so each pass seeds them. The descriptor ends up with the
    /// seed 0, because MIOpen keeps an entry in its cache of kernels for each seed that it runs.
    fn generators(
        &mut self,
        rate: f32,
        len: usize,
        seed: Option<u64>,
    ) -> Result<(Owned<sys::miopenDropoutDescriptor>, SliceMut<'s, u8>)> {
        // SAFETY: on success the call has written its one output.
        let most = self.ask(|handle| unsafe {
            output(|out| call!(sys::miopenDropoutGetStatesSize(handle, out)))
        })?;
        // Threads come in blocks of 256, with states of at most 48 bytes. MIOpen checks this.
        let bytes = most.min(len.next_multiple_of(256) * 48);
        let mut states = self.workspace(bytes)?;
        let create = &sys::miopenCreateDropoutDescriptor;
        // SAFETY: they are a pair.
        let dropout = unsafe { Owned::new(create, &sys::miopenDestroyDropoutDescriptor) }?;
        let d = dropout.get();
        // SAFETY: the states have that size.
        self.run([], [states.as_slice_mut()], |handle, [], [states]| unsafe {
            if let Some(seed) = seed {
                call!(sys::miopenSetDropoutDescriptor(
                    d, handle, rate, states, bytes, seed, false, false, XORWOW
                ))?;
            }
            call!(sys::miopenRestoreDropoutDescriptor(
                d, handle, rate, states, bytes, 0, false, false, XORWOW
            ))
        })?;
        Ok((dropout, states))
    }
}
