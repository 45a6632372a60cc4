//! Borrowed parts of a slice.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::element::ElementType;
use super::pointer::Region;
use super::{Allocation, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, Global, SyncOnDrop};
use crate::driver::sys::CUdeviceptr;

/// A borrowed part of a [`CudaSlice`](super::CudaSlice).
pub type CudaView<'a, T> = View<'a, T, Global>;
/// A mutably borrowed part of a [`CudaSlice`](super::CudaSlice).
pub type CudaViewMut<'a, T> = ViewMut<'a, T, Global>;

/// A [`CudaView`] or a [`UnifiedView`](super::UnifiedView).
///
/// A method panics on a range that does not fit, and its `try_` form gives `None`.
#[derive(Debug)]
pub struct View<'a, T, K> {
    pub(super) region: Region<'a>,
    len: usize,
    marker: PhantomData<fn() -> (T, K)>,
}

/// A [`CudaViewMut`] or a [`UnifiedViewMut`](super::UnifiedViewMut). It panics as a [`View`] does.
#[derive(Debug)]
pub struct ViewMut<'a, T, K>(pub(super) View<'a, T, K>, PhantomData<fn(T)>);

impl<T, K> Clone for View<'_, T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, K> Copy for View<'_, T, K> {}

impl<'a, T, K> View<'a, T, K> {
    /// The region holds `len` elements.
    pub(super) fn new(region: Region<'a>, len: usize) -> Self {
        Self {
            region,
            len,
            marker: PhantomData,
        }
    }

    /// It came from a mutable borrow, and no other view of its memory is in use.
    pub(super) fn into_mut(self) -> ViewMut<'a, T, K> {
        ViewMut(self, PhantomData)
    }

    /// `len` elements of `U`, from the byte at `offset`.
    fn part<U>(&self, offset: usize, len: usize) -> Option<View<'a, U, K>> {
        let end = len.checked_mul(size_of::<U>())?.checked_add(offset)?;
        let bytes = self.region.bytes.slice(offset..end).ok()?;
        Some(View::new(
            Region {
                bytes,
                element: ElementType::of::<U>,
                ..self.region
            },
            len,
        ))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, if it fits.
    pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Option<Self> {
        let start = match range.start_bound() {
            Bound::Unbounded => 0,
            Bound::Included(&first) => first,
            Bound::Excluded(before) => before.checked_add(1)?,
        };
        let len = match range.end_bound() {
            Bound::Unbounded => self.len.checked_sub(start)?,
            Bound::Included(last) => last.checked_add(1)?.checked_sub(start)?,
            Bound::Excluded(end) => end.checked_sub(start)?,
        };
        (start + len <= self.len).then(|| self.part(start * size_of::<T>(), len))?
    }

    /// The elements in `range`.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let (bounds, len) = ((range.start_bound(), range.end_bound()), self.len);
        let Some(part) = self.try_slice(bounds) else {
            panic!("the range {bounds:?} does not fit {len} elements");
        };
        part
    }

    /// The elements before `index` and the rest, unless it is past the end.
    pub fn try_split_at(&self, index: usize) -> Option<(Self, Self)> {
        self.try_slice(..index).zip(self.try_slice(index..))
    }

    /// The elements before `index`, and the rest.
    #[track_caller]
    pub fn split_at(&self, index: usize) -> (Self, Self) {
        (self.slice(..index), self.slice(index..))
    }

    /// Its parts of `size` elements. It panics unless they come out even.
    #[track_caller]
    pub fn chunks_exact(&self, size: usize) -> impl Iterator<Item = Self> + use<'a, T, K> {
        let (whole, len) = (*self, self.len);
        assert!(
            len.checked_rem(size) == Some(0),
            "{len} elements are not whole chunks of {size}"
        );
        (0..len)
            .step_by(size)
            .map(move |start| whole.slice(start..start + size))
    }

    /// Its first bytes as `len` elements of `U`, if it has that many.
    ///
    /// # Safety
    /// The bytes are aligned values of `U`.
    pub unsafe fn transmute<U>(&self, len: usize) -> Option<View<'a, U, K>> {
        self.part(0, len)
    }

    /// As [`DevicePtr::device_ptr`], for as long as the view's own borrow.
    pub fn view_ptr(self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.region.lend(stream, false)
    }
}

impl<'a, T, K> ViewMut<'a, T, K> {
    /// Borrows all of it.
    pub fn as_view(&self) -> View<'_, T, K> {
        self.0
    }

    /// Gives up the right to write.
    pub fn into_view(self) -> View<'a, T, K> {
        self.0
    }

    /// As [`View::chunks_exact`].
    #[track_caller]
    pub fn chunks_exact_mut(self, size: usize) -> impl Iterator<Item = Self> {
        self.0.chunks_exact(size).map(View::into_mut)
    }

    /// As [`View::view_ptr`].
    pub fn view_ptr(self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.view_ptr(stream)
    }

    /// As [`DevicePtrMut::device_ptr_mut`], for as long as the view's own borrow.
    pub fn view_ptr_mut(self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.region.lend(stream, true)
    }
}

impl<T, K> DeviceSlice<T> for View<'_, T, K> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.region.stream
    }
}

impl<T, K> DevicePtr<T> for View<'_, T, K> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.view_ptr(stream)
    }

    fn tracked(&self) -> Option<Region<'_>> {
        Some(self.region)
    }
}

/// The methods of each type that can be written, from its `as_view`.
macro_rules! writable {
    ($($type:ty),*) => {$(
        impl<T, K> $type {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.as_view().len
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.as_view().is_empty()
            }

            /// Borrows all of it mutably.
            pub fn as_view_mut(&mut self) -> ViewMut<'_, T, K> {
                self.as_view().into_mut()
            }

            /// As [`View::slice`].
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T, K> {
                self.as_view().slice(range)
            }

            /// As [`View::try_slice`].
            pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Option<View<'_, T, K>> {
                self.as_view().try_slice(range)
            }

            /// As [`View::slice`], mutably.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T, K> {
                self.slice(range).into_mut()
            }

            /// As [`View::try_slice`], mutably.
            pub fn try_slice_mut(&mut self, range: impl RangeBounds<usize>) -> Option<ViewMut<'_, T, K>> {
                self.try_slice(range).map(View::into_mut)
            }

            /// As [`View::split_at`].
            #[track_caller]
            pub fn split_at(&self, index: usize) -> (View<'_, T, K>, View<'_, T, K>) {
                self.as_view().split_at(index)
            }

            /// As [`View::try_split_at`].
            pub fn try_split_at(&self, index: usize) -> Option<(View<'_, T, K>, View<'_, T, K>)> {
                self.as_view().try_split_at(index)
            }

            /// As [`View::split_at`], mutably. Work on one part never waits for the other.
            #[track_caller]
            pub fn split_at_mut(&mut self, index: usize) -> (ViewMut<'_, T, K>, ViewMut<'_, T, K>) {
                let (front, back) = self.split_at(index);
                (front.into_mut(), back.into_mut())
            }

            /// As [`View::try_split_at`], mutably.
            pub fn try_split_at_mut(
                &mut self,
                index: usize,
            ) -> Option<(ViewMut<'_, T, K>, ViewMut<'_, T, K>)> {
                (index <= self.len()).then(|| self.split_at_mut(index))
            }

            /// As [`View::transmute`].
            ///
            /// # Safety
            /// The bytes are aligned values of `U`.
            pub unsafe fn transmute<U>(&self, len: usize) -> Option<View<'_, U, K>> {
                self.as_view().part(0, len)
            }

            /// As [`View::transmute`], mutably.
            ///
            /// # Safety
            /// The bytes are aligned values of `U`, and stay values of `T`.
            pub unsafe fn transmute_mut<U>(&mut self, len: usize) -> Option<ViewMut<'_, U, K>> {
                self.as_view().part(0, len).map(View::into_mut)
            }
        }

        impl<T, K> DeviceSlice<T> for $type {
            fn len(&self) -> usize {
                self.as_view().len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                self.as_view().region.stream
            }
        }

        impl<T, K> DevicePtr<T> for $type {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
                self.as_view().view_ptr(stream)
            }

            fn tracked(&self) -> Option<Region<'_>> {
                Some(self.as_view().region)
            }
        }

        impl<T, K> DevicePtrMut<T> for $type {
            fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
                self.as_view_mut().view_ptr_mut(stream)
            }

            fn tracked_mut(&mut self) -> Option<Region<'_>> {
                Some(self.as_view().region)
            }
        }
    )*};
}

writable!(Allocation<T, K>, ViewMut<'_, T, K>);
