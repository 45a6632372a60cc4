//! Raw bindings to hipBLASLt, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use. Building needs no ROCm. The bindings come from ROCm 7.2.4's headers.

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
