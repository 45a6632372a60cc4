//! Raw bindings to hiprtc, HIP's run-time compiler, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! C's `HIPRTC_JIT_*` macros rename the members of [`hipJitOption`] and [`hipJitInputType`].
//!
//! ```
//! match hiprtc_sys::hiprtcVersion.get() {
//!     Ok(function) => {
//!         let (mut major, mut minor) = (0, 0);
//!         // SAFETY: it writes two integers.
//!         let status = unsafe { function(&mut major, &mut minor) };
//!         println!("{status:?}: {major}.{minor}");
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

impl Status for hiprtcResult {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::HIPRTC_SUCCESS => return None,
            Self::HIPRTC_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            Self::HIPRTC_ERROR_INVALID_INPUT
            | Self::HIPRTC_ERROR_INVALID_PROGRAM
            | Self::HIPRTC_ERROR_INVALID_OPTION
            | Self::HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID => ErrorKind::InvalidArgument,
            Self::HIPRTC_ERROR_COMPILATION | Self::HIPRTC_ERROR_LINKING => ErrorKind::Compile,
            _ => ErrorKind::Vendor,
        })
    }
}
