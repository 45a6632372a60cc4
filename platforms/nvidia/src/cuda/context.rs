//! HIP's current device, kept as the thread's current primary context.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use hip_sys::hipError_t;

use super::driver::*;
use crate::hip::Outcome;

/// Each device's primary context, or null before its first use. They are never released.
static PRIMARY: LazyLock<Box<[AtomicPtr<std::ffi::c_void>]>> = LazyLock::new(|| {
    let mut count = 0;
    // SAFETY: `count` is writable. A failure leaves it 0, which makes every ordinal invalid.
    let _ = unsafe { cuDeviceGetCount(&mut count) };
    (0..count).map(|_| AtomicPtr::default()).collect()
});

/// An address that is neither a context's nor null.
const UNBOUND: CUcontext = ptr::dangling_mut();

thread_local! {
    /// The primary context that this thread was last seen on, and its device.
    static BOUND: Cell<(CUcontext, c_int)> = const { Cell::new((UNBOUND, 0)) };
}

/// The current device. Its primary context is current when this returns.
#[inline]
pub(crate) fn current_device() -> Outcome<c_int> {
    let mut context = ptr::null_mut();
    // SAFETY: `context` is writable.
    unsafe { cuCtxGetCurrent(&mut context) }.check()?;
    match BOUND.get() {
        (bound, device) if bound == context => Ok(device),
        _ => follow(context),
    }
}

/// Catches up with a context that other code made current, or with there being none.
#[cold]
fn follow(context: CUcontext) -> Outcome<c_int> {
    let mut device = 0;
    if !context.is_null() {
        // SAFETY: `device` is writable.
        unsafe { cuCtxGetDevice(&mut device) }.check()?;
    }
    set_device(device)?;
    Ok(device)
}

/// Gives a context to a thread on its first call. Later it costs no call to the driver.
#[inline]
pub(crate) fn enter() -> Outcome {
    if BOUND.get().0 == UNBOUND {
        current_device()?;
    }
    Ok(())
}

/// Makes `device`'s primary context current.
pub(crate) fn set_device(device: c_int) -> Outcome {
    let context = primary(device)?;
    // SAFETY: the context is retained for good.
    unsafe { cuCtxSetCurrent(context) }.check()?;
    BOUND.set((context, device));
    Ok(())
}

/// `device`'s primary context.
pub(crate) fn primary(device: c_int) -> Outcome<CUcontext> {
    let slot = &PRIMARY[checked(device)? as usize];
    let mut context = slot.load(Ordering::Acquire);
    if context.is_null() {
        // SAFETY: `context` is writable. Threads that race here are given the same context.
        unsafe { cuDevicePrimaryCtxRetain(&mut context, device) }.check()?;
        slot.store(context, Ordering::Release);
    }
    Ok(context)
}

/// `device`, if there is such a device.
pub(crate) fn checked(device: c_int) -> Outcome<CUdevice> {
    match usize::try_from(device) {
        Ok(index) if index < PRIMARY.len() => Ok(device),
        _ => Err(hipError_t::hipErrorInvalidDevice),
    }
}
