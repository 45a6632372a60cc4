//! Host memory that is locked in place.

use std::mem::ManuallyDrop;

use hip_sys as sys;

use super::storage::Owned;
use crate::queue::deferred;
use crate::runtime::{Handle, output};
use crate::work::{Place, Release, Tracker};
use crate::{Device, Element, Error, PinnedBuffer, Result, call};

impl<T: Element> PinnedBuffer<T> {
    /// Allocates `len` elements whose bytes are zero. Every device can use them.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    #[doc(alias = "hipHostMalloc")]
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        Self::zeros_with(device, len, 0)
    }

    /// As [`Self::zeros`], for memory that devices do not cache.
    ///
    /// # Errors
    /// Also if the device cannot do that.
    #[doc(alias = "hipHostMallocUncached")]
    pub fn zeros_uncached(device: &Device, len: usize) -> Result<Self> {
        Self::zeros_with(device, len, sys::hipHostMallocUncached)
    }

    fn zeros_with(device: &Device, len: usize, flags: u32) -> Result<Self> {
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
        Ok(Self::zeros(device, values.len())?.initialised(values))
    }

    /// Takes over a vector and locks it where it is, with no copy. `device`'s work can use it,
    /// and so can any copy.
    ///
    /// # Errors
    /// If it cannot be locked. The vector comes back with the error.
    #[doc(alias = "hipHostRegister")]
    pub fn register(device: &Device, values: Vec<T>) -> Result<Self, (Vec<T>, Error)> {
        Self::register_with(device, values, 0)
    }

    /// As [`Self::register`], for memory that the device does not cache.
    ///
    /// # Errors
    /// Also if the device cannot do that.
    #[doc(alias = "hipExtHostRegisterUncached")]
    pub fn register_uncached(device: &Device, values: Vec<T>) -> Result<Self, (Vec<T>, Error)> {
        Self::register_with(device, values, sys::hipExtHostRegisterUncached)
    }

    fn register_with(
        device: &Device,
        mut values: Vec<T>,
        flags: u32,
    ) -> Result<Self, (Vec<T>, Error)> {
        let (len, host) = (values.len(), Handle::new(values.as_mut_ptr()));
        if len == 0 {
            return Self::zeros(device, 0).map_err(|error| (values, error));
        }
        // SAFETY: the vector's memory was registered below, and no work uses it.
        let unregister = move || unsafe { call!(sys::hipHostUnregister(host.get().cast())) };
        let register = || {
            let bytes = super::byte_len::<T>(len)?;
            deferred::limit_queue()?;
            device.make_current()?;
            let flags = flags | sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
            // SAFETY: the vector owns these bytes, and lives until they are unregistered.
            unsafe { call!(sys::hipHostRegister(host.get().cast(), bytes, flags)) }
        };
        if let Err(error) = register() {
            return Err((
                values,
                error.context(format_args!("registering {len} elements")),
            ));
        }
        let own = |values| {
            let values = ManuallyDrop::new(values);
            Box::new(move || {
                if unregister().is_ok() {
                    drop::<Vec<T>>(ManuallyDrop::into_inner(values));
                }
            })
        };
        // SAFETY: the memory is registered, and on success the call has written its output.
        match unsafe {
            output(|out| call!(sys::hipHostGetDevicePointer(out, host.get().cast(), 0)))
        } {
            Ok(start) => {
                let place = Place::Registered {
                    host: Handle::new(host.get().cast()),
                };
                let storage = Owned::new(Tracker::new(*device, place, Release::Later(own(values))));
                Ok(Self {
                    storage,
                    start: Handle::new(start.cast()),
                    len,
                })
            }
            Err(error) => {
                let copy = values.clone();
                deferred::free(*device, Vec::new(), own(values));
                Err((copy, error))
            }
        }
    }
}
