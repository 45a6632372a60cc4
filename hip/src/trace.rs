//! Named ranges and marks for profilers, through ROCTX.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let sum = hip::trace::scope("set-up", || 1 + 1)?;
//! assert_eq!(sum, 2);
//! # Ok(()) }
//! ```

use std::ffi::CString;

use roctx_sys as sys;

use crate::runtime::register_platforms;
use crate::{Error, ErrorKind, Result};

fn label(name: &str) -> Result<CString> {
    register_platforms();
    CString::new(name).map_err(|_| {
        Error::new(
            ErrorKind::InvalidArgument,
            format_args!("the name {name:?} contains NUL"),
        )
    })
}

/// Marks an instant.
///
/// # Errors
/// If ROCTX is not installed, or the name contains NUL.
#[doc(alias = "roctxMarkA")]
pub fn mark(name: &str) -> Result<()> {
    let name = label(name)?;
    // SAFETY: the name ends in NUL.
    unsafe { sys::roctxMarkA.get()?(name.as_ptr()) };
    Ok(())
}

/// Runs `work` inside a range, which nests in the thread's other scopes.
///
/// # Errors
/// If ROCTX is not installed, or the name contains NUL. `work` has not run then.
#[doc(alias = "roctxRangePushA", alias = "roctxRangePop")]
pub fn scope<R>(name: &str, work: impl FnOnce() -> R) -> Result<R> {
    struct Pop(unsafe extern "C" fn() -> std::ffi::c_int);

    impl Drop for Pop {
        fn drop(&mut self) {
            // SAFETY: it takes no arguments.
            unsafe { self.0() };
        }
    }

    let name = label(name)?;
    let pop = sys::roctxRangePop.get()?;
    // SAFETY: the name ends in NUL.
    unsafe { sys::roctxRangePushA.get()?(name.as_ptr()) };
    let _pop = Pop(pop);
    Ok(work())
}

/// A range that ends when it is dropped, on any thread.
#[derive(Debug)]
#[must_use = "the range ends when it is dropped"]
pub struct Range(sys::roctx_range_id_t);

impl Range {
    /// Starts a range.
    ///
    /// # Errors
    /// If ROCTX is not installed, or the name contains NUL.
    #[doc(alias = "roctxRangeStartA")]
    pub fn start(name: &str) -> Result<Self> {
        let name = label(name)?;
        // SAFETY: the name ends in NUL.
        Ok(Self(unsafe { sys::roctxRangeStartA.get()?(name.as_ptr()) }))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        if let (false, Ok(stop)) = (rocm_core::is_exiting(), sys::roctxRangeStop.get()) {
            // SAFETY: the range is open.
            unsafe { stop(self.0) };
        }
    }
}
