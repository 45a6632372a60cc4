//! Raw bindings to MIOpen, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use. Building needs no ROCm. The bindings come from ROCm 7.2.4's headers.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl Status for miopenStatus_t {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::miopenStatusSuccess => return None,
            Self::miopenStatusAllocFailed => ErrorKind::OutOfMemory,
            Self::miopenStatusInvalidValue | Self::miopenStatusBadParm => {
                ErrorKind::InvalidArgument
            }
            Self::miopenStatusNotImplemented | Self::miopenStatusUnsupportedOp => {
                ErrorKind::Unsupported
            }
            _ => ErrorKind::Vendor,
        })
    }
}
