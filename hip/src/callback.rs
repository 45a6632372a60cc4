//! Host functions in a stream's order.

use std::ffi::c_void;

use hip_sys as sys;

use crate::queue::guards;
use crate::runtime::thread;
use crate::{Result, Stream, call};

impl Stream {
    /// Queues `callback` to run on a thread of HIP's, after the work before it and before the
    /// work after it.
    ///
    /// Inside it, calls that need HIP return an error and drops are deferred. A panic is
    /// reported by the panic hook and goes no further. After a device fault it never runs; to
    /// learn of a fault, await the stream instead.
    ///
    /// # Errors
    /// During graph capture, or if the device has faulted.
    #[doc(alias = "hipLaunchHostFunc")]
    pub fn enqueue_callback<F: FnOnce() + Send + 'static>(&self, callback: F) -> Result<()> {
        guards::refuse_during_capture("a host callback")?;
        let mut work = self.submit()?;
        work.may_block()?;
        let data = Box::into_raw(Box::new(callback));
        // SAFETY: `run::<F>` takes the box back, and HIP calls it at most once.
        let queued = unsafe {
            call!(sys::hipLaunchHostFunc(
                work.raw_stream(),
                Some(run::<F>),
                data.cast()
            ))
        };
        drop(work);
        if queued.as_ref().is_err_and(|error| !error.is_device_fault()) {
            // SAFETY: HIP refused the callback, so the box is still ours.
            drop(unsafe { Box::from_raw(data) });
        }
        queued
    }
}

/// # Safety
/// `data` is a `Box<F>` that is given up.
unsafe extern "C" fn run<F: FnOnce()>(data: *mut c_void) {
    // SAFETY: the caller's promise.
    let callback = unsafe { Box::from_raw(data.cast::<F>()) };
    thread::as_callback(callback);
}
