//! rocBLAS on the host.

pub(crate) mod handle;
mod level1;
mod level2;
mod level3;
pub(crate) mod operand;
mod routine;
mod shape;

use rocblas_sys::rocblas_status;
use rocm_core::Export;

use crate::entry::Failure;

pub(crate) type Result<T = ()> = std::result::Result<T, rocblas_status>;

pub(crate) fn exports() -> Vec<Export> {
    [handle::exports(), stand_in_rocblas::exports(routine::run)].concat()
}

code!(rocblas_status);

impl From<Failure> for rocblas_status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle => Self::rocblas_status_invalid_handle,
            Failure::InvalidPointer => Self::rocblas_status_invalid_pointer,
            Failure::OutOfMemory => Self::rocblas_status_memory_error,
            _ => Self::rocblas_status_internal_error,
        }
    }
}
