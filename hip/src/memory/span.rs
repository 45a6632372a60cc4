//! Buffers and slices of them.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use super::storage::{Owned, Pinned, Shared, Storage, StorageMut, Unique};
use crate::runtime::Handle;
use crate::work::{Place, Tracker};
use crate::{Device, Element, Error, ErrorKind, Result};

/// Elements in a device's memory, from [`Stream::zeros`](crate::Stream::zeros) or
/// [`Stream::upload`](crate::Stream::upload). Its methods are [`Span`]'s.
///
/// A drop gives its memory to the allocator, which reuses it after the work that is queued on it.
pub type Buffer<T> = Span<T, Owned>;

/// Elements in page-locked host memory, which copies can use without blocking the caller.
pub type PinnedBuffer<T> = Span<T, Owned<Pinned>>;

/// A borrowed part of a buffer of any kind.
pub type Slice<'a, T> = Span<T, Shared<'a>>;

/// A mutably borrowed part of a buffer of any kind.
///
/// One call cannot both read and write the same memory, and a slice cannot outlive its buffer.
pub type SliceMut<'a, T> = Span<T, Unique<'a>>;

/// Contiguous elements that a device can use: a [`Buffer`], [`PinnedBuffer`], [`Slice`] or
/// [`SliceMut`]. Wherever a routine takes a vector, a reference to one of these will do.
#[derive(Clone, Copy)]
pub struct Span<T, S> {
    pub(crate) storage: S,
    pub(crate) start: Handle<T>,
    pub(crate) len: usize,
}

/// Checks `range` against a length, which `what` names.
pub(crate) fn resolve_range(
    range: impl RangeBounds<usize>,
    len: usize,
    what: fmt::Arguments<'_>,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        let message = format_args!("the range {start}..{end} does not fit {what} of length {len}");
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    }
    Ok(start as usize..end as usize)
}

impl<T: Element, S: Storage> Span<T, S> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it was allocated on or through.
    pub fn device(&self) -> Device {
        self.tracker().device
    }

    /// The address of the first element. C code that uses it bypasses ordering; take it from
    /// [`Stream::submit`](crate::Stream::submit) to keep that.
    pub fn as_raw(&self) -> *mut T {
        self.start.get()
    }

    #[inline]
    pub(crate) fn tracker(&self) -> &Arc<Tracker> {
        self.storage.tracker()
    }

    #[inline]
    pub(crate) fn with<R>(&self, storage: R) -> Span<T, R> {
        Span {
            storage,
            start: self.start,
            len: self.len,
        }
    }

    /// `range` has been checked.
    fn narrow(mut self, range: Range<usize>) -> Self {
        self.start = Handle::new(self.as_raw().wrapping_add(range.start));
        self.len = range.len();
        self
    }

    pub(super) fn check(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        resolve_range(range, self.len, format_args!("a buffer"))
    }

    /// Borrows all of it.
    #[inline]
    pub fn as_slice(&self) -> Span<T, S::Shared<'_>> {
        self.with(self.storage.share())
    }

    /// Borrows the elements in `range`.
    ///
    /// # Errors
    /// If the range does not fit.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Span<T, S::Shared<'_>>> {
        Ok(self.as_slice().narrow(self.check(range)?))
    }

    /// Borrows the elements before `index`, and the rest.
    ///
    /// # Errors
    /// If `index` is past the end.
    #[expect(clippy::type_complexity, reason = "it is a pair of slices")]
    pub fn split_at(
        &self,
        index: usize,
    ) -> Result<(Span<T, S::Shared<'_>>, Span<T, S::Shared<'_>>)> {
        Ok((self.slice(..index)?, self.slice(index..)?))
    }

    /// Reads the same bytes as elements of another type.
    ///
    /// # Errors
    /// If the bytes are not a whole number of `U`, or are not aligned for it.
    pub fn cast<U: Element>(self) -> Result<Span<U, S>> {
        let bytes = self.len * size_of::<T>();
        let start = self.as_raw().cast::<U>();
        let (size, aligned) = (super::byte_len::<U>(1)?, start.is_aligned());
        if !bytes.is_multiple_of(size) || !(aligned || bytes == 0) {
            let message = format_args!(
                "{bytes} bytes at {start:p} are not whole, aligned elements of {}",
                std::any::type_name::<U>()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let start = if aligned {
            start
        } else {
            std::ptr::dangling_mut()
        };
        Ok(Span {
            storage: self.storage,
            start: Handle::new(start),
            len: bytes / size,
        })
    }

    /// Whether it is host memory that devices can reach: pinned or managed.
    pub fn is_on_host(&self) -> bool {
        matches!(self.tracker().place, Place::Host | Place::Registered { .. })
    }
}

impl<T: Element, S: StorageMut> Span<T, S> {
    /// Borrows all of it mutably.
    #[inline]
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        self.with(Unique(self.tracker()))
    }

    /// Borrows the elements in `range` mutably.
    ///
    /// # Errors
    /// If the range does not fit.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.as_slice_mut().into_slice(range)
    }

    /// Borrows the elements before `index`, and the rest, mutably. Work on one part never waits
    /// for work on the other.
    ///
    /// # Errors
    /// If `index` is past the end.
    pub fn split_at_mut(&mut self, index: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
        self.as_slice_mut().into_split_at(index)
    }

    /// Borrows it mutably in parts of `size` elements; the last may be shorter.
    ///
    /// # Errors
    /// If `size` is zero.
    pub fn chunks_mut(
        &mut self,
        size: usize,
    ) -> Result<impl ExactSizeIterator<Item = SliceMut<'_, T>>> {
        if size == 0 {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "the chunk size is zero",
            ));
        }
        let whole = self.as_slice_mut();
        Ok((0..whole.len).step_by(size).map(move |start| {
            let end = start.saturating_add(size).min(whole.len);
            whole.with(Unique(whole.storage.0)).narrow(start..end)
        }))
    }
}

impl<T: Element> SliceMut<'_, T> {
    /// As [`Self::slice_mut`], but for as long as this slice's own borrow.
    ///
    /// # Errors
    /// If the range does not fit.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = self.check(range)?;
        Ok(self.narrow(range))
    }

    /// As [`Self::split_at_mut`], but for as long as this slice's own borrow.
    ///
    /// # Errors
    /// If `index` is past the end.
    pub fn into_split_at(self, index: usize) -> Result<(Self, Self)> {
        let front = self.with(Unique(self.storage.0)).into_slice(..index)?;
        Ok((front, self.into_slice(index..)?))
    }
}

impl<'a, T: Element, S: Storage> From<&'a Span<T, S>> for Slice<'a, T> {
    #[inline]
    fn from(span: &'a Span<T, S>) -> Self {
        span.with(Shared(span.tracker()))
    }
}

impl<'a, T: Element, S: StorageMut> From<&'a mut Span<T, S>> for SliceMut<'a, T> {
    #[inline]
    fn from(span: &'a mut Span<T, S>) -> Self {
        span.as_slice_mut()
    }
}

impl<'a, T: Element> From<SliceMut<'a, T>> for Slice<'a, T> {
    #[inline]
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.with(Shared(slice.storage.0))
    }
}

impl<T: Element, S: Storage> fmt::Debug for Span<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(f, "[{element}; {}] in {:?}", self.len, self.tracker())
    }
}
