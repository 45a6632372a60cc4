//! Raw bindings to AMD SMI, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match amdsmi_sys::amdsmi_get_lib_version.get() {
//!     Ok(function) => {
//!         let mut version = amdsmi_sys::amdsmi_version_t::default();
//!         // SAFETY: it fills in the struct.
//!         let status = unsafe { function(&mut version) };
//!         println!("{status:?}: {}.{}", version.major, version.minor);
//!     }
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # ROCm versions
//!
//! The bindings come from AMD SMI 27.1's header, which is newer than the one in ROCm 7.2.4. What is
//! known to be newer than ROCm 7.0 says so in its documentation. **Struct layouts and some
//! signatures differ between versions 26.0 (ROCm 7.0), 26.2 and 27.1**, so ask
//! [`amdsmi_get_lib_version`] before passing a struct. The repository's `docs/versions.md` says how
//! the versions were compared.

#[rustfmt::skip]
mod generated;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

impl Status for amdsmi_status_t {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::AMDSMI_STATUS_SUCCESS => return None,
            Self::AMDSMI_STATUS_OUT_OF_RESOURCES => ErrorKind::OutOfMemory,
            Self::AMDSMI_STATUS_INVAL
            | Self::AMDSMI_STATUS_INPUT_OUT_OF_BOUNDS
            | Self::AMDSMI_STATUS_ARG_PTR_NULL => ErrorKind::InvalidArgument,
            Self::AMDSMI_STATUS_NOT_SUPPORTED
            | Self::AMDSMI_STATUS_NOT_YET_IMPLEMENTED
            | Self::AMDSMI_STATUS_SETTING_UNAVAILABLE
            | Self::AMDSMI_STATUS_NON_AMD_CPU
            | Self::AMDSMI_STATUS_NO_HSMP_SUP
            | Self::AMDSMI_STATUS_NO_HSMP_MSG_SUP => ErrorKind::Unsupported,
            Self::AMDSMI_STATUS_DRIVER_NOT_LOADED | Self::AMDSMI_STATUS_NO_DRV => {
                ErrorKind::NoDevice
            }
            Self::AMDSMI_STATUS_BUSY | Self::AMDSMI_STATUS_RETRY => ErrorKind::Busy,
            Self::AMDSMI_STATUS_TIMEOUT | Self::AMDSMI_STATUS_HSMP_TIMEOUT => ErrorKind::Timeout,
            Self::AMDSMI_STATUS_IO | Self::AMDSMI_STATUS_FILE_ERROR => ErrorKind::Io,
            _ => ErrorKind::Vendor,
        })
    }
}
