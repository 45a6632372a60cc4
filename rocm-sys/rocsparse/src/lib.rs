//! Raw bindings to rocSPARSE, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 headers were at hand. ROCm 6.4's agree on all that they declare, which is 666 of the 700
//! functions. The changelog dates most of the rest. It does not date the error descriptors, the
//! debug warnings, or the later stages and inputs of SpGEAM.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl Status for rocsparse_status {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::rocsparse_status_success => return None,
            Self::rocsparse_status_memory_error => ErrorKind::OutOfMemory,
            Self::rocsparse_status_invalid_handle
            | Self::rocsparse_status_invalid_pointer
            | Self::rocsparse_status_invalid_size
            | Self::rocsparse_status_invalid_value
            | Self::rocsparse_status_type_mismatch
            | Self::rocsparse_status_requires_sorted_storage => ErrorKind::InvalidArgument,
            Self::rocsparse_status_not_implemented | Self::rocsparse_status_arch_mismatch => {
                ErrorKind::Unsupported
            }
            _ => ErrorKind::Vendor,
        })
    }
}
