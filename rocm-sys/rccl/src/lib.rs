//! Raw bindings to RCCL, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! `ncclInProgress` counts as a success.
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 or 6.4 headers were at hand. RCCL 2.13's agree on the 28 functions that they declare.
//! What is marked was added after 2.26.6, the version in ROCm 7.0. `ncclConfig_t` has grown since
//! then from 48 to 72 bytes, and tells the library its size and version.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

/// Leaves an integer in [`ncclConfig_t`] at the library's default.
pub const NCCL_CONFIG_UNDEF_INT: std::ffi::c_int = std::ffi::c_int::MIN;

impl Status for ncclResult_t {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::ncclSuccess | Self::ncclInProgress => return None,
            Self::ncclInvalidArgument | Self::ncclInvalidUsage => ErrorKind::InvalidArgument,
            _ => ErrorKind::Vendor,
        })
    }
}
