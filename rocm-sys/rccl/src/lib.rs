//! Raw bindings to RCCL, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! `ncclInProgress` counts as a success.
//!
//! ```
//! match rccl_sys::ncclGetVersion.get() {
//!     Ok(function) => {
//!         let mut version = 0;
//!         // SAFETY: it writes one integer.
//!         let status = unsafe { function(&mut version) };
//!         println!("{status:?}: {version}");
//!     }
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation, and the repository's `docs/versions.md` says how that was checked.
//!
//! `ncclConfig_t` has grown since 7.0 from 48 to 72 bytes, and tells the library its size and
//! version.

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
