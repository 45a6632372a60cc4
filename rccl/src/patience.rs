//! A deadline for calls that RCCL may never return from.
//!
//! RCCL 2.27 blocks in a join or a split until every rank has come, even in its non-blocking mode.
//! Such a call cannot be aborted safely, so it runs on a thread that can be left behind.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hip::{Error, ErrorKind, Result};

use crate::clique::Clique;

/// Where RCCL does not block, `call` meets the deadline itself, and has this long to abort.
const GRACE: Duration = Duration::from_secs(5);

/// Runs `call`, which takes the turns of `clique`'s ranks, and fails the clique if it overruns.
pub(crate) fn within_deadline<T: Send + 'static>(
    clique: &Clique,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(timeout) = clique.timeout else {
        return call();
    };
    let (sender, receiver) = mpsc::channel();
    let work = move || drop(sender.send(call()));
    let thread = thread::Builder::new().name("rccl join".into()).spawn(work);
    let thread = thread.map_err(|cause| Error::new(ErrorKind::Io, cause))?;
    match receiver.recv_timeout(timeout.saturating_add(GRACE)) {
        Err(RecvTimeoutError::Timeout) => {
            let error = clique.timed_out("the other ranks did not answer");
            clique.stranded.store(true, Ordering::Release);
            clique.fail(&error);
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            exit::guard(thread);
            Err(error)
        }
        received => {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            received.expect("a thread that did not panic has answered")
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exit {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;
    use std::thread::JoinHandle;

    type Handler = unsafe extern "C" fn(c_int, *mut c_void);

    unsafe extern "C" {
        fn on_exit(handler: Handler, argument: *mut c_void) -> c_int;
        fn fflush(file: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }

    /// Makes an exit skip the handlers that are registered so far, if `thread` still runs then.
    /// They would tear HIP and RCCL down under it.
    pub(super) fn guard(thread: JoinHandle<()>) {
        unsafe extern "C" fn leave(status: c_int, thread: *mut c_void) {
            // SAFETY: `guard` leaked this box, and a null file means all of them.
            unsafe {
                if !(*thread.cast::<JoinHandle<()>>()).is_finished() {
                    fflush(null_mut());
                    _exit(status);
                }
            }
        }
        // SAFETY: the argument is what the handler expects, and is never freed.
        unsafe { on_exit(leave, Box::into_raw(Box::new(thread)).cast()) };
    }
}
