//! cuFFT's library and status.

use std::ffi::{c_int, c_uint, c_void};

use rocfft_sys::rocfft_status;

use super::Outcome;
use crate::cuda::{SharedLibrary, functions};

pub(super) static CUFFT: SharedLibrary =
    SharedLibrary::new("cuFFT", &[(13, "libcufft.so.12"), (12, "libcufft.so.11")]);

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct cufftResult(c_uint);

impl cufftResult {
    const NOT_SUPPORTED: Self = Self(16);

    /// rocFFT's code for a failure.
    #[inline]
    pub(super) fn check(self) -> Outcome {
        Err(match self.0 {
            0 => return Ok(()),
            1 | 3 | 4 => rocfft_status::rocfft_status_invalid_arg_value,
            13 => rocfft_status::rocfft_status_invalid_work_buffer,
            // rocFFT takes any size.
            8 | 14 | 16 => rocfft_status::UNSUPPORTED,
            _ => rocfft_status::rocfft_status_failure,
        })
    }
}

functions! {
    CUFFT -> cufftResult, missing cufftResult::NOT_SUPPORTED;
    fn cufftGetVersion(version: *mut c_int);
    fn cufftCreate(plan: *mut c_int);
    fn cufftDestroy(plan: c_int);
    fn cufftSetAutoAllocation(plan: c_int, allocate: c_int);
    fn cufftSetWorkArea(plan: c_int, area: *mut c_void);
    fn cufftSetStream(plan: c_int, stream: *mut c_void);
    fn cufftXtMakePlanMany(
        plan: c_int,
        rank: c_int,
        lengths: *mut i64,
        in_embedding: *mut i64,
        in_stride: i64,
        in_distance: i64,
        in_type: c_uint,
        out_embedding: *mut i64,
        out_stride: i64,
        out_distance: i64,
        out_type: c_uint,
        batch: i64,
        work_bytes: *mut usize,
        execution_type: c_uint,
    );
    fn cufftXtExec(plan: c_int, input: *mut c_void, output: *mut c_void, direction: c_int);
}
