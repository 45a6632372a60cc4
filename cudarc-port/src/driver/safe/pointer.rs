//! Getting at the memory of a slice, whoever made it.

use std::sync::Arc;

use hip::Slice;
use hip::interop::{Submission, assume_unique};

use super::address::Memory;
use super::element::ElementType;
use super::{CudaEvent, CudaStream};
use crate::driver::result::{self, DriverError, Result};
use crate::driver::sys::{CUdeviceptr, CUresult};
use crate::status::Status;
use crate::status::invalid;

/// Borrowed memory that the `hip` crate tracks. No other crate can name it.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(super) bytes: Slice<'a, u8>,
    pub(super) stream: &'a Arc<CudaStream>,
    /// Whether no other stream may use it.
    pub(super) attached: bool,
    pub(super) element: fn() -> ElementType,
    /// The slice that it is part of, if there is one.
    pub(super) owner: Option<&'a Memory>,
}

impl<'a> Region<'a> {
    /// Elements of `T` that belong to no slice, and that any stream may use.
    pub(super) fn new<T>(bytes: Slice<'a, u8>, stream: &'a Arc<CudaStream>) -> Self {
        Self {
            bytes,
            stream,
            attached: false,
            element: ElementType::of::<T>,
            owner: None,
        }
    }

    /// Where it starts. An allocation of no bytes is null, which kernels test for.
    pub(super) fn address(&self) -> CUdeviceptr {
        let start = self.bytes.as_raw();
        if self.bytes.is_empty() && start.addr() <= 256 {
            0
        } else {
            result::address(start)
        }
    }

    pub(super) fn check_stream(&self, stream: &CudaStream) -> Result {
        if !self.attached || **self.stream == *stream {
            return Ok(());
        }
        let cause = invalid("this unified memory is attached to another stream");
        Err(DriverError::new(CUresult::CUDA_ERROR_NOT_PERMITTED, cause))
    }

    /// As [`Self::check_stream`], but the context keeps the error too, as in cudarc.
    pub(super) fn check_stream_and_record(&self, stream: &CudaStream) -> Result {
        let checked = self.check_stream(stream);
        stream.context().record_err(checked);
        checked
    }

    /// Declares the region to `work`. If `writes` is set, the region came from a mutable borrow.
    pub(super) fn declare(&self, work: &mut Submission<'a>, writes: bool) -> hip::Result<()> {
        match writes {
            // SAFETY: the mutable borrow lasts for as long as this region.
            true => work.write(unsafe { assume_unique(self.bytes) }).map(drop),
            false => work.read(self.bytes).map(drop),
        }
    }

    /// Readies it for raw work on `stream`.
    pub(super) fn lend(
        self,
        stream: &'a CudaStream,
        writes: bool,
    ) -> (CUdeviceptr, SyncOnDrop<'a>) {
        let loan = Loan {
            region: self,
            stream,
            writes,
        };
        stream.context().record_err(self.check_stream(stream));
        loan.declare();
        if let Some(owner) = self.owner {
            owner.list();
        }
        (self.address(), SyncOnDrop::Loan(loan))
    }
}

/// Memory that is lent for raw work. It is declared before that work, so that the stream waits for
/// earlier uses, and again after it, so that other streams wait for the work.
#[derive(Debug)]
pub struct Loan<'a> {
    pub(super) region: Region<'a>,
    stream: &'a CudaStream,
    pub(super) writes: bool,
}

impl Loan<'_> {
    fn declare(&self) {
        let work = self.stream.as_hip().submit();
        let declared = work.and_then(|mut work| self.region.declare(&mut work, self.writes));
        self.stream
            .context()
            .record_err(declared.map_err(DriverError::of));
    }
}

/// Ends a use of a raw pointer. Keep it until the work has been queued.
#[derive(Debug)]
#[must_use]
pub enum SyncOnDrop<'a> {
    /// Records the event on the stream.
    Record(Option<(&'a CudaEvent, &'a CudaStream)>),
    /// Waits for the stream.
    Sync(Option<&'a CudaStream>),
    #[doc(hidden)]
    Loan(Loan<'a>),
}

impl<'a> SyncOnDrop<'a> {
    /// One that records `event`, if there is one.
    pub fn record_event(event: &'a Option<CudaEvent>, stream: &'a CudaStream) -> Self {
        Self::Record(event.as_ref().zip(Some(stream)))
    }

    /// One that waits for `stream`.
    pub fn sync_stream(stream: &'a CudaStream) -> Self {
        Self::Sync(Some(stream))
    }
}

impl Drop for SyncOnDrop<'_> {
    fn drop(&mut self) {
        match self {
            Self::Record(Some((event, stream))) => {
                stream.context().record_err(event.record(stream))
            }
            Self::Sync(Some(stream)) => stream.context().record_err(stream.synchronize()),
            Self::Loan(loan) => loan.declare(),
            Self::Record(None) | Self::Sync(None) => {}
        }
    }
}

/// Elements that a device can use.
pub trait DeviceSlice<T> {
    /// The number of elements.
    fn len(&self) -> usize;

    /// The stream that it was made on.
    fn stream(&self) -> &Arc<CudaStream>;

    /// Its size in bytes.
    fn num_bytes(&self) -> usize {
        self.len().saturating_mul(size_of::<T>())
    }

    /// Whether it has no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Elements that work can read.
///
/// An implementation of your own is checked at each use. It should return the guard of the slice
/// that it forwards to. With any other guard, its address has to be in a living
/// [`CudaSlice`](super::CudaSlice) of numbers or `bool`s whose address has been asked for, or in
/// memory from [`result::malloc_sync`]. Its type has to be the slice's, a number, an array of
/// built-in numbers, or `bool`, whose bytes are then checked on the host.
pub trait DevicePtr<T>: DeviceSlice<T> {
    /// Makes `stream` wait for earlier writes, and gives the address.
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>);

    #[doc(hidden)]
    fn tracked(&self) -> Option<Region<'_>> {
        None
    }
}

/// Elements that work can write.
///
/// An implementation of your own is checked as a [`DevicePtr`] is, except that its type has to be
/// the slice's unless that holds numbers.
pub trait DevicePtrMut<T>: DeviceSlice<T> {
    /// Makes `stream` wait for earlier reads and writes, and gives the address.
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>);

    #[doc(hidden)]
    fn tracked_mut(&mut self) -> Option<Region<'_>> {
        None
    }
}
