//! The new arrays that a closure's results go to.

use super::operands::{declare, sealed::Declare};
use super::tape::Trace;
use super::values::Seal;
use super::{Expr, Outputs, Stored, Values};
use crate::order::Mode;
use crate::work::Submission;
use crate::{Element, Error, ErrorKind, Order, Result, Stream, Tensor};

/// [`Values`] that can go to new arrays of `N` axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to new arrays",
    note = "return an `Expr`, or a tuple or an array of them"
)]
pub trait NewArrays<const N: usize>: Values {
    /// A [`Tensor`] for each number and a [`Mask`](super::Mask) for each `bool`, arranged as the
    /// values are.
    type Arrays: Declare;

    /// # Safety
    /// No element is read before it has been written.
    #[doc(hidden)]
    unsafe fn uninit(seal: Seal, stream: &Stream, shape: [usize; N]) -> Result<Self::Arrays>;

    #[doc(hidden)]
    fn store(self, trace: &Trace, arrays: &mut Self::Arrays);
}

/// # Safety
/// No element is read before it has been written.
pub(super) unsafe fn allocate<V: NewArrays<N>, const N: usize>(
    stream: &Stream,
    shape: &[usize],
) -> Result<V::Arrays> {
    let shape = shape.try_into().map_err(|_| {
        let message =
            format_args!("the result has shape {shape:?}, but the first input has {N} axes");
        Error::new(ErrorKind::ShapeMismatch, message)
            .with_hint("put the input with the most axes first")
    })?;
    // SAFETY: the caller's promise.
    unsafe { V::uninit(super::values::SEAL, stream, shape) }
}

/// Only new arrays are declared by value.
impl<T: Element, const N: usize> Declare for Tensor<T, N> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        declare(self.view(), Mode::Write, work)
    }
}

impl<T: Stored, const N: usize> NewArrays<N> for Expr<T> {
    type Arrays = Tensor<T, N>;

    unsafe fn uninit(_: Seal, stream: &Stream, shape: [usize; N]) -> Result<Tensor<T, N>> {
        // SAFETY: the caller's promise.
        unsafe { Tensor::uninit(stream, shape, Order::RowMajor) }
    }

    fn store(self, trace: &Trace, array: &mut Tensor<T, N>) {
        Outputs::store(&array, trace, self);
    }
}

impl<A: NewArrays<N>, const K: usize, const N: usize> NewArrays<N> for [A; K] {
    type Arrays = [A::Arrays; K];

    unsafe fn uninit(seal: Seal, stream: &Stream, shape: [usize; N]) -> Result<Self::Arrays> {
        // SAFETY: the caller's promise.
        let arrays = (0..K).map(|_| unsafe { A::uninit(seal, stream, shape) });
        let arrays = arrays.collect::<Result<Vec<_>>>()?.try_into();
        Ok(arrays.unwrap_or_else(|_| unreachable!("there are K of them")))
    }

    fn store(self, trace: &Trace, arrays: &mut Self::Arrays) {
        (self.into_iter().zip(arrays)).for_each(|(values, arrays)| values.store(trace, arrays));
    }
}

macro_rules! tuple {
    ($($part:ident $field:tt),*) => {
        impl<$($part: NewArrays<N>,)* const N: usize> NewArrays<N> for ($($part,)*) {
            type Arrays = ($($part::Arrays,)*);

            unsafe fn uninit(seal: Seal, stream: &Stream, shape: [usize; N]) -> Result<Self::Arrays> {
                // SAFETY: the caller's promise.
                unsafe { Ok(($($part::uninit(seal, stream, shape)?,)*)) }
            }

            fn store(self, trace: &Trace, arrays: &mut Self::Arrays) {
                $(self.$field.store(trace, &mut arrays.$field);)*
            }
        }
    };
}

super::values::for_tuples!(tuple);
