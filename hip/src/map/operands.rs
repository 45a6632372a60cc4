//! What a kernel can read and write: arrays, and tuples and arrays of them.

use super::space::{Operand, Role};
use super::tape::{self, Trace};
use super::{Expr, Scalar};
use crate::order::Mode;
use crate::storage::{Shared, Storage, StorageMut, Unique};
use crate::work::Submission;
use crate::{Element, Result, Span, Strided, TensorView};

/// The arrays that a closure gets elements of.
///
/// One input is a reference to a buffer or array, a view, or a [`gather`](super::gather) table.
/// Several are a tuple or an array of inputs, and none are `()`.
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

/// The arrays that a closure computes elements of.
///
/// One output is a mutable reference to a buffer or array, or a mutable view. Several are a tuple
/// or an array of outputs, and all have one shape.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the outputs of a kernel",
    note = "pass `&mut array`, a mutable view, or a tuple of them"
)]
pub trait Outputs: sealed::Declare {
    /// What the closure returns: an [`Expr`] for each array, arranged as they are.
    type Values;

    #[doc(hidden)]
    fn load(&self, trace: &Trace) -> Self::Values;

    #[doc(hidden)]
    fn store(&self, trace: &Trace, values: Self::Values);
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
    (input $generics:tt $array:ty, $rank:tt, $this:ident => $whole:expr) => {
        arrays!(@common Inputs Read $generics $array, $rank, $this => $whole,);
    };
    (output $generics:tt $array:ty, $rank:tt, $this:ident => $whole:expr) => {
        arrays!(@common Outputs Write $generics $array, $rank, $this => $whole,
            #[inline]
            fn store(&self, _: &Trace, values: Expr<T>) {
                let $this = self;
                tape::store(Operand::array::<T, $rank>($whole.into(), Role::Output), values.value);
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

impl sealed::Declare for () {
    fn declare(&self, _: &mut Submission<'_>) -> Result<()> {
        Ok(())
    }
}

impl Inputs for () {
    type Values = ();

    fn load(&self, _: &Trace) {}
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

impl<A: Outputs, const K: usize> Outputs for [A; K] {
    type Values = [A::Values; K];

    fn load(&self, trace: &Trace) -> Self::Values {
        self.each_ref().map(|part| part.load(trace))
    }

    fn store(&self, trace: &Trace, values: Self::Values) {
        for (part, values) in self.iter().zip(values) {
            part.store(trace, values);
        }
    }
}

macro_rules! tuples {
    ($(($($part:ident $field:tt),*))*) => {$(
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
            fn store(&self, trace: &Trace, values: Self::Values) {
                $(self.$field.store(trace, values.$field);)*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
