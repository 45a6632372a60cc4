//! Owned device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use hip::{Buffer, Error, ErrorKind};

use super::address::{Memory, is_listed, reclaim};
use super::pointer::Region;
use super::{CudaContext, CudaStream, DeviceRepr, ValidAsZeroBits, View};
use crate::driver::result::{self, DriverError, Result};
use crate::driver::sys::CUdeviceptr;
use crate::status::WithStatus;
use crate::status::unsupported;

/// Elements in a device's memory. A drop frees them after the work that uses them.
pub type CudaSlice<T> = Allocation<T, Global>;

/// The kind of a [`CudaSlice`].
#[derive(Debug)]
pub struct Global(());

/// A [`CudaSlice`] or a [`UnifiedSlice`](super::UnifiedSlice). It panics as a [`View`] does.
#[derive(Debug)]
pub struct Allocation<T, K> {
    pub(super) memory: Memory,
    len: usize,
    pub(super) stream: Arc<CudaStream>,
    /// Whether no other stream may use it.
    pub(super) attached: bool,
    pub(super) kind: K,
    marker: PhantomData<fn() -> T>,
}

/// The size of `len` elements.
pub(super) fn byte_len<T>(len: usize) -> hip::Result<usize> {
    if align_of::<T>() > 256 {
        return Err(unsupported(
            "device memory is aligned to 256 bytes, and no more",
        ));
    }
    let bytes = len.checked_mul(size_of::<T>());
    bytes
        .filter(|&bytes| bytes <= isize::MAX as usize)
        .ok_or_else(|| {
            let message = format_args!(
                "the size of {len} elements of {} bytes overflows",
                size_of::<T>()
            );
            Error::new(ErrorKind::Overflow, message)
        })
}

impl<T, K> Allocation<T, K> {
    /// `bytes` holds at least `len` elements.
    pub(super) fn new(bytes: Buffer<u8>, len: usize, stream: &Arc<CudaStream>, kind: K) -> Self {
        let stream = Arc::clone(stream);
        Self {
            memory: Memory::new::<T>(bytes),
            len,
            stream,
            attached: false,
            kind,
            marker: PhantomData,
        }
    }

    /// Borrows all of it.
    pub fn as_view(&self) -> View<'_, T, K> {
        let bytes = self
            .memory
            .bytes
            .slice(..self.num_bytes())
            .expect("the elements fit their allocation");
        let region = Region {
            attached: self.attached,
            owner: Some(&self.memory),
            ..Region::new::<T>(bytes, &self.stream)
        };
        View::new(region, self.len)
    }

    /// Its size in bytes.
    pub fn num_bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// The number of its device.
    pub fn ordinal(&self) -> usize {
        self.context().ordinal()
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// The stream that it was made on, or attached to.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> CudaSlice<T> {
    pub(super) fn global(bytes: Buffer<u8>, len: usize, stream: &Arc<CudaStream>) -> Self {
        Self::new(bytes, len, stream, Global(()))
    }

    /// Makes its stream wait for the work on it, and gives up the address. Free that with
    /// [`result::free_sync`], or take it back with [`CudaStream::upgrade_device_ptr`].
    pub fn leak(mut self) -> CUdeviceptr {
        let stream = Arc::clone(&self.stream);
        let address = self.as_view_mut().view_ptr_mut(&stream).0;
        if address != 0 {
            self.memory.leak();
        }
        address
    }
}

impl<T: DeviceRepr> CudaSlice<T> {
    /// Allocates a copy on its stream.
    pub fn try_clone(&self) -> Result<Self> {
        self.stream.clone_dtod(self)
    }
}

/// It panics where [`try_clone`](CudaSlice::try_clone) fails.
impl<T: DeviceRepr> Clone for CudaSlice<T> {
    fn clone(&self) -> Self {
        self.try_clone().expect("cannot copy a slice")
    }
}

impl<T: DeviceRepr> TryFrom<CudaSlice<T>> for Vec<T> {
    type Error = DriverError;

    fn try_from(slice: CudaSlice<T>) -> Result<Self> {
        slice.stream.clone_dtoh(&slice)
    }
}

impl CudaStream {
    /// A slice of no elements, which a kernel gets as a null pointer.
    pub fn null<T>(self: &Arc<Self>) -> Result<CudaSlice<T>> {
        Ok(CudaSlice::global(self.as_hip().zeros(0).status()?, 0, self))
    }

    /// Allocates `len` elements without writing them.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub unsafe fn alloc<T: DeviceRepr>(self: &Arc<Self>, len: usize) -> Result<CudaSlice<T>> {
        let (stream, bytes) = (self.checked()?, byte_len::<T>(len).status()?);
        // SAFETY: the caller's promise.
        let bytes = unsafe {
            match &self.context().shared.pool {
                Some(pool) => pool.uninit(stream, bytes),
                None => stream.uninit(bytes),
            }
        };
        Ok(CudaSlice::global(bytes.status()?, len, self))
    }

    /// Allocates `len` elements whose bytes are zero.
    pub fn alloc_zeros<T: DeviceRepr + ValidAsZeroBits>(
        self: &Arc<Self>,
        len: usize,
    ) -> Result<CudaSlice<T>> {
        // SAFETY: the next call writes every element.
        let mut slice = unsafe { self.alloc(len) }?;
        self.memset_zeros(&mut slice).map(|()| slice)
    }

    /// Takes over memory from [`CudaSlice::leak`] or `hipMalloc`.
    ///
    /// # Safety
    /// `address` starts an allocation on this device with `len` values of `T`. Nobody else uses
    /// or frees it from now on, and any work still pending on it is on this stream.
    pub unsafe fn upgrade_device_ptr<T>(
        self: &Arc<Self>,
        address: CUdeviceptr,
        len: usize,
    ) -> CudaSlice<T> {
        let (device, bytes) = (self.context().as_hip(), len * size_of::<T>());
        let (start, is_ours) = (result::pointer(address), is_listed(address));
        // SAFETY: the caller's promise.
        let bytes = unsafe {
            match reclaim(address) {
                Some(whole) if whole.len() >= bytes => whole,
                // It came from `hipMalloc`, and was shorter than its allocation.
                Some(part) => {
                    part.into_raw().map_err(std::mem::forget).ok();
                    Buffer::from_raw(&device, start, bytes)
                }
                None if address == 0 => Buffer::borrow_raw(&device, std::ptr::dangling_mut(), 0),
                None => Buffer::from_raw(&device, start, bytes),
            }
        };
        let mut slice = CudaSlice::global(bytes, len, self);
        if !is_ours {
            slice.memory.never_list();
        }
        drop(slice.as_view_mut().view_ptr_mut(self));
        slice
    }
}
