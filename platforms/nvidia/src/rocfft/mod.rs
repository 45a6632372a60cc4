//! rocFFT on cuFFT.
//!
//! cuFFT lacks planar data, half precision at lengths that are not powers of two, strides that do
//! not nest, and real data that is not aligned like complex data. Those give
//! [`rocfft_status::UNSUPPORTED`]. It has no scale factor either, so a kernel of ours applies that.

mod cufft;
mod execute;
mod plan;
mod scale;

use std::ffi::c_char;

use rocfft_sys::rocfft_status;
use rocm_core::{Export, Result};

/// The result of a step of a rocFFT function.
type Outcome<T = ()> = Result<T, rocfft_status>;

const INVALID: rocfft_status = rocfft_status::rocfft_status_invalid_arg_value;

pointers!(INVALID);

/// The functions of rocFFT that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cufft::CUFFT.open()?;
    let own = entries!(rocfft_sys: rocfft_setup = || Ok(()), rocfft_get_version_string);
    Ok([own, plan::exports(), execute::exports()].concat())
}

/// rocFFT's code for a failure of the driver.
fn failure<E>(_: E) -> rocfft_status {
    rocfft_status::rocfft_status_failure
}

/// The release of rocFFT whose interface this is, with cuFFT's in place of the build's name.
unsafe fn rocfft_get_version_string(buffer: *mut c_char, bytes: usize) -> Outcome {
    let mut number = 0;
    // SAFETY: `number` is writable.
    unsafe { cufft::cufftGetVersion(&mut number) }.check()?;
    let version = format!("1.0.36.cufft-{number}\0");
    if buffer.is_null() || bytes < version.len() {
        return Err(INVALID);
    }
    // SAFETY: the caller's buffer is long enough.
    unsafe { buffer.copy_from_nonoverlapping(version.as_ptr().cast(), version.len()) };
    Ok(())
}
