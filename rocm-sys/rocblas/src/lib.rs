//! Raw bindings to rocBLAS, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! rocBLAS's answers to a workspace size query, and its warning that it ran with less memory than
//! it wanted, count as successes.
//!
//! ```
//! match rocblas_sys::rocblas_get_version_string_size.get() {
//!     Ok(function) => {
//!         let mut size = 0;
//!         // SAFETY: it writes one integer.
//!         let status = unsafe { function(&mut size) };
//!         println!("{status:?}: {size}");
//!     }
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation, and the repository's `docs/versions.md` says how that was checked.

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
