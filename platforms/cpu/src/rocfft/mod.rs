//! rocFFT on the host, computed by rustfft in double precision.
//!
//! An out-of-place transform always ruins its input, which real rocFFT is free to do.

mod execute;
mod plan;

use std::ffi::c_char;

use rocfft_sys::rocfft_status;
use rocm_core::Export;

use crate::entry::{Failure, put_text};

type Result<T = ()> = std::result::Result<T, rocfft_status>;

const VERSION: &str = "1.0.36";

pub(crate) fn exports() -> Vec<Export> {
    let own = entries!(rocfft_sys: rocfft_setup, rocfft_get_version_string);
    [own, plan::exports(), execute::exports()].concat()
}

code!(rocfft_status);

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

fn rocfft_setup() -> Result {
    Ok(())
}

unsafe fn rocfft_get_version_string(out: *mut c_char, capacity: usize) -> Result {
    if capacity <= VERSION.len() {
        return Err(rocfft_status::rocfft_status_invalid_arg_value);
    }
    // SAFETY: the caller passes a buffer of that capacity.
    Ok(unsafe { put_text(out, capacity, VERSION) }?)
}
