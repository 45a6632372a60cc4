//! Turning a routine's arguments into views.

use super::Submission;
use crate::storage::{Shared, Storage, StorageMut, Unique};
use crate::{Element, Result, Span, Strided};

/// A view, or a reference to a buffer or an array, of whatever rank.
///
/// A routine that takes one rank asks for `impl Into<TensorView<T, N>>`. One that takes several,
/// such as a matrix or a batch, asks for this and puts its bound on [`Self::View`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand",
    note = "pass a view, or a reference to a buffer or an array: `&x` to read it, `&mut x` to write it"
)]
pub trait IntoView {
    /// A [`Strided`] whose storage is a [`Borrow`].
    type View;

    /// The view of all its elements.
    fn into_view(self) -> Self::View;
}

impl<T: Element, B: Borrow, const N: usize> IntoView for Strided<T, B, N> {
    type View = Self;

    #[inline]
    fn into_view(self) -> Self {
        self
    }
}

impl<T: Element, B: Borrow> IntoView for Span<T, B> {
    type View = Strided<T, B, 1>;

    #[inline]
    fn into_view(self) -> Self::View {
        self.into()
    }
}

/// How a view holds its memory, which says whether a routine reads or writes it.
pub trait Borrow: Storage + Sized {
    /// Whether it is the storage of a mutable view.
    const WRITTEN: bool;

    /// Calls [`Submission::write`] if it is, and otherwise [`Submission::read`].
    ///
    /// # Errors
    /// Theirs.
    fn declare<'s, T: Element, const N: usize>(
        view: &'s mut Strided<T, Self, N>,
        work: &mut Submission<'s>,
    ) -> Result<*const T>;
}

macro_rules! borrows {
    ($($borrow:ident, $storage:ident, $declare:ident, $written:literal $(, $mut:tt)?;)*) => {$(
        impl Borrow for $borrow<'_> {
            const WRITTEN: bool = $written;

            #[inline]
            fn declare<'s, T: Element, const N: usize>(
                view: &'s mut Strided<T, Self, N>,
                work: &mut Submission<'s>,
            ) -> Result<*const T> {
                work.$declare(&$($mut)? *view).map(|start| start as _)
            }
        }

        impl<'a, T: Element, S: $storage, const N: usize> IntoView for &'a $($mut)? Strided<T, S, N> {
            type View = Strided<T, $borrow<'a>, N>;

            #[inline]
            fn into_view(self) -> Self::View {
                self.into()
            }
        }

        impl<'a, T: Element, S: $storage> IntoView for &'a $($mut)? Span<T, S> {
            type View = Strided<T, $borrow<'a>, 1>;

            #[inline]
            fn into_view(self) -> Self::View {
                self.into()
            }
        }
    )*};
}

borrows! {
    Shared, Storage, read, false;
    Unique, StorageMut, write, true, mut;
}
