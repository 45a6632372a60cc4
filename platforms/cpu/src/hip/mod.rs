//! The HIP runtime on the host.

#![allow(non_snake_case)]

mod copy;
mod device;
mod graph;
mod graph_nodes;
mod memory;
mod pool;
mod properties;
mod stream;

use std::cell::Cell;
use std::ffi::c_int;

use hip_sys::hipError_t;
use rocm_core::Export;

#[allow(unused_imports)] // For the libraries that are built in.
pub(crate) use properties::properties;

use crate::engine::{check_fault, current_pose};
use crate::entry::{Failure, entry, infallible_entry};
use crate::pose;

type Result<T = ()> = std::result::Result<T, hipError_t>;

thread_local! {
    static LAST_ERROR: Cell<hipError_t> = const { Cell::new(hipError_t::hipSuccess) };
}

pub(crate) fn exports() -> Vec<Export> {
    let tables = [
        rocm_core::exports!(hip_sys: hipGetLastError, hipPeekAtLastError),
        vec![rocm_core::platform::BYTES_IN_USE.export(memory::set_bytes_in_use)],
        copy::exports(),
        device::exports(),
        graph::exports(),
        graph_nodes::exports(),
        memory::exports(),
        pool::exports(),
        properties::exports(),
        stream::exports(),
        crate::hiprtc::hip_exports(),
    ];
    tables.concat()
}

code!(hipError_t);

impl From<Failure> for hipError_t {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NoDevice => Self::hipErrorNoDevice,
            Failure::InvalidHandle => Self::hipErrorInvalidHandle,
            Failure::InvalidPointer => Self::hipErrorInvalidValue,
            Failure::WrongDevice => Self::hipErrorInvalidDevice,
            Failure::OutOfMemory => Self::hipErrorOutOfMemory,
            Failure::CaptureUnsupported => Self::hipErrorStreamCaptureUnsupported,
            Failure::CaptureInvalidated => Self::hipErrorStreamCaptureInvalidated,
            Failure::CaptureImplicit => Self::hipErrorStreamCaptureImplicit,
            Failure::InCallback => Self::hipErrorNotSupported,
            Failure::Fault => Self::hipErrorIllegalAddress,
            Failure::Internal => Self::hipErrorUnknown,
        }
    }
}

/// [`entry`] for a HIP function: it needs a sound device, and a failure becomes the last error.
pub(crate) fn call(name: &'static str, body: impl FnOnce() -> Result) -> hipError_t {
    call_without_device(name, || {
        current_pose()?;
        check_fault()?;
        body()
    })
}

fn call_without_device(name: &'static str, body: impl FnOnce() -> Result) -> hipError_t {
    let status = entry(name, body);
    if status != hipError_t::hipSuccess && status != hipError_t::hipErrorNotReady {
        LAST_ERROR.set(status);
    }
    status
}

/// What `hipPeekAtLastError` would return, for a library that looks at it after a launch.
pub(crate) fn last_error() -> hipError_t {
    check_fault().map_or_else(Into::into, |()| LAST_ERROR.get())
}

/// Fails with `hipErrorInvalidValue` unless the arguments are `valid`.
pub(crate) fn require(valid: bool) -> Result {
    valid.then_some(()).ok_or(hipError_t::hipErrorInvalidValue)
}

/// Checks a device's ordinal.
pub(crate) fn ordinal(device: c_int) -> Result<usize> {
    let device = usize::try_from(device).ok();
    let device = device.filter(|&device| device < pose::devices().len());
    device.ok_or(hipError_t::hipErrorInvalidDevice)
}

extern "C" fn hipGetLastError() -> hipError_t {
    infallible_entry("hipGetLastError", Failure::Internal.into(), || {
        let error = last_error();
        LAST_ERROR.set(hipError_t::hipSuccess);
        error
    })
}

extern "C" fn hipPeekAtLastError() -> hipError_t {
    infallible_entry("hipPeekAtLastError", Failure::Internal.into(), last_error)
}
