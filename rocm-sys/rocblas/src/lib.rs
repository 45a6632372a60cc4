//! Raw bindings to rocBLAS, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! rocBLAS's answers to a workspace size query, and its warning that it ran with less memory than
//! it wanted, count as successes.
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 headers were at hand. ROCm 6.4's agree on all that they declare, and lack three
//! functions: [`rocblas_syrk_ex`], which 7.2 added, and the two `rocblas_get_commit_hash_string`
//! functions, whose first release is not known.

#[rustfmt::skip]
mod generated;
#[cfg(feature = "stand-in")]
#[doc(hidden)]
pub mod stand_in;
#[doc(hidden)]
pub mod words;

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
