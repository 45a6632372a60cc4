//! The C functions that a library from `cudaforge` calls.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use hip::{Device, Error, ErrorKind};
use rocm_core::{Fit, Library, Platform, Target, platform};

use super::result::{DriverError, Result};
use super::sys::{CUdevice_attribute, CUresult};
use crate::lock;
use crate::status::{Status, WithStatus, invalid, size, unsupported};

/// Why a library's function left its output unwritten. Most such functions return no status.
struct Failure {
    cause: Error,
    /// The thread that called the function. Its next call of the port returns the error.
    caller: ThreadId,
    /// Another thread may have been handed the output, so the first other thread to call the port
    /// gets the error too.
    has_told_another: bool,
}

static FAILURES: Mutex<Vec<Failure>> = Mutex::new(Vec::new());
/// Whether [`FAILURES`] has any, so that most calls need no lock.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

fn fail(cause: Error) {
    let (mut failures, caller) = (lock(&FAILURES), thread::current().id());
    if failures.iter().all(|it| it.caller != caller) {
        failures.push(Failure {
            cause,
            caller,
            has_told_another: false,
        });
    }
    HAS_FAILED.store(true, Ordering::Relaxed);
}

/// Takes the error that a library has left, if any.
#[inline]
pub(super) fn check() -> Result {
    match HAS_FAILED.load(Ordering::Relaxed) {
        true => take().map_or(Ok(()), Err).status(),
        false => Ok(()),
    }
}

#[cold]
fn take() -> Option<Error> {
    let (mut failures, caller) = (lock(&FAILURES), thread::current().id());
    if let Some(own) = failures.iter().position(|it| it.caller == caller) {
        HAS_FAILED.store(failures.len() > 1, Ordering::Relaxed);
        return Some(failures.swap_remove(own).cause);
    }
    let other = failures.iter_mut().find(|it| !it.has_told_another)?;
    other.has_told_another = true;
    Some(other.cause.clone())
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

/// Whether code for one of `targets` may run on this device. HIP crashes if it launches none that
/// does, so the program's next call is then an error.
///
/// # Safety
/// `targets` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocm_cudarc_runs(targets: *const c_char, device: c_int) -> bool {
    // SAFETY: the caller's promise.
    let targets = unsafe { CStr::from_ptr(targets) }.to_string_lossy();
    let check = || {
        let own = &Device::new(size(device, "the device")?)?
            .properties()
            .target;
        let fit = |built| Target::new(built).fit(Target::new(own));
        if targets
            .split_whitespace()
            .map(fit)
            .any(|it| it.is_certain() || it == Fit::Unknown)
        {
            return Ok(());
        }
        let error = unsupported(format_args!(
            "cudaforge built a library for {targets}, and the GPU is {own}"
        ));
        Err(error.with_hint("build again with that GPU in ROCM_RS_TARGETS"))
    };
    check().map_err(fail).is_ok()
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
