//! Host memory that copies can use.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::sync::Arc;

use hip::interop::Purpose;
use hip::{PinnedBuffer, Slice};

use super::element::ElementType;
use super::pointer::Region;
use super::slice::byte_len;
use super::{CudaContext, CudaStream, DeviceRepr, SyncOnDrop, ValidAsZeroBits};
use crate::driver::result::{self, Result};
use crate::driver::sys;
use crate::status::WithStatus;

/// Elements on the host that a copy can read or write.
pub trait HostSlice<T> {
    /// The number of elements.
    fn len(&self) -> usize;

    /// Whether it has no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes `stream` wait for earlier writes, and gives the elements.
    ///
    /// # Safety
    /// They are used only by work on `stream`, which is queued before the guard is dropped.
    unsafe fn stream_synced_slice<'a>(
        &'a self,
        stream: &'a CudaStream,
    ) -> (&'a [T], SyncOnDrop<'a>);

    /// Makes `stream` wait for earlier reads and writes, and gives the elements.
    ///
    /// # Safety
    /// As for [`Self::stream_synced_slice`], and `self` is not a shared view.
    unsafe fn stream_synced_mut_slice<'a>(
        &'a mut self,
        stream: &'a CudaStream,
    ) -> (&'a mut [T], SyncOnDrop<'a>);

    /// The pinned or unified memory, if that is what this is, and whether `&mut self` may write it.
    /// A copy of such memory is asynchronous.
    #[doc(hidden)]
    fn locked(&self) -> Option<(Region<'_>, bool)> {
        None
    }
}

macro_rules! pageable {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<T, $($generics)*> HostSlice<T> for $type {
            fn len(&self) -> usize {
                <[T]>::len(self)
            }

            unsafe fn stream_synced_slice<'a>(&'a self, _: &'a CudaStream) -> (&'a [T], SyncOnDrop<'a>) {
                (self, SyncOnDrop::Sync(None))
            }

            unsafe fn stream_synced_mut_slice<'a>(&'a mut self, _: &'a CudaStream) -> (&'a mut [T], SyncOnDrop<'a>) {
                (self, SyncOnDrop::Sync(None))
            }
        }
    )*};
}

pageable!([] [T], [] Vec<T>, [const N: usize] [T; N]);

/// `start` as a pointer to `len` elements. One to no bytes need not be aligned.
fn elements<T>(start: *mut u8, len: usize) -> *mut [T] {
    let empty = len == 0 || size_of::<T>() == 0;
    std::ptr::slice_from_raw_parts_mut(
        if empty {
            std::ptr::dangling_mut()
        } else {
            start.cast()
        },
        len,
    )
}

/// # Safety
/// `start` points to `len` values of `T` that nothing writes during `'a`.
pub(super) unsafe fn plain<'a, T>(start: *const u8, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { &*elements(start.cast_mut(), len) }
}

/// # Safety
/// `start` points to `len` values of `T` that nothing else uses during `'a`.
pub(super) unsafe fn plain_mut<'a, T>(start: *mut u8, len: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { &mut *elements(start, len) }
}

/// Waits for the work on `bytes`, and gives its elements, or a copy if a graph could race them.
///
/// # Safety
/// `bytes` is all of a pinned or unified slice of `len` elements. It came from a mutable borrow
/// if `purpose` is to write.
pub(super) unsafe fn lend<T>(
    bytes: Slice<'_, u8>,
    len: usize,
    purpose: Purpose,
) -> Result<*mut [T]> {
    let layout = Layout::array::<T>(len).expect("the elements are allocated");
    // SAFETY: the caller's promise.
    let start = unsafe { hip::interop::lend(bytes, layout, purpose) }.status()?;
    Ok(elements(start, len))
}

/// The purpose of a `&mut [T]`.
pub(super) fn writing<T>() -> Purpose {
    let any_bits = ElementType::of::<T>().survives_races();
    Purpose::Write { any_bits }
}

/// Elements in page-locked host memory, which a copy uses without blocking the caller.
///
/// A graph can be launched while a reference to the elements lives. So once a graph uses them,
/// and until it is dropped, references are to copies:
///
/// - If the graph writes them, [`Self::as_slice`] gives a snapshot. Each that differs from the
///   last is kept until the slice is next written, or [`Self::as_mut_ptr`] is called. With 1 GiB
///   of them, and at least eight, one more is an error.
/// - What [`Self::as_mut_slice`] gives is copied back at the next launch or other use. A write to
///   it after that launch is lost, and makes the slice's next use an error. If the elements are
///   not numbers or `bool`s, call `as_slice` before the launch, which is refused otherwise.
#[derive(Debug)]
pub struct PinnedHostSlice<T> {
    pub(super) bytes: PinnedBuffer<u8>,
    len: usize,
    stream: Arc<CudaStream>,
    marker: PhantomData<fn() -> T>,
}

impl CudaContext {
    /// Allocates write-combined memory, which is slow for the host to read.
    ///
    /// # Safety
    /// As for [`Self::alloc_pinned_with_flags`].
    pub unsafe fn alloc_pinned<T: DeviceRepr>(
        self: &Arc<Self>,
        len: usize,
    ) -> Result<PinnedHostSlice<T>> {
        // SAFETY: the caller's promise.
        unsafe { self.alloc_pinned_with_flags(len, sys::CU_MEMHOSTALLOC_WRITECOMBINED) }
    }

    /// Allocates `len` elements whose bytes are zero, with `CU_MEMHOSTALLOC_` flags.
    ///
    /// # Panics
    /// If the size overflows, as in cudarc.
    ///
    /// # Safety
    /// Unless zero bytes are a `T`, no element is read before it has been written.
    pub unsafe fn alloc_pinned_with_flags<T: DeviceRepr>(
        self: &Arc<Self>,
        len: usize,
        flags: u32,
    ) -> Result<PinnedHostSlice<T>> {
        assert!(
            len.checked_mul(size_of::<T>()).is_some(),
            "Pinned host allocation size overflow"
        );
        result::host_flags(flags).status()?;
        let (device, bytes) = (self.as_hip(), byte_len::<T>(len).status()?);
        let bytes = if flags & sys::CU_MEMHOSTALLOC_WRITECOMBINED == 0 || bytes == 0 {
            PinnedBuffer::zeros(&device, bytes).status()?
        } else {
            device.make_current().status()?;
            // SAFETY: on success the output is a new, mapped and portable allocation of `bytes`.
            unsafe {
                let start = result::malloc_host(bytes, flags)?.cast::<u8>();
                start.write_bytes(0, bytes);
                PinnedBuffer::from_raw(&device, start, bytes)
            }
        };
        Ok(PinnedHostSlice::new(bytes, len, self))
    }
}

impl<T> PinnedHostSlice<T> {
    /// `bytes` holds `len` elements.
    pub(super) fn new(bytes: PinnedBuffer<u8>, len: usize, context: &Arc<CudaContext>) -> Self {
        Self {
            bytes,
            len,
            stream: context.default_stream(),
            marker: PhantomData,
        }
    }

    fn region(&self) -> Region<'_> {
        Region::new::<T>(self.bytes.as_slice(), &self.stream)
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its size in bytes.
    pub fn num_bytes(&self) -> usize {
        self.bytes.len()
    }
}

impl<T: ValidAsZeroBits> PinnedHostSlice<T> {
    /// Waits for the work that writes it, and lets the host read it.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: these are all the slice's bytes, and values of `T`. While `self` is borrowed only
        // a graph can write them, and then `lend` gives a copy.
        Ok(unsafe { &*lend(self.bytes.as_slice(), self.len, Purpose::Read)? })
    }

    /// Waits for the work that uses it, and lets the host change it.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        // SAFETY: these are all the slice's bytes, and values of `T`. While `self` is borrowed
        // mutably only a graph can use them, and then `lend` gives a copy.
        Ok(unsafe { &mut *lend(self.bytes.as_slice(), self.len, writing::<T>())? })
    }

    /// Waits for the work that writes it, and gives the address of the pinned memory itself.
    pub fn as_ptr(&self) -> Result<*const T> {
        // SAFETY: these are all the slice's bytes.
        Ok(unsafe { lend::<T>(self.bytes.as_slice(), self.len, Purpose::Address) }?.cast())
    }

    /// Waits for the work that uses it, and gives the address of the pinned memory itself.
    pub fn as_mut_ptr(&mut self) -> Result<*mut T> {
        // SAFETY: these are all the slice's bytes, and the borrow is mutable.
        Ok(unsafe { lend::<T>(self.bytes.as_slice(), self.len, Purpose::AddressMut) }?.cast())
    }
}

impl<T> HostSlice<T> for PinnedHostSlice<T> {
    fn len(&self) -> usize {
        self.len
    }

    unsafe fn stream_synced_slice<'a>(
        &'a self,
        stream: &'a CudaStream,
    ) -> (&'a [T], SyncOnDrop<'a>) {
        // SAFETY: the caller uses it only in work on `stream`.
        (
            unsafe { plain(self.bytes.as_raw(), self.len) },
            self.region().lend(stream, false).1,
        )
    }

    unsafe fn stream_synced_mut_slice<'a>(
        &'a mut self,
        stream: &'a CudaStream,
    ) -> (&'a mut [T], SyncOnDrop<'a>) {
        // SAFETY: as above.
        (
            unsafe { plain_mut(self.bytes.as_raw(), self.len) },
            self.region().lend(stream, true).1,
        )
    }

    fn locked(&self) -> Option<(Region<'_>, bool)> {
        Some((self.region(), true))
    }
}
