//! What a kernel can read and write: arrays, and tuples and arrays of them.

use super::space::{MAX_RANK, Operand, Role};
use super::tape::{self, Trace, Value};
use super::{Expr, Scalar};
use crate::order::Mode;
use crate::storage::{Shared, Storage, StorageMut, Unique};
use crate::work::Submission;
use crate::{Element, Result, Span, Strided, TensorView};

/// The arrays that a closure gets elements of.
///
/// One input is a reference to a buffer, an array or a [`Mask`](super::Mask), a view, or what comes
/// from [`indices`], [`gather`](super::gather), [`neighbours`](super::neighbours) or a function
/// that makes a [`Sink`](super::Sink). Several are a tuple or an array of inputs, and none are `()`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of a kernel",
    note = "pass `&array`, a view, or a tuple of them"
)]
pub trait Inputs: sealed::Declare {
    /// What the closure gets: an [`Expr`] for each array, arranged as they are.
    type Values;

    #[doc(hidden)]
    fn load(&self, trace: &Trace) -> Self::Values;
}

/// [`Inputs`] whose first has `N` axes, as the new arrays that are made from them will.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how many axes a new array has",
    note = "make the first input the array with the most axes, or `indices(shape)`"
)]
pub trait Ranked<const N: usize>: Inputs {}

/// The arrays that a closure computes elements of.
///
/// One output is a mutable reference to a buffer or array, or a mutable view. Several are a tuple
/// or an array of outputs, and all have one shape. A kernel that only scatters has `()`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the outputs of a kernel",
    note = "pass `&mut array`, a mutable view, or a tuple of them"
)]
pub trait Outputs: sealed::Declare {
    /// What the closure returns: an [`Expr`] for each array, arranged as they are.
    type Values;

    #[doc(hidden)]
    fn load(&self, trace: &Trace) -> Self::Values;

    /// Gives `each` every array, with its one of the `values`.
    #[doc(hidden)]
    fn pair(&self, trace: &Trace, values: Self::Values, each: &mut impl FnMut(Operand, Value));

    #[doc(hidden)]
    #[inline]
    fn store(&self, trace: &Trace, values: Self::Values) {
        self.pair(trace, values, &mut tape::store);
    }
}

/// As [`Outputs::pair`], but stops at the first error.
pub(super) fn try_pair<O: Outputs>(
    outputs: &O,
    trace: &Trace,
    values: O::Values,
    mut each: impl FnMut(Operand, Value) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    outputs.pair(trace, values, &mut |output, value| {
        if outcome.is_ok() {
            outcome = each(output, value);
        }
    });
    outcome
}

pub(super) mod sealed {
    use super::{Result, Submission};

    pub trait Declare {
        /// Declares to `work` all the memory that these operands put on a tape.
        fn declare(&self, work: &mut Submission<'_>) -> Result<()>;
    }
}

#[inline]
pub(crate) fn declare<T: Element, const N: usize>(
    view: TensorView<'_, T, N>,
    mode: Mode,
    work: &mut Submission<'_>,
) -> Result<()> {
    view.tracker().check_reachable(work.queue().device)?;
    work.operand_anywhere(&view, mode).map(drop)
}

macro_rules! arrays {
    (@common $kind:ident $mode:ident [$($generics:tt)*] $array:ty, $rank:tt, $this:ident => $whole:expr, $($more:item)?) => {
        impl<T: Scalar + Element, $($generics)*> sealed::Declare for $array {
            #[inline]
            fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
                let $this = self;
                declare::<T, $rank>($whole.into(), Mode::$mode, work)
            }
        }

        impl<T: Scalar + Element, $($generics)*> $kind for $array {
            type Values = Expr<T>;

            #[inline]
            fn load(&self, _: &Trace) -> Expr<T> {
                let $this = self;
                Expr::wrap(tape::load(Operand::array::<T, $rank>($whole.into(), Role::Input)))
            }

            $($more)?
        }
    };
    (input [$($generics:tt)*] $array:ty, $rank:tt, $this:ident => $whole:expr) => {
        arrays!(@common Inputs Read [$($generics)*] $array, $rank, $this => $whole,);
        impl<T: Scalar + Element, $($generics)*> Ranked<$rank> for $array {}
    };
    (output $generics:tt $array:ty, $rank:tt, $this:ident => $whole:expr) => {
        arrays!(@common Outputs Write $generics $array, $rank, $this => $whole,
            #[inline]
            fn pair(&self, _: &Trace, values: Expr<T>, each: &mut impl FnMut(Operand, Value)) {
                let $this = self;
                each(Operand::array::<T, $rank>($whole.into(), Role::Output), values.value);
            }
        );
    };
}

arrays!(input [S: Storage] &Span<T, S>, 1, this => (*this));
arrays!(input [] Span<T, Shared<'_>>, 1, this => this);
arrays!(input [S: Storage, const N: usize] &Strided<T, S, N>, N, this => (*this));
arrays!(input [const N: usize] Strided<T, Shared<'_>, N>, N, this => this);
arrays!(output [S: StorageMut] &mut Span<T, S>, 1, this => (&**this));
arrays!(output [] Span<T, Unique<'_>>, 1, this => this);
arrays!(output [S: StorageMut, const N: usize] &mut Strided<T, S, N>, N, this => (&**this));
arrays!(output [const N: usize] Strided<T, Unique<'_>, N>, N, this => this);

/// Makes an input of this shape with no memory, of which the closure gets each element's index.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let table = stream.map_new(hip::map::indices([2, 3]), |[i, j]| 10 * i + j)?;
/// assert_eq!(stream.download(&table)?, [0, 1, 2, 10, 11, 12]);
/// # Ok(()) }
/// ```
#[doc(alias = "arange", alias = "from_fn")]
pub fn indices<const N: usize>(shape: [usize; N]) -> Indices<N> {
    const { assert!(N <= MAX_RANK, "kernels take arrays of at most 8 axes") };
    Indices(shape)
}

/// An input from [`indices`].
#[derive(Clone, Copy, Debug)]
pub struct Indices<const N: usize>([usize; N]);

impl<const N: usize> sealed::Declare for Indices<N> {
    fn declare(&self, _: &mut Submission<'_>) -> Result<()> {
        Ok(())
    }
}

impl<const N: usize> Inputs for Indices<N> {
    type Values = [Expr<usize>; N];

    fn load(&self, _: &Trace) -> Self::Values {
        let shape = self.0.into_iter().collect();
        std::array::from_fn(|axis| Expr::wrap(tape::load(Operand::coordinate(shape, axis))))
    }
}

impl<const N: usize> Ranked<N> for Indices<N> {}

impl sealed::Declare for () {
    fn declare(&self, _: &mut Submission<'_>) -> Result<()> {
        Ok(())
    }
}

impl Inputs for () {
    type Values = ();

    fn load(&self, _: &Trace) {}
}

impl Outputs for () {
    type Values = ();

    fn load(&self, _: &Trace) {}

    fn pair(&self, _: &Trace, (): (), _: &mut impl FnMut(Operand, Value)) {}
}

impl<A: sealed::Declare, const K: usize> sealed::Declare for [A; K] {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        self.iter().try_for_each(|part| part.declare(work))
    }
}

impl<A: Inputs, const K: usize> Inputs for [A; K] {
    type Values = [A::Values; K];

    fn load(&self, trace: &Trace) -> Self::Values {
        self.each_ref().map(|part| part.load(trace))
    }
}

impl<A: Ranked<N>, const K: usize, const N: usize> Ranked<N> for [A; K] {}

impl<A: Outputs, const K: usize> Outputs for [A; K] {
    type Values = [A::Values; K];

    fn load(&self, trace: &Trace) -> Self::Values {
        self.each_ref().map(|part| part.load(trace))
    }

    fn pair(&self, trace: &Trace, values: Self::Values, each: &mut impl FnMut(Operand, Value)) {
        for (part, values) in self.iter().zip(values) {
            part.pair(trace, values, each);
        }
    }
}

macro_rules! tuple {
    (A 0, $($rest:ident $field:tt),*) => {
        impl<A: Ranked<N>, $($rest: Inputs,)* const N: usize> Ranked<N> for (A, $($rest),*) {}
        tuple!(@all A 0, $($rest $field),*);
    };
    (@all $($part:ident $field:tt),*) => {
        impl<$($part: sealed::Declare),*> sealed::Declare for ($($part,)*) {
            #[inline]
            fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
                $(self.$field.declare(work)?;)*
                Ok(())
            }
        }

        impl<$($part: Inputs),*> Inputs for ($($part,)*) {
            type Values = ($($part::Values,)*);

            #[inline]
            fn load(&self, trace: &Trace) -> Self::Values {
                ($(self.$field.load(trace),)*)
            }
        }

        impl<$($part: Outputs),*> Outputs for ($($part,)*) {
            type Values = ($($part::Values,)*);

            #[inline]
            fn load(&self, trace: &Trace) -> Self::Values {
                ($(self.$field.load(trace),)*)
            }

            #[inline]
            fn pair(&self, trace: &Trace, values: Self::Values, each: &mut impl FnMut(Operand, Value)) {
                $(self.$field.pair(trace, values.$field, each);)*
            }
        }
    };
}

super::values::for_tuples!(tuple);
