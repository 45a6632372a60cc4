//! Allocating buffers, and handing them to and from C code.

use std::ffi::c_void;

use hip_sys as sys;

use super::storage::Owned;
use crate::order::{Place, Release, Tracker, reaper};
use crate::runtime::{Handle, output};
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

fn release(start: *mut c_void, free: &'static Free) -> Release {
    let start = Handle::new(start);
    // SAFETY: the allocation is ours, `free` matches its allocator, and its work is done.
    Release::Later(Box::new(move || {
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
        let storage = Owned::new(Tracker::new(device, place, release));
        Self {
            storage,
            start: Handle::new(start),
            len,
        }
    }

    /// Allocates `len` uninitialised elements. On success `allocate` has written the address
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
            return Ok(Self::own(
                device,
                place,
                std::ptr::dangling_mut(),
                0,
                Release::Nothing,
            ));
        }
        reaper::make_room()?;
        device.make_current()?;
        let start = with_reclaimed_memory(device, bytes, || {
            // SAFETY: any address is a valid pointer value.
            unsafe { output(|out| allocate(out, bytes)) }
        })?;
        Ok(Self::own(
            device,
            place,
            start.cast(),
            len,
            release(start, free),
        ))
    }
}

/// Tries an allocation again if dropped buffers were waiting to be freed, and explains a failure.
pub(super) fn with_reclaimed_memory<R>(
    device: Device,
    bytes: usize,
    allocate: impl Fn() -> Result<R>,
) -> Result<R> {
    let out_of_memory = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
    let result = match allocate() {
        Err(error) if out_of_memory(&error) && reaper::reclaim() => allocate(),
        result => result,
    };
    result.map_err(|error| {
        let error = error.context(format_args!("allocating {bytes} bytes on {device}"));
        match out_of_memory(&error).then(|| device.memory_info()) {
            Some(Ok(memory)) => error.with_hint(format_args!(
                "{} of the device's {} bytes are free; drop some buffers or work in parts",
                memory.free, memory.total
            )),
            _ => error,
        }
    })
}

impl Stream {
    /// Allocates `len` elements whose bytes are zero.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    #[doc(alias = "hipMalloc")]
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.full(len, T::zeroed())
    }

    /// Allocates `len` copies of `value`.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn full<T: Element>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { self.uninit(len) }?;
        self.fill(&mut buffer, value)?;
        Ok(buffer)
    }

    /// Allocates `len` elements without writing them.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    ///
    /// # Safety
    /// No element is read, by a device or the host, before it has been written.
    pub unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: `out` is writable.
        let allocate = |out, bytes| unsafe { call!(sys::hipMalloc(out, bytes)) };
        let buffer = Buffer::allocate(self.device(), Place::Device, len, allocate, &sys::hipFree)?;
        buffer.tracker().await_birth();
        Ok(buffer)
    }
}

impl<T: Element> PinnedBuffer<T> {
    /// Allocates `len` elements whose bytes are zero. Every device can use them.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    #[doc(alias = "hipHostMalloc")]
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        Self::with_flags(device, len, 0)
    }

    pub(super) fn with_flags(device: &Device, len: usize, flags: u32) -> Result<Self> {
        let flags = flags | sys::hipHostMallocPortable | sys::hipHostMallocMapped;
        // SAFETY: `out` is writable.
        let allocate = |out, bytes| unsafe { call!(sys::hipHostMalloc(out, bytes, flags)) };
        let buffer = Self::allocate(*device, Place::Host, len, allocate, &sys::hipHostFree)?;
        // SAFETY: it is new host memory of `len` elements, and zero bytes are a `T`.
        unsafe { buffer.as_raw().write_bytes(0, len) };
        Ok(buffer)
    }

    /// Allocates a copy of `values`.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = Self::zeros(device, values.len())?;
        // SAFETY: it is new host memory of the same length, which nothing else uses.
        unsafe {
            buffer
                .as_raw()
                .copy_from_nonoverlapping(values.as_ptr(), values.len())
        };
        Ok(buffer)
    }
}

impl<T: Element> Buffer<T> {
    /// Takes over memory from `hipMalloc`, and frees it with `hipFree`.
    ///
    /// # Safety
    /// `start` is the start of an allocation on `device` with `len` initialised, aligned
    /// elements. No work on it is pending, and nobody else uses or frees it from now on.
    pub unsafe fn from_raw(device: &Device, start: *mut T, len: usize) -> Self {
        Self::own(
            *device,
            Place::Device,
            start,
            len,
            release(start.cast(), &sys::hipFree),
        )
    }

    /// Uses device memory that stays someone else's.
    ///
    /// # Safety
    /// `start` points to `len` initialised, aligned elements on `device`, with no work pending.
    /// They stay allocated, and nobody else uses them, until this buffer, its work and any graph
    /// that captured it are gone. [`Self::into_raw`] waits for that.
    pub unsafe fn borrow_raw(device: &Device, start: *mut T, len: usize) -> Self {
        Self::own(*device, Place::Device, start, len, Release::Nothing)
    }

    /// Waits for the work on it, and hands over its address and length. Unless it was borrowed,
    /// the caller frees it with `hipFree`. An empty buffer gives a null pointer.
    ///
    /// # Errors
    /// If a graph owns it too, during capture, or if the work failed. The buffer comes back
    /// with the error.
    pub fn into_raw(mut self) -> Result<(*mut T, usize), (Self, Error)> {
        match self.storage.0.disown() {
            Ok(Release::Nothing) if self.is_empty() => Ok((std::ptr::null_mut(), 0)),
            Ok(_) => Ok((self.as_raw(), self.len)),
            Err(error) => Err((self, error)),
        }
    }
}
