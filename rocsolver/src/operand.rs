//! Vectors, matrices and batches, all seen as batches.

use hip::storage::{Storage, StorageMut};
use hip::{BatchView, BatchViewMut, Element, Result, Slice, SliceMut, Span, Strided};
use hip::{TensorView, TensorViewMut};

/// What a routine reads: a view of, or a reference to, a matrix or a batch with any strides.
///
/// A vector or a buffer counts as a matrix of one column.
pub trait Input<'a, T>: sealed::Input<'a, T> {}

/// What a routine writes: a mutable view of, or reference to, anything that can be an [`Input`].
///
/// Eigenvalues and singular values go in a vector, or for a batch in the rows of a matrix.
pub trait Output<'a, T>: sealed::Output<'a, T> {}

mod sealed {
    use super::{BatchView, BatchViewMut, Result};

    pub trait Input<'a, T> {
        fn batch(self) -> Result<BatchView<'a, T>>;
    }

    pub trait Output<'a, T> {
        const RANK: usize;

        fn batch(self) -> Result<BatchViewMut<'a, T>>;
    }
}

/// Sees `values` as a batch of columns.
pub(crate) fn lists<'a, T: Element, O: Output<'a, T>>(values: O) -> Result<BatchViewMut<'a, T>> {
    match O::RANK {
        2 => values.batch()?.permute([1, 2, 0]),
        _ => values.batch(),
    }
}

fn from_vector<T: Element, S: Storage>(vector: Strided<T, S, 1>) -> Result<Strided<T, S, 3>> {
    from_matrix(vector.insert_axis(1)?)
}

fn from_matrix<T: Element, S: Storage>(matrix: Strided<T, S, 2>) -> Result<Strided<T, S, 3>> {
    matrix.insert_axis(0)
}

macro_rules! operands {
    ($($rank:literal $lift:ident: $(<$($s:ident)?> $input:ty, $output:ty;)*)*) => {$($(
        impl<'a, T: Element $(, $s: Storage)?> Input<'a, T> for $input {}

        impl<'a, T: Element $(, $s: Storage)?> sealed::Input<'a, T> for $input {
            fn batch(self) -> Result<BatchView<'a, T>> {
                $lift(TensorView::<T, $rank>::from(self))
            }
        }

        impl<'a, T: Element $(, $s: StorageMut)?> Output<'a, T> for $output {}

        impl<'a, T: Element $(, $s: StorageMut)?> sealed::Output<'a, T> for $output {
            const RANK: usize = $rank;

            fn batch(self) -> Result<BatchViewMut<'a, T>> {
                $lift(TensorViewMut::<T, $rank>::from(self))
            }
        }
    )*)*};
}

operands! {
    1 from_vector:
        <S> &'a Span<T, S>, &'a mut Span<T, S>;
        <> Slice<'a, T>, SliceMut<'a, T>;
        <S> &'a Strided<T, S, 1>, &'a mut Strided<T, S, 1>;
        <> TensorView<'a, T, 1>, TensorViewMut<'a, T, 1>;
    2 from_matrix:
        <S> &'a Strided<T, S, 2>, &'a mut Strided<T, S, 2>;
        <> TensorView<'a, T, 2>, TensorViewMut<'a, T, 2>;
    3 Ok:
        <S> &'a Strided<T, S, 3>, &'a mut Strided<T, S, 3>;
        <> TensorView<'a, T, 3>, TensorViewMut<'a, T, 3>;
}
