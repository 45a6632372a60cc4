//! The C functions that a library from `cudaforge` calls.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hip::{Device, Error, ErrorKind};
use rocm_core::{Library, Platform, platform};

use super::result::{DriverError, Result};
use super::sys::{CUdevice_attribute, CUresult};
use crate::lock;
use crate::status::{Status, WithStatus, invalid, size, unsupported};

/// Whether [`FAILURE`] may hold an error, so that most calls need no lock.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// Why a library's function left its output unwritten. Most such functions return no status.
static FAILURE: Mutex<Option<Error>> = Mutex::new(None);

fn fail(cause: Error) {
    let mut failure = lock(&FAILURE);
    failure.get_or_insert(cause);
    HAS_FAILED.store(true, Ordering::Relaxed);
}

/// Takes the error that a library has left, if any.
#[inline]
pub(super) fn check() -> Result {
    if !HAS_FAILED.load(Ordering::Relaxed) {
        return Ok(());
    }
    let mut failure = lock(&FAILURE);
    HAS_FAILED.store(false, Ordering::Relaxed);
    failure.take().map_or(Ok(()), Err).status()
}

/// Makes the program's next call an error.
///
/// # Safety
/// `reason` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocm_cudarc_fail(reason: *const c_char) {
    // SAFETY: the caller's promise.
    fail(unsupported(
        unsafe { CStr::from_ptr(reason) }.to_string_lossy(),
    ));
}

/// One of HIP's functions. If there is none, the program's next call is an error.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocm_cudarc_function(name: *const c_char) -> Option<NonNull<c_void>> {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let found = platform::current().and_then(|choice| match choice.platform() {
        Platform::Amd => (Library::Hip.internal_function(&name))
            .ok_or_else(|| Error::new(ErrorKind::MissingSymbol, format_args!("HIP has no {name}"))),
        other => Err(unsupported(format_args!(
            "a library that cudaforge compiled runs on AMD GPUs, and not on the platform {other}"
        ))),
    });
    found.map_err(fail).ok()
}

/// `cudaDeviceGetAttribute`, whose attributes and statuses have the driver's numbers.
#[unsafe(no_mangle)]
extern "C" fn rocm_cudarc_attribute(
    value: Option<&mut c_int>,
    which: u32,
    device: c_int,
) -> CUresult {
    let read = || {
        let mut all = CUdevice_attribute::ALL.iter();
        let which = all.find(|&&it| it as u32 == which);
        let (value, which) = value
            .zip(which)
            .ok_or_else(|| invalid("there is no such attribute"))?;
        *value = which.of(Device::new(size(device, "the device")?)?)?;
        Ok(())
    };
    read().map_or_else(
        |cause| DriverError::of(cause).0,
        |()| CUresult::CUDA_SUCCESS,
    )
}
