//! Raw bindings to MIOpen, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 headers were at hand. ROCm 6.4's agree on all that they declare, which is 258 of the 266
//! functions. The first release of the other eight is not known: batch norm fused with an
//! activation, `miopenExecuteFusionPlan_v2`, backward layer norm, and the tuning policy.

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
