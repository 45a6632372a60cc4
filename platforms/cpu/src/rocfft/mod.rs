//! rocFFT on the host, computed by rustfft in double precision.
//!
//! An out-of-place transform always ruins its input, which real rocFFT is free to do.

mod execute;
mod plan;

use std::ffi::c_char;

use rocfft_sys::rocfft_status;
use rocm_core::{Export, exports};

use crate::entry::{Code, Failure, entry, put_text};

type Result<T = ()> = std::result::Result<T, rocfft_status>;

const VERSION: &str = "1.0.36";

pub(crate) fn exports() -> Vec<Export> {
    let own = exports!(rocfft_sys: rocfft_setup, rocfft_cleanup, rocfft_get_version_string);
    [own, plan::exports(), execute::exports()].concat()
}

impl Code for rocfft_status {
    const SUCCESS: Self = Self::rocfft_status_success;

    fn from_code(code: i64) -> Self {
        Self(code as _)
    }
}

impl From<Failure> for rocfft_status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle | Failure::InvalidPointer => {
                Self::rocfft_status_invalid_arg_value
            }
            _ => Self::rocfft_status_failure,
        }
    }
}

extern "C" fn rocfft_setup() -> rocfft_status {
    entry("rocfft_setup", || Ok(()))
}

extern "C" fn rocfft_cleanup() -> rocfft_status {
    entry("rocfft_cleanup", || Ok(()))
}

unsafe extern "C" fn rocfft_get_version_string(out: *mut c_char, capacity: usize) -> rocfft_status {
    entry("rocfft_get_version_string", || {
        if capacity <= VERSION.len() {
            return Err(rocfft_status::rocfft_status_invalid_arg_value);
        }
        // SAFETY: the caller passes a buffer of that capacity.
        Ok(unsafe { put_text(out, capacity, VERSION) }?)
    })
}
