//! Raw bindings to hipBLASLt, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match hipblaslt_sys::hipblasLtCreate.get() {
//!     Ok(_create) => println!("hipBLASLt is installed"),
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation, and the repository's `docs/versions.md` says how that was checked.
//!
//! Attributes 102 and 103 were scale vectors before they became the activation's arguments.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl Status for hipblasStatus_t {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::HIPBLAS_STATUS_SUCCESS => return None,
            Self::HIPBLAS_STATUS_ALLOC_FAILED => ErrorKind::OutOfMemory,
            Self::HIPBLAS_STATUS_INVALID_VALUE
            | Self::HIPBLAS_STATUS_INVALID_ENUM
            | Self::HIPBLAS_STATUS_HANDLE_IS_NULLPTR => ErrorKind::InvalidArgument,
            Self::HIPBLAS_STATUS_NOT_SUPPORTED | Self::HIPBLAS_STATUS_ARCH_MISMATCH => {
                ErrorKind::Unsupported
            }
            _ => ErrorKind::Vendor,
        })
    }
}
