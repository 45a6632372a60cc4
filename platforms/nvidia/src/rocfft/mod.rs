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

/// The functions of rocFFT that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cufft::CUFFT.open()?;
    let own = rocm_core::exports!(rocfft_sys:
        rocfft_setup = nothing, rocfft_cleanup = nothing, rocfft_get_version_string,
    );
    Ok([own, plan::exports(), execute::exports()].concat())
}

/// Runs the body of a rocFFT function.
#[inline]
fn answer(body: impl FnOnce() -> Outcome) -> rocfft_status {
    body().err().unwrap_or(rocfft_status::rocfft_status_success)
}

/// rocFFT's code for a failure of the driver.
fn failure<E>(_: E) -> rocfft_status {
    rocfft_status::rocfft_status_failure
}

/// The value behind a handle.
///
/// # Safety
/// `handle` is null, or a boxed `T` that no other thread is using.
#[inline]
unsafe fn object<'a, T>(handle: *mut impl Sized) -> Outcome<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { handle.cast::<T>().as_mut() }.ok_or(INVALID)
}

/// Boxes what `make` gives as a handle.
///
/// # Safety
/// `out` is null or writable.
unsafe fn create<T, H>(out: *mut *mut H, make: impl FnOnce() -> Outcome<T>) -> rocfft_status {
    answer(|| {
        // SAFETY: the caller's promise.
        let out = unsafe { out.as_mut() }.ok_or(INVALID)?;
        *out = Box::into_raw(Box::new(make()?)).cast();
        Ok(())
    })
}

unsafe extern "C" fn create_default<T: Default, H>(out: *mut *mut H) -> rocfft_status {
    // SAFETY: the caller passes an out-parameter.
    unsafe { create(out, || Ok(T::default())) }
}

unsafe extern "C" fn destroy<T, H>(handle: *mut H) -> rocfft_status {
    if !handle.is_null() {
        // SAFETY: the caller gives up a live handle, which is a boxed `T`.
        drop(unsafe { Box::from_raw(handle.cast::<T>()) });
    }
    rocfft_status::rocfft_status_success
}

extern "C" fn nothing() -> rocfft_status {
    rocfft_status::rocfft_status_success
}

/// The release of rocFFT whose interface this is, with cuFFT's in place of the build's name.
unsafe extern "C" fn rocfft_get_version_string(buffer: *mut c_char, bytes: usize) -> rocfft_status {
    answer(|| {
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
    })
}
