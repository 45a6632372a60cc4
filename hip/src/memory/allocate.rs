//! Allocating device memory.

use std::ffi::c_void;
use std::sync::Arc;

use hip_sys as sys;

use super::storage::Owned;
use crate::allocator::{Block, Cache, Kind, with_reclaimed_memory};
use crate::queue::{Uses, deferred};
use crate::runtime::{Handle, output};
use crate::work::{Place, Release, Tracker, recording};
use crate::{Buffer, Device, Element, Error, ErrorKind, PinnedBuffer, Result, Span, Stream, call};

/// The size of `len` elements.
pub(crate) fn byte_len<T>(len: usize) -> Result<usize> {
    const {
        assert!(
            size_of::<T>() > 0,
            "device memory cannot hold zero-sized elements"
        )
    };
    const {
        assert!(
            align_of::<T>() <= 256,
            "device memory is aligned to 256 bytes"
        )
    };
    let bytes = len
        .checked_mul(size_of::<T>())
        .filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or_else(|| {
        let message = format_args!(
            "the size of {len} elements of {} bytes overflows",
            size_of::<T>()
        );
        Error::new(ErrorKind::Overflow, message)
    })
}

/// The C function that frees an allocation.
pub(super) type Free = rocm_core::Function<unsafe extern "C" fn(*mut c_void) -> sys::hipError_t>;

pub(super) fn release(start: *mut c_void, free: &'static Free) -> Release {
    let start = Handle::new(start);
    Release::Later(Box::new(move || {
        // SAFETY: the allocation is ours, `free` matches its allocator, and its work is done.
        drop(unsafe { call!((free)(start.get())) })
    }))
}

impl<T: Element, M> Span<T, Owned<M>> {
    pub(super) fn own(
        device: Device,
        place: Place,
        start: *mut T,
        len: usize,
        release: Release,
    ) -> Self {
        Self::tracked(Tracker::new(device, place, release), start, len)
    }

    fn tracked(tracker: Arc<Tracker>, start: *mut T, len: usize) -> Self {
        Self {
            storage: Owned::new(tracker),
            start: Handle::new(start),
            len,
        }
    }

    /// The first `len` elements of `block`, which goes to `give_back` after its last owner,
    /// with whether it may be reused.
    pub(crate) fn in_block<O: Send + 'static>(
        mut block: Block<O>,
        place: Place,
        len: usize,
        give_back: impl FnOnce(Block<O>, bool) + Send + 'static,
    ) -> Self {
        let (device, start) = (block.home.queue.device, block.start.get().cast());
        let uses = std::mem::take(&mut block.uses);
        let release = Release::Reuse(Box::new(move |uses, reuse| {
            give_back(Block { uses, ..block }, reuse)
        }));
        let capture = recording().map(|recording| recording.id);
        Self::tracked(
            Tracker::inheriting(device, place, release, uses, capture),
            start,
            len,
        )
    }

    fn empty(device: Device, place: Place) -> Self {
        Self::own(device, place, std::ptr::dangling_mut(), 0, Release::Nothing)
    }

    /// Takes `len` uninitialised elements from the allocator's cache of `kind`.
    fn cached(stream: &Stream, kind: Kind, place: Place, len: usize) -> Result<Self> {
        let (device, bytes) = (stream.device(), byte_len::<T>(len)?);
        if bytes == 0 {
            return Ok(Self::empty(device, place));
        }
        let cache = Cache::of(device, kind)?;
        let block = cache.allocate(stream.timeline(), bytes)?;
        Ok(Self::in_block(
            block,
            place,
            len,
            |block, reuse| match reuse {
                true => cache.put(block),
                false => cache.free(vec![block]),
            },
        ))
    }

    /// Allocates `len` uninitialised elements that are not cached. On success `allocate` has written the address
    /// of that many bytes, which `free` frees.
    pub(super) fn allocate(
        device: Device,
        place: Place,
        len: usize,
        allocate: impl Fn(*mut *mut c_void, usize) -> Result<()>,
        free: &'static Free,
    ) -> Result<Self> {
        let bytes = byte_len::<T>(len)?;
        if bytes == 0 {
            return Ok(Self::empty(device, place));
        }
        deferred::limit_queue()?;
        device.make_current()?;
        let start = with_reclaimed_memory(device, bytes, || {
            // SAFETY: any address is a valid pointer value.
            unsafe { output(|out| allocate(out, bytes)) }
        })?;
        let capture = recording()
            .filter(|_| place == Place::Device)
            .map(|it| it.id);
        let tracker = Tracker::inheriting(
            device,
            place,
            release(start, free),
            Uses::default(),
            capture,
        );
        Ok(Self::tracked(tracker, start.cast(), len))
    }
}

impl Stream {
    /// Allocates `len` elements without writing them.
    ///
    /// The memory may come from a dropped buffer whose work is still queued on this stream. Work
    /// that these crates queue, on any stream, follows that work. C code that takes the address
    /// from `as_raw` follows it only on this stream.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    ///
    /// # Safety
    /// No element is read, by a device or the host, before it has been written. A buffer that is
    /// made during a capture is unwritten again at the start of each replay.
    pub unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let allocate = || Buffer::cached(self, Kind::Device, Place::Device, len);
        let Some(recording) = recording().filter(|_| len > 0) else {
            return allocate();
        };
        let bytes = byte_len::<T>(len)?;
        if let Some((tracker, start)) = recording.reuse(self.timeline(), bytes) {
            return Ok(Buffer::tracked(tracker, start.cast(), len));
        }
        let buffer = allocate()?;
        recording.note_allocation(buffer.tracker(), buffer.as_raw().cast(), bytes);
        Ok(buffer)
    }

    /// As [`Self::uninit`], for physically contiguous memory.
    pub(crate) unsafe fn uninit_contiguous<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let flags = sys::hipDeviceMallocContiguous;
        // SAFETY: `out` is writable.
        let allocate = |out, bytes| unsafe { call!(sys::hipExtMallocWithFlags(out, bytes, flags)) };
        Buffer::allocate(self.device(), Place::Device, len, allocate, &sys::hipFree)
    }
}

/// Pinned memory of `len` elements from the allocator's cache, for `stream` to copy through or to
/// leave a result in.
///
/// # Errors
/// If the size overflows or memory runs out.
///
/// # Safety
/// No element is read, by a device or the host, before it has been written.
pub unsafe fn staging_buffer<T: Element>(stream: &Stream, len: usize) -> Result<PinnedBuffer<T>> {
    PinnedBuffer::cached(stream, Kind::Pinned, Place::Host, len)
}
