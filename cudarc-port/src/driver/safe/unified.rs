//! Memory that migrates between the host and devices.

use std::sync::Arc;

use hip::interop::{Lock, Purpose, alias};
use hip::{Location, ManagedBuffer};

use super::host::{lend, plain, plain_mut, writing};
use super::pointer::Region;
use super::slice::byte_len;
use super::{
    Allocation, CudaContext, CudaStream, DeviceRepr, HostSlice, SyncOnDrop, ValidAsZeroBits, View,
    ViewMut,
};
use crate::driver::result::Result;
use crate::driver::sys::CUmemAttach_flags;
use crate::status::WithStatus;

/// Elements that the host and every device can use. While a graph uses them, references are to
/// copies, as for a [`PinnedHostSlice`](super::PinnedHostSlice).
pub type UnifiedSlice<T> = Allocation<T, Unified>;
/// A borrowed part of a [`UnifiedSlice`].
pub type UnifiedView<'a, T> = View<'a, T, Unified>;
/// A mutably borrowed part of a [`UnifiedSlice`].
pub type UnifiedViewMut<'a, T> = ViewMut<'a, T, Unified>;

/// The kind of a [`UnifiedSlice`].
#[derive(Debug)]
pub struct Unified {
    /// The same memory as the allocation's.
    pub(super) managed: Lock<ManagedBuffer<u8>>,
    mode: CUmemAttach_flags,
}

impl CudaContext {
    /// Allocates `len` elements of unified memory, whose bytes are zero.
    ///
    /// # Safety
    /// Unless zero bytes are a `T`, no element is read before it has been written.
    pub unsafe fn alloc_unified<T: DeviceRepr>(
        self: &Arc<Self>,
        len: usize,
        attach_global: bool,
    ) -> Result<UnifiedSlice<T>> {
        let managed =
            ManagedBuffer::zeros(&self.as_hip(), byte_len::<T>(len).status()?).status()?;
        let mut slice = UnifiedSlice::unified(managed, len, &self.default_stream());
        if !attach_global {
            slice.kind.mode = CUmemAttach_flags::CU_MEM_ATTACH_HOST;
        }
        Ok(slice)
    }
}

impl<T> UnifiedSlice<T> {
    pub(super) fn unified(
        managed: ManagedBuffer<u8>,
        len: usize,
        stream: &Arc<CudaStream>,
    ) -> Self {
        // SAFETY: the new slice owns both `managed` and the alias, so a borrow of the slice covers
        // both.
        let bytes = unsafe { alias(managed.as_slice()) };
        let mode = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
        let managed = Lock::new("the unified memory", managed);
        Self::new(bytes, len, stream, Unified { managed, mode })
    }

    /// Who may use it.
    pub fn attach_mode(&self) -> CUmemAttach_flags {
        self.kind.mode
    }

    /// Gives it to `stream`. With `CU_MEM_ATTACH_SINGLE`, a use on any other is an error.
    pub fn attach(&mut self, stream: &Arc<CudaStream>, mode: CUmemAttach_flags) -> Result {
        self.attached = mode == CUmemAttach_flags::CU_MEM_ATTACH_SINGLE;
        (self.stream, self.kind.mode) = (Arc::clone(stream), mode);
        Ok(())
    }

    /// Queues its move to whoever it is attached to.
    pub fn prefetch(&self) -> Result {
        let to = match self.kind.mode {
            CUmemAttach_flags::CU_MEM_ATTACH_HOST => Location::Host,
            _ => Location::Device(self.context().as_hip()),
        };
        self.kind
            .managed
            .lock()
            .status()?
            .prefetch(self.stream.checked()?, .., to)
            .status()
    }

    /// Waits for all work that uses it, since cudarc's users also write through a `&` argument.
    pub fn check_host_access(&self) -> Result {
        self.kind
            .managed
            .lock()
            .status()?
            .write()
            .map(drop)
            .status()
    }

    /// Fails if it is attached to another stream alone.
    pub fn check_device_access(&self, stream: &CudaStream) -> Result {
        self.as_view().region.check_stream(stream)
    }
}

impl<T: ValidAsZeroBits> UnifiedSlice<T> {
    /// Waits for the work that uses it, and lets the host read it.
    pub fn as_slice(&self) -> Result<&[T]> {
        let (bytes, len) = (self.memory.bytes.as_slice(), self.len());
        // SAFETY: these are all the slice's bytes, and values of `T`. While `self` is borrowed only
        // a graph can write them, and then `lend` gives a copy.
        Ok(unsafe { &*lend(bytes, len, Purpose::ReadAfterAll)? })
    }

    /// Waits for the work that uses it, and lets the host change it.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        let (bytes, len) = (self.memory.bytes.as_slice(), self.len());
        // SAFETY: these are all the slice's bytes, and values of `T`. While `self` is borrowed
        // mutably only a graph can use them, and then `lend` gives a copy.
        Ok(unsafe { &mut *lend(bytes, len, writing::<T>())? })
    }
}

macro_rules! host_slices {
    ($($type:ty: $view:expr, $writable:literal;)*) => {$(
        impl<T> HostSlice<T> for $type {
            fn len(&self) -> usize {
                <$type>::len(self)
            }

            unsafe fn stream_synced_slice<'a>(&'a self, stream: &'a CudaStream) -> (&'a [T], SyncOnDrop<'a>) {
                let view: UnifiedView<'a, T> = $view(self);
                // SAFETY: it is host memory, and the caller uses it only in work on `stream`.
                (unsafe { plain(view.region.bytes.as_raw(), view.len()) }, view.view_ptr(stream).1)
            }

            unsafe fn stream_synced_mut_slice<'a>(
                &'a mut self,
                stream: &'a CudaStream,
            ) -> (&'a mut [T], SyncOnDrop<'a>) {
                let view: UnifiedView<'a, T> = $view(&*self);
                // SAFETY: as above, and the caller vouches that it may be written.
                (unsafe { plain_mut(view.region.bytes.as_raw(), view.len()) }, view.region.lend(stream, true).1)
            }

            fn locked(&self) -> Option<(Region<'_>, bool)> {
                Some(($view(self).region, $writable))
            }
        }
    )*};
}

host_slices! {
    UnifiedSlice<T>: Allocation::as_view, true;
    UnifiedViewMut<'_, T>: ViewMut::as_view, true;
    UnifiedView<'_, T>: Clone::clone, false;
}
