//! The library as a whole. rocFFT has no handle: each plan has its own stream and workspace.

use std::sync::{Mutex, PoisonError};

use hip::{Result, call};

use crate::sys;

/// rocFFT's major, minor and patch version.
///
/// # Errors
/// If rocFFT cannot be loaded.
#[doc(alias = "rocfft_get_version_string")]
pub fn version() -> Result<(u32, u32, u32)> {
    let mut text = [0u8; 256];
    // SAFETY: the buffer is longer than it is said to be.
    unsafe {
        call!(sys::rocfft_get_version_string(
            text.as_mut_ptr().cast(),
            text.len() - 1
        ))
    }?;
    hip::interop::parse_version(&text)
}

/// Sets rocFFT up once. It is never cleaned up, which would break other users in the process.
pub(crate) fn set_up() -> Result<()> {
    static DONE: Mutex<bool> = Mutex::new(false);
    let mut done = DONE.lock().unwrap_or_else(PoisonError::into_inner);
    if !*done {
        // SAFETY: it takes no arguments.
        unsafe { call!(sys::rocfft_setup()) }?;
        *done = true;
    }
    Ok(())
}
