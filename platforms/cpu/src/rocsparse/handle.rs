//! The handle, and objects that need nothing but creating and destroying.

use std::ffi::c_int;

use hip_sys::hipStream_t;
use rocm_core::{Export, exports};
use rocsparse_sys::rocsparse_handle;

use super::{Result, Status};
use crate::engine::handle::{self, Object};
use crate::engine::{self, Access, Stream, Work, capture};
use crate::entry::{entry, put, put_with};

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

/// The body of a function that makes an object.
///
/// # Safety
/// `out` is null or valid for a write.
pub(super) unsafe fn create<T: Object, P>(
    name: &'static str,
    out: *mut *mut P,
    make: impl FnOnce() -> Result<T>,
) -> Status {
    // SAFETY: the caller's promise.
    entry(name, || unsafe {
        put_with(out, || Ok(handle::create(make()?)?))
    })
}

/// The body of a function that frees an object's device memory, and so waits for its device.
pub(super) fn free<T: Object>(name: &'static str, raw: *const impl Sized) -> Status {
    entry(name, || {
        capture::forbid_unless_relaxed()?;
        handle::device(raw).map_or(Ok(()), engine::synchronize_device)?;
        Ok(handle::destroy::<T>(raw)?)
    })
}

pub(super) fn exports() -> Vec<Export> {
    exports!(rocsparse_sys:
        rocsparse_create_handle, rocsparse_destroy_handle, rocsparse_set_stream, rocsparse_get_version,
    )
}

unsafe extern "C" fn rocsparse_create_handle(out: *mut rocsparse_handle) -> Status {
    let make = || {
        engine::check_fault()?;
        capture::forbid_unless_relaxed()?;
        Ok(Handle::default())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create("rocsparse_create_handle", out, make) }
}

extern "C" fn rocsparse_destroy_handle(raw: rocsparse_handle) -> Status {
    free::<Handle>("rocsparse_destroy_handle", raw)
}

extern "C" fn rocsparse_set_stream(raw: rocsparse_handle, stream: hipStream_t) -> Status {
    entry("rocsparse_set_stream", || {
        Ok(handle::configure(raw, |handle| {
            *handle = Handle(stream.into())
        })?)
    })
}

unsafe extern "C" fn rocsparse_get_version(raw: rocsparse_handle, out: *mut c_int) -> Status {
    entry("rocsparse_get_version", || {
        Queue::of(raw)?;
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, VERSION) }?)
    })
}
