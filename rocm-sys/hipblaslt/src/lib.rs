//! Raw bindings to hipBLASLt, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 headers were at hand. ROCm 7.1.1's are the same but for the sigmoid epilogues, and the
//! step from 7.0 to 7.1 rests on the changelog. Attributes 102 and 103 were scale vectors before
//! they became the activation's arguments.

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
