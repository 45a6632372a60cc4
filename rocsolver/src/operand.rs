//! Vectors, matrices and batches, all seen as batches.

use hip::interop::IntoView;
use hip::storage::{Shared, Storage, Unique};
use hip::{BatchViewMut, Element, Result, Strided};

/// What a routine reads: a view of, or a reference to, a matrix or a batch with any strides.
///
/// A vector or a buffer counts as a matrix of one column.
pub trait Input<'a, T>: IntoView<View: Lift<T, Shared<'a>>> {}

/// What a routine writes: a mutable view of, or reference to, anything that can be an [`Input`].
///
/// Eigenvalues and singular values go in a vector, or for a batch in the rows of a matrix.
pub trait Output<'a, T>: IntoView<View: Lift<T, Unique<'a>>> {}

#[diagnostic::do_not_recommend]
impl<'a, T, A: IntoView<View: Lift<T, Shared<'a>>>> Input<'a, T> for A {}
#[diagnostic::do_not_recommend]
impl<'a, T, A: IntoView<View: Lift<T, Unique<'a>>>> Output<'a, T> for A {}

/// A view that can be seen as a batch.
pub trait Lift<T, S> {
    const RANK: usize;

    fn lift(self) -> Result<Strided<T, S, 3>>;
}

macro_rules! lifts {
    ($($rank:literal: $view:ident => $batch:expr;)*) => {$(
        impl<T: Element, S: Storage> Lift<T, S> for Strided<T, S, $rank> {
            const RANK: usize = $rank;

            fn lift(self) -> Result<Strided<T, S, 3>> {
                let $view = self;
                $batch
            }
        }
    )*};
}

lifts! {
    1: vector => vector.insert_axis::<2>(1)?.insert_axis(0);
    2: matrix => matrix.insert_axis(0);
    3: batch => Ok(batch);
}

pub(crate) fn batch<T, S>(operand: impl IntoView<View: Lift<T, S>>) -> Result<Strided<T, S, 3>> {
    operand.into_view().lift()
}

/// Sees `values` as a batch of columns.
pub(crate) fn lists<'a, T: Element, O: Output<'a, T>>(values: O) -> Result<BatchViewMut<'a, T>> {
    match O::View::RANK {
        2 => batch(values)?.permute([1, 2, 0]),
        _ => batch(values),
    }
}
