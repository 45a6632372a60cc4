//! Handing buffers to and from C code.

use hip_sys as sys;

use super::allocate::release;
use crate::work::{Place, Release};
use crate::{Buffer, Device, Element, Error, PinnedBuffer, Result, Span, storage::Owned};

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

    /// Exports its memory as a Linux dma-buf, for network cards and other devices. The allocator
    /// then frees that memory after a drop, instead of reusing it.
    ///
    /// # Errors
    /// If the driver cannot export it.
    ///
    /// # Safety
    /// Whoever gets the descriptor uses the memory only while this crate does not.
    #[cfg(unix)]
    #[doc(alias = "hipMemGetHandleForAddressRange")]
    pub unsafe fn export_dma_buf(&self) -> Result<std::os::fd::OwnedFd> {
        use std::os::fd::{FromRawFd, OwnedFd, RawFd};
        self.device().make_current()?;
        self.tracker().note_exported();
        let kind = sys::hipMemRangeHandleType::hipMemRangeHandleTypeDmaBufFd;
        let (start, bytes) = (self.as_raw().cast(), self.len * size_of::<T>());
        let mut descriptor: RawFd = -1;
        let out = (&raw mut descriptor).cast();
        // SAFETY: the range is this buffer, and a handle of this kind is an `int`.
        unsafe {
            crate::call!(sys::hipMemGetHandleForAddressRange(
                out, start, bytes, kind, 0
            ))
        }?;
        if descriptor < 0 {
            return Err(Error::new(
                crate::ErrorKind::Unsupported,
                "the driver exported no dma-buf",
            ));
        }
        // SAFETY: the descriptor is new, and ours.
        Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }
}

impl<T: Element> PinnedBuffer<T> {
    /// Takes over memory from `hipHostMalloc`, and frees it with `hipHostFree`.
    ///
    /// # Safety
    /// As for [`Buffer::from_raw`]; the allocation is mapped and portable.
    pub unsafe fn from_raw(device: &Device, start: *mut T, len: usize) -> Self {
        Self::own(
            *device,
            Place::Host,
            start,
            len,
            release(start.cast(), &sys::hipHostFree),
        )
    }
}

impl<T: Element, M> Span<T, Owned<M>> {
    /// Waits for the work on it, and hands over its address and length. Unless it was borrowed,
    /// the caller frees it with `hipFree`, or `hipHostFree` if it is pinned. An empty buffer
    /// that this crate made gives a null pointer.
    ///
    /// # Errors
    /// If a graph, a pool or a vector owns the memory too, during capture, or if the work
    /// failed. The buffer comes back with the error.
    pub fn into_raw(mut self) -> Result<(*mut T, usize), (Self, Error)> {
        match self.storage.0.disown() {
            Ok(Release::Nothing) if self.is_empty() => Ok((std::ptr::null_mut(), 0)),
            Ok(_) => Ok((self.as_raw(), self.len)),
            Err(error) => Err((self, error)),
        }
    }
}
