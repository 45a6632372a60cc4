//! rocBLAS on cuBLAS.
//!
//! [`routine`] forwards a call to cuBLAS's function of the matching name. The single [`gemm`],
//! whose cost per call matters most, has functions of its own.

mod cublas;
mod gemm;
mod handle;
mod routine;
mod scalar;

use rocblas_sys::rocblas_status;
use rocm_core::{Export, Result};

/// The result of a step of a rocBLAS function.
type Outcome<T = ()> = Result<T, rocblas_status>;

pointers!(rocblas_status::rocblas_status_invalid_pointer);

/// The functions of rocBLAS that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cublas::CUBLAS.open()?;
    let (own, mut forwarded) = (gemm::exports(), stand_in_rocblas::exports(routine::run));
    forwarded.retain(|export| own.iter().all(|own| own.name() != export.name()));
    Ok([own, forwarded, handle::exports()].concat())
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
