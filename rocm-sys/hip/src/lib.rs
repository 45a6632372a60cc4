//! Raw bindings to the HIP runtime, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! The names are the exported ones: C's `hipGetDeviceProperties` is
//! [`hipGetDevicePropertiesR0600`]. A macro that only renames something is left out.
//!
//! ```
//! match hip_sys::hipRuntimeGetVersion.get() {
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
//! Two values differ in 7.0: `hipDeviceAttributePciChipId` (10019) and `hipLaunchAttributeMax` (9).

#![allow(non_upper_case_globals)]

#[rustfmt::skip]
mod generated;

use std::ffi::{c_int, c_void};
use std::ptr::without_provenance_mut;

use rocm_core::{ErrorKind, Status};

pub use generated::*;

/// The calling thread's own default stream.
pub const hipStreamPerThread: hipStream_t = without_provenance_mut(2);
/// The default stream that waits for every blocking stream.
pub const hipStreamLegacy: hipStream_t = without_provenance_mut(1);
/// Stands for the host where a device's number is expected.
pub const hipCpuDeviceId: c_int = -1;
/// Stands for no device where a device's number is expected.
pub const hipInvalidDeviceId: c_int = -2;
/// In a launch's `extra` list: the address of the packed arguments follows.
pub const HIP_LAUNCH_PARAM_BUFFER_POINTER: *mut c_void = without_provenance_mut(1);
/// In a launch's `extra` list: the address of the packed arguments' size follows.
pub const HIP_LAUNCH_PARAM_BUFFER_SIZE: *mut c_void = without_provenance_mut(2);
/// Ends a launch's `extra` list.
pub const HIP_LAUNCH_PARAM_END: *mut c_void = without_provenance_mut(3);

impl Status for hipError_t {
    fn code(self) -> i64 {
        self.0.into()
    }

    fn name(self) -> Option<&'static str> {
        self.c_name()
    }

    #[inline]
    fn failure(self) -> Option<ErrorKind> {
        Some(match self {
            Self::hipSuccess | Self::hipErrorNotReady => return None,
            Self::hipErrorOutOfMemory => ErrorKind::OutOfMemory,
            Self::hipErrorInvalidValue
            | Self::hipErrorInvalidConfiguration
            | Self::hipErrorInvalidPitchValue
            | Self::hipErrorInvalidSymbol
            | Self::hipErrorInvalidDevicePointer
            | Self::hipErrorInvalidMemcpyDirection
            | Self::hipErrorInvalidImage
            | Self::hipErrorInvalidHandle
            | Self::hipErrorCooperativeLaunchTooLarge
            | Self::hipErrorInvalidChannelDescriptor => ErrorKind::InvalidArgument,
            Self::hipErrorNotSupported
            | Self::hipErrorUnsupportedLimit
            | Self::hipErrorPeerAccessUnsupported => ErrorKind::Unsupported,
            Self::hipErrorNoDevice
            | Self::hipErrorInvalidDevice
            | Self::hipErrorInsufficientDriver => ErrorKind::NoDevice,
            Self::hipErrorNoBinaryForGpu
            | Self::hipErrorInvalidDeviceFunction
            | Self::hipErrorInvalidKernelFile => ErrorKind::MissingKernels,
            Self::hipErrorStreamCaptureUnsupported
            | Self::hipErrorStreamCaptureInvalidated
            | Self::hipErrorStreamCaptureMerge
            | Self::hipErrorStreamCaptureUnmatched
            | Self::hipErrorStreamCaptureUnjoined
            | Self::hipErrorStreamCaptureIsolation
            | Self::hipErrorStreamCaptureImplicit
            | Self::hipErrorCapturedEvent
            | Self::hipErrorStreamCaptureWrongThread => ErrorKind::Capture,
            Self::hipErrorIllegalAddress
            | Self::hipErrorLaunchFailure
            | Self::hipErrorLaunchTimeOut
            | Self::hipErrorPriorLaunchFailure
            | Self::hipErrorAssert
            | Self::hipErrorECCNotCorrectable => ErrorKind::DeviceFault,
            _ => ErrorKind::Vendor,
        })
    }
}
