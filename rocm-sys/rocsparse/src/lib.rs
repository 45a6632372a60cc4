//! Raw bindings to rocSPARSE, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match rocsparse_sys::rocsparse_get_status_name.get() {
//!     Ok(name_of) => {
//!         let status = rocsparse_sys::rocsparse_status::rocsparse_status_success;
//!         // SAFETY: it takes any status, and returns a static string.
//!         println!("{:?}", unsafe { std::ffi::CStr::from_ptr(name_of(status)) });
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
