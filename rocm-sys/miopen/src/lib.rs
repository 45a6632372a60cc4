//! Raw bindings to MIOpen, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match miopen_sys::miopenGetVersion.get() {
//!     Ok(function) => {
//!         let (mut major, mut minor, mut patch) = (0, 0, 0);
//!         // SAFETY: it writes three integers.
//!         let status = unsafe { function(&mut major, &mut minor, &mut patch) };
//!         println!("{status:?}: {major}.{minor}.{patch}");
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
