//! Raw bindings to rocBLAS, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use. Building needs no ROCm. The bindings come from ROCm 7.2.4's headers.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl Status for rocblas_status {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::rocblas_status_success
            | Self::rocblas_status_perf_degraded
            | Self::rocblas_status_size_increased
            | Self::rocblas_status_size_unchanged => return None,
            Self::rocblas_status_memory_error => ErrorKind::OutOfMemory,
            Self::rocblas_status_invalid_handle
            | Self::rocblas_status_invalid_pointer
            | Self::rocblas_status_invalid_size
            | Self::rocblas_status_invalid_value => ErrorKind::InvalidArgument,
            Self::rocblas_status_not_implemented | Self::rocblas_status_arch_mismatch => {
                ErrorKind::Unsupported
            }
            Self::rocblas_status_excluded_from_build => ErrorKind::MissingKernels,
            _ => ErrorKind::Vendor,
        })
    }
}
