//! Raw bindings to rocFFT, loaded at run time.
//!
//! Each C function is a static [`Function`] of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match rocfft_sys::rocfft_get_version_string.get() {
//!     Ok(function) => {
//!         let mut text = [0u8; 256];
//!         // SAFETY: it writes no more than the length given.
//!         let status = unsafe { function(text.as_mut_ptr().cast(), text.len()) };
//!         println!("{status:?}: {:?}", std::ffi::CStr::from_bytes_until_nul(&text));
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

use rocm_core::{ErrorKind, Function, Library, Status};

pub use generated::*;

/// Whether executing a plan never writes to its input. ROCm has no such function: it is how a
/// stand-in platform promises more than rocFFT does, so its absence means "no".
#[allow(non_upper_case_globals)]
pub static rocm_rs_fft_plan_keeps_input: Function<unsafe extern "C" fn(rocfft_plan) -> bool> =
    // SAFETY: a stand-in exports it through this static, which checks the signature.
    unsafe { Function::new(Library::Rocfft, "rocm_rs_fft_plan_keeps_input", None) };

impl rocfft_status {
    /// A stand-in platform's answer to a request that it cannot serve. ROCm has no such status.
    pub const UNSUPPORTED: Self = Self(0x7fff);
}

impl Status for rocfft_status {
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
            Self::rocfft_status_success => return None,
            Self::UNSUPPORTED => ErrorKind::Unsupported,
            Self::rocfft_status_invalid_arg_value
            | Self::rocfft_status_invalid_dimensions
            | Self::rocfft_status_invalid_array_type
            | Self::rocfft_status_invalid_strides
            | Self::rocfft_status_invalid_distance
            | Self::rocfft_status_invalid_offset
            | Self::rocfft_status_invalid_work_buffer => ErrorKind::InvalidArgument,
            _ => ErrorKind::Vendor,
        })
    }
}
