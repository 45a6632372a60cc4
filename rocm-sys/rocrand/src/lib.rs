//! Raw bindings to rocRAND, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match rocrand_sys::rocrand_get_version.get() {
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

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl rocrand_status {
    /// A stand-in platform's answer to a request that it cannot serve. ROCm has no such status.
    pub const UNSUPPORTED: Self = Self(0x7fff);
}

impl Status for rocrand_status {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        match self {
            Self::UNSUPPORTED => Some("\"not supported on this platform\""),
            _ => self.c_name(),
        }
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::ROCRAND_STATUS_SUCCESS => return None,
            Self::UNSUPPORTED => ErrorKind::Unsupported,
            Self::ROCRAND_STATUS_ALLOCATION_FAILED => ErrorKind::OutOfMemory,
            Self::ROCRAND_STATUS_TYPE_ERROR
            | Self::ROCRAND_STATUS_OUT_OF_RANGE
            | Self::ROCRAND_STATUS_LENGTH_NOT_MULTIPLE => ErrorKind::InvalidArgument,
            Self::ROCRAND_STATUS_DOUBLE_PRECISION_REQUIRED => ErrorKind::Unsupported,
            Self::ROCRAND_STATUS_VERSION_MISMATCH => ErrorKind::UnsupportedVersion,
            _ => ErrorKind::Vendor,
        })
    }
}
