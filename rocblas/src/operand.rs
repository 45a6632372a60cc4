//! Operands: one vector or matrix, a strided batch, or a list.

use std::fmt;
use std::marker::PhantomData;

use hip::interop::{Borrow, IntoView, Submission};
use hip::storage::{Shared, Storage, Unique};
use hip::{Element, Error, ErrorKind, Result, Strided};

use crate::Number;
use crate::argument::{Array, Typed};
use crate::layout::{Items, Layout};

/// One array of `N` axes or many of one shape, as a routine takes them.
///
/// Routines convert their arguments, so this type is only named to make a [`list`](Self::list).
///
/// | argument | as a vector | as a matrix |
/// | --- | --- | --- |
/// | buffer, slice or vector | one | |
/// | matrix | a batch: each row | one |
/// | batch | | a batch |
///
/// When some operands of a call are batches, a single input serves every item.
pub struct Operand<T, S, const N: usize> {
    pub(crate) layout: Layout,
    source: Source<T, S, N>,
}

/// The vectors that a routine reads; see [`Operand`].
pub type Vectors<'a, T> = Operand<T, Shared<'a>, 1>;
/// The vectors that a routine writes; see [`Operand`].
pub type VectorsMut<'a, T> = Operand<T, Unique<'a>, 1>;
/// The matrices that a routine reads; see [`Operand`].
pub type Matrices<'a, T> = Operand<T, Shared<'a>, 2>;
/// The matrices that a routine writes; see [`Operand`].
pub type MatricesMut<'a, T> = Operand<T, Unique<'a>, 2>;

enum Source<T, S, const N: usize> {
    One(Strided<T, S, N>),
    Rows(Strided<T, S, 2>),
    Batch(Strided<T, S, 3>),
    List(Vec<Strided<T, S, N>>),
}

/// The conjugate transpose of a matrix, or of each one of a batch. For real ones it is `t()`.
pub fn adjoint<'a, T: Number>(matrices: impl Into<Matrices<'a, T>>) -> Matrices<'a, T> {
    let mut matrices = matrices.into();
    matrices.layout = matrices.layout.transpose_if(true);
    matrices.layout.conjugate ^= T::COMPLEX;
    matrices
}

/// The layout of items with this shape and these strides, one or two of each.
#[inline]
fn layout(shape: &[usize], strides: &[isize], count: usize, items: Items) -> Layout {
    let axis = |axis: usize| match shape.get(axis) {
        Some(&len) if len > 1 && count > 0 => (len, strides[axis]),
        len => (len.copied().unwrap_or(1), 1),
    };
    let (down, across) = (axis(0), axis(1));
    Layout {
        shape: [down.0, across.0],
        strides: [down.1, across.1],
        count,
        items,
        is_vector: shape.len() == 1,
        conjugate: false,
    }
}

impl<T: Element, S: Storage, const N: usize> Operand<T, S, N> {
    /// A batch of separate arrays, which have one shape and the same strides.
    ///
    /// A call with a list first copies the addresses to the device, which waits for the stream,
    /// unless they are those of the call before.
    pub fn list(items: impl IntoIterator<Item: Into<Strided<T, S, N>>>) -> Self {
        let list: Vec<_> = items.into_iter().map(Into::into).collect();
        let mut each =
            (list.iter()).map(|it| layout(&it.shape(), &it.strides(), list.len(), Items::List));
        let mut first = (each.next()).unwrap_or_else(|| layout(&[0; N], &[1; N], 0, Items::List));
        let empty = first.shape.contains(&0);
        if each.any(|it| it.shape != first.shape || it.strides != first.strides && !empty) {
            first.items = Items::Ragged;
        }
        Self {
            layout: first,
            source: Source::List(list),
        }
    }

    fn strided<const M: usize>(
        array: Strided<T, S, M>,
        source: fn(Strided<T, S, M>) -> Source<T, S, N>,
    ) -> Self {
        let (shape, strides) = (array.shape(), array.strides());
        let moves = shape[0] > 1 && !array.is_empty();
        let items = Items::Strided(if moves { strides[0] } else { 0 });
        Self {
            layout: layout(&shape[1..], &strides[1..], shape[0], items),
            source: source(array),
        }
    }
}

impl<T: Number, S: Access, const N: usize> Operand<T, S, N> {
    /// The argument for one of our kernels, which take the strides from the layout.
    #[inline]
    pub(crate) fn array(&self) -> Typed<'_, S::Pointer<T>> {
        self.with_lead(0)
    }

    #[inline]
    fn with_lead(&self, lead: i64) -> Typed<'_, S::Pointer<T>> {
        let array = Array {
            layout: &self.layout,
            memory: &self.source,
            element_size: size_of::<T>(),
            written: S::WRITTEN,
            lead,
            skipped: 0,
        };
        Typed(array, PhantomData)
    }

    /// Its pointer and leading dimension.
    #[inline]
    pub(crate) fn matrix(&self, lead: usize) -> Typed<'_, S::Pointer<T>> {
        self.with_lead(lead as i64)
    }

    /// Its pointer and increment.
    pub(crate) fn vector(&self) -> Result<Typed<'_, S::Pointer<T>>> {
        Ok(self.with_lead(increment(&self.layout)?))
    }

    /// Its pointer and a positive increment, for a routine that does not care about the order. Those
    /// take a negative increment to mean that there is nothing to do.
    pub(crate) fn unordered(&self) -> Result<Typed<'_, S::Pointer<T>>> {
        Ok(self.with_lead(increment(&self.layout)?.abs()))
    }

    /// Its pointer alone, for a vector that has to be contiguous.
    pub(crate) fn contiguous(&self) -> Result<Typed<'_, S::Pointer<T>>> {
        match self.layout.strides[0] {
            1 => Ok(self.array()),
            _ => Err(bad_stride("a contiguous vector")),
        }
    }
}

fn increment(vector: &Layout) -> Result<i64> {
    match vector.strides[0] {
        0 => Err(bad_stride("vectors whose stride is not zero")),
        stride => Ok(stride as i64),
    }
}

#[cold]
fn bad_stride(needs: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format_args!("it needs {needs}"))
        .with_hint("copy the vector with to_dense(&stream, Order::RowMajor)")
}

/// An operand's memory, whatever its type.
pub(crate) trait Memory {
    /// Declares every item.
    fn declare<'s>(&'s self, work: &mut Submission<'s>) -> Result<()>;

    /// The address of the first element of a list's item, or else of the whole array.
    fn address(&self, item: usize) -> *mut u8;
}

impl<T: Element, S: Access, const N: usize> Memory for Source<T, S, N> {
    fn declare<'s>(&'s self, work: &mut Submission<'s>) -> Result<()> {
        match self {
            Self::One(array) => S::declare_view(array, work),
            Self::Rows(array) => S::declare_view(array, work),
            Self::Batch(array) => S::declare_view(array, work),
            Self::List(list) => list.iter().try_for_each(|it| S::declare_view(it, work)),
        }
    }

    fn address(&self, item: usize) -> *mut u8 {
        match self {
            Self::One(array) => array.as_raw().cast(),
            Self::Rows(array) => array.as_raw().cast(),
            Self::Batch(array) => array.as_raw().cast(),
            Self::List(list) => list[item].as_raw().cast(),
        }
    }
}

pub(crate) use sealed::Access;
use sealed::View;

mod sealed {
    use super::{Borrow, Element, Operand, Result, Strided, Submission};

    /// A view that is one array of `N` axes, or a batch of them.
    pub trait View<T, S, const N: usize> {
        fn into_operand(self) -> Operand<T, S, N>;
    }

    /// A borrow that can be declared through the shared reference that each argument holds.
    pub trait Access: Borrow {
        type Pointer<T>: Copy;

        fn declare_view<'s, T: Element, const N: usize>(
            array: &'s Strided<T, Self, N>,
            work: &mut Submission<'s>,
        ) -> Result<()>;
    }
}

impl Access for Shared<'_> {
    type Pointer<T> = *const T;

    #[inline]
    fn declare_view<'s, T: Element, const N: usize>(
        array: &'s Strided<T, Self, N>,
        work: &mut Submission<'s>,
    ) -> Result<()> {
        work.read(array).map(drop)
    }
}

impl Access for Unique<'_> {
    type Pointer<T> = *mut T;

    #[inline]
    fn declare_view<'s, T: Element, const N: usize>(
        array: &'s Strided<T, Self, N>,
        work: &mut Submission<'s>,
    ) -> Result<()> {
        // SAFETY: a view has no destructor, and the copy is gone when `write` returns. The routine
        // owns the operand that holds the view, so nothing else uses the memory meanwhile.
        work.write(unsafe { std::ptr::read(array) }).map(drop)
    }
}

impl<T, S, const N: usize, A: IntoView<View: View<T, S, N>>> From<A> for Operand<T, S, N> {
    #[inline]
    fn from(array: A) -> Self {
        array.into_view().into_operand()
    }
}

impl<T: Element, S: Storage, const N: usize> View<T, S, N> for Strided<T, S, N> {
    #[inline]
    fn into_operand(self) -> Operand<T, S, N> {
        Operand {
            layout: layout(&self.shape(), &self.strides(), 1, Items::One),
            source: Source::One(self),
        }
    }
}

impl<T: Element, S: Storage> View<T, S, 1> for Strided<T, S, 2> {
    fn into_operand(self) -> Operand<T, S, 1> {
        Operand::strided(self, Source::Rows)
    }
}

impl<T: Element, S: Storage> View<T, S, 2> for Strided<T, S, 3> {
    fn into_operand(self) -> Operand<T, S, 2> {
        Operand::strided(self, Source::Batch)
    }
}

impl<T, S, const N: usize> fmt::Debug for Operand<T, S, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an operand of {}", self.layout)
    }
}
