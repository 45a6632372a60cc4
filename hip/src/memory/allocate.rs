//! Allocating device memory.

use std::ffi::c_void;

use hip_sys as sys;

use super::storage::Owned;
use crate::order::{Place, Release, Tracker, reaper};
use crate::runtime::{Handle, output};
use crate::{Buffer, Device, Element, Error, ErrorKind, Result, Span, Stream, call};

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

/// Makes `calls`, in which a library allocates device memory. If they fail for want of it while
/// dropped buffers hold some, that is given back and they are made again.
///
/// # Errors
/// Those of `calls`.
pub fn allocating<R>(mut calls: impl FnMut() -> Result<R>) -> Result<R> {
    let reclaim = || Device::all().is_ok_and(|all| all.into_iter().any(super::pool::reclaim));
    match calls() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory && reclaim() => calls(),
        result => result,
    }
}

/// Tries an allocation again if the memory of dropped buffers can be had, and explains a failure.
pub(super) fn with_reclaimed_memory<R>(
    device: Device,
    bytes: usize,
    allocate: impl Fn() -> Result<R>,
) -> Result<R> {
    let out_of_memory = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
    let result = match allocate() {
        Err(error) if out_of_memory(&error) && super::pool::reclaim(device) => allocate(),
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
        self.allocate(len, |out, bytes| unsafe {
            call!(sys::hipMalloc(out, bytes))
        })
    }

    /// As [`Self::zeros`], for physically contiguous memory, which some network cards need.
    ///
    /// # Errors
    /// Also if the driver cannot do that.
    #[doc(alias = "hipExtMallocWithFlags", alias = "hipDeviceMallocContiguous")]
    pub fn zeros_contiguous<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let flags = sys::hipDeviceMallocContiguous;
        // SAFETY: `out` is writable.
        let allocate = |out, bytes| unsafe { call!(sys::hipExtMallocWithFlags(out, bytes, flags)) };
        let mut buffer = self.allocate(len, allocate)?;
        self.fill(&mut buffer, T::zeroed()).map(|()| buffer)
    }

    fn allocate<T: Element>(
        &self,
        len: usize,
        allocate: impl Fn(*mut *mut c_void, usize) -> Result<()>,
    ) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(self.device(), Place::Device, len, allocate, &sys::hipFree)?;
        buffer.tracker().await_birth();
        Ok(buffer)
    }
}
