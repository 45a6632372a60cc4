//! rocBLAS on cuBLAS.
//!
//! A family of routines is one file. It has a [`cublas::routines!`] table of cuBLAS's function for
//! each element type and index width, one generic function that checks the arguments as rocBLAS
//! does and calls from that table, and an `exports` that gives it each of its C names.

mod cublas;
mod gemm;
mod handle;
mod scalar;

use rocblas_sys::rocblas_status;
use rocm_core::{Export, Result};

/// The result of a step of a rocBLAS function.
type Outcome<T = ()> = Result<T, rocblas_status>;

/// The functions of rocBLAS that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cublas::CUBLAS.open()?;
    Ok([gemm::exports(), handle::exports()].concat())
}

/// Runs the body of a rocBLAS function.
#[inline]
fn answer(body: impl FnOnce() -> Outcome) -> rocblas_status {
    body()
        .err()
        .unwrap_or(rocblas_status::rocblas_status_success)
}

/// Refuses a null pointer.
#[inline]
fn present<T>(pointer: *const T) -> Outcome {
    if pointer.is_null() {
        Err(rocblas_status::rocblas_status_invalid_pointer)
    } else {
        Ok(())
    }
}
