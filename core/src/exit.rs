//! Noticing that the process is exiting, when vendor libraries may be torn down already.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

static EXITING: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Whether the process has begun to exit. From then on nothing may call a vendor.
#[inline]
pub fn is_exiting() -> bool {
    EXITING.load(Ordering::Acquire)
}

/// Makes [`is_exiting`] true before any exit handler that is registered so far runs.
///
/// Handlers run last to first, so call it once after a library has initialised itself.
pub fn watch_exit() {
    extern "C" fn note_exit() {
        EXITING.store(true, Ordering::Release);
    }
    atexit(note_exit);
}

/// As [`watch_exit`], and runs `handler` between that moment and those earlier handlers.
pub fn watch_exit_with(handler: extern "C" fn()) {
    atexit(handler);
    watch_exit();
}
