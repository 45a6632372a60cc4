//! The handle, and the queue that a routine gets from it.

use std::ffi::c_int;

use hip_sys::hipStream_t;
use rocm_core::Export;
use rocsparse_sys::rocsparse_handle;

use super::{Result, Status};
use crate::engine::handle::{self, Object};
use crate::engine::{self, Access, Stream, Work, capture};
use crate::entry::{create, put};

const VERSION: c_int = 400_200;

#[derive(Clone, Copy, Default)]
struct Handle(Stream);

impl Object for Handle {
    const KIND: &'static str = "rocSPARSE handle";
    const PER_DEVICE: bool = true;
}

/// Where a routine's work goes.
#[derive(Clone, Copy)]
pub(super) struct Queue {
    raw: rocsparse_handle,
    stream: Stream,
}

impl Queue {
    pub(super) fn of(raw: rocsparse_handle) -> Result<Self> {
        let Handle(stream) = handle::get(raw).or(Err(Status::rocsparse_status_invalid_handle))?;
        Ok(Self { raw, stream })
    }

    /// Queues `run`, which also has the use of the memory that is hidden in the handle.
    ///
    /// # Safety
    /// As for [`Work::new`].
    pub(super) unsafe fn run(
        self,
        accesses: impl IntoIterator<Item = Access>,
        run: impl Fn() + 'static,
    ) -> Result {
        let accesses = Vec::from_iter(accesses.into_iter().chain([Access::scratch(self.raw)]));
        // SAFETY: the caller's promise.
        Ok(engine::enqueue(self.stream, unsafe {
            Work::new(accesses, run)
        })?)
    }

    pub(super) fn wait(self) -> Result {
        Ok(engine::synchronize(self.stream)?)
    }

    /// Queues `run`, and waits for its result.
    ///
    /// # Safety
    /// As for [`Work::new`].
    pub(super) unsafe fn ask<R: Send + 'static>(
        self,
        accesses: impl IntoIterator<Item = Access>,
        run: impl Fn() -> R + 'static,
    ) -> Result<R> {
        let (sender, receiver) = std::sync::mpsc::channel();
        // SAFETY: the caller's promise.
        unsafe { self.run(accesses, move || drop(sender.send(run()))) }?;
        self.wait()?;
        receiver
            .try_recv()
            .or(Err(Status::rocsparse_status_internal_error))
    }
}

/// The body of a function that frees an object's device memory, and so waits for its device.
pub(super) fn free<T: Object>(raw: *const impl Sized) -> Result {
    capture::forbid_unless_relaxed()?;
    handle::device(raw).map_or(Ok(()), engine::synchronize_device)?;
    Ok(handle::destroy::<T>(raw)?)
}

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_handle, rocsparse_destroy_handle = |raw| free::<Handle>(raw),
        rocsparse_set_stream, rocsparse_get_version,
    )
}

unsafe fn rocsparse_create_handle(out: *mut rocsparse_handle) -> Result {
    let make = || {
        engine::check_fault()?;
        capture::forbid_unless_relaxed()?;
        Ok(Handle::default())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

fn rocsparse_set_stream(raw: rocsparse_handle, stream: hipStream_t) -> Result {
    Ok(handle::configure(raw, |handle| {
        *handle = Handle(stream.into())
    })?)
}

unsafe fn rocsparse_get_version(raw: rocsparse_handle, out: *mut c_int) -> Result {
    Queue::of(raw)?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, VERSION) }?)
}
