//! Versions, the current device, peers and limits.

use std::ffi::{c_char, c_int, c_uint};

use hip_sys::{hipError_t, hipLimit_t};
use rocm_core::Export;

use super::{Outcome, answer, forward, on_device, put};
use crate::cuda::context::{self, checked};
use crate::cuda::driver::*;

/// HIP 7.0.0, the release whose interface this is.
const VERSION: c_int = 70_000_000;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipInit, hipRuntimeGetVersion, hipGetDeviceCount, hipGetDevice, hipSetDevice,
        hipDeviceGetPCIBusId, hipDeviceSynchronize, hipDeviceCanAccessPeer,
        hipDeviceEnablePeerAccess, hipDeviceGetLimit, hipDeviceSetLimit,
    )
}

forward! {
    hipDeviceSynchronize => cuCtxSynchronize();
}

extern "C" fn hipInit(flags: c_uint) -> hipError_t {
    // SAFETY: the call has no preconditions.
    answer(|| unsafe { cuInit(flags) }.check())
}

unsafe extern "C" fn hipRuntimeGetVersion(version: *mut c_int) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    answer(|| unsafe { put(version, VERSION) })
}

unsafe extern "C" fn hipGetDeviceCount(count: *mut c_int) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    answer(|| unsafe { cuDeviceGetCount(count) }.check())
}

unsafe extern "C" fn hipGetDevice(device: *mut c_int) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    answer(|| unsafe { put(device, context::current_device()?) })
}

extern "C" fn hipSetDevice(device: c_int) -> hipError_t {
    answer(|| context::set_device(device))
}

unsafe extern "C" fn hipDeviceGetPCIBusId(
    id: *mut c_char,
    length: c_int,
    device: c_int,
) -> hipError_t {
    answer(|| {
        // SAFETY: the caller passes `length` writable bytes.
        unsafe { cuDeviceGetPCIBusId(id, length, checked(device)?) }.check()?;
        for index in 0..usize::try_from(length).unwrap_or(0) {
            // SAFETY: the driver has written every byte up to the first NUL or the buffer's end.
            let byte = unsafe { &mut *id.cast::<u8>().add(index) };
            if *byte == 0 {
                break;
            }
            // HIP writes the address as sysfs does.
            byte.make_ascii_lowercase();
        }
        Ok(())
    })
}

unsafe extern "C" fn hipDeviceCanAccessPeer(
    can: *mut c_int,
    device: c_int,
    peer: c_int,
) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    answer(|| unsafe { cuDeviceCanAccessPeer(can, checked(device)?, checked(peer)?) }.check())
}

extern "C" fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> hipError_t {
    // SAFETY: a primary context is retained for good.
    answer(|| unsafe { cuCtxEnablePeerAccess(peer_context(peer)?, flags) }.check())
}

fn peer_context(peer: c_int) -> Outcome<CUcontext> {
    if peer == context::current_device()? {
        return Err(hipError_t::hipErrorInvalidDevice);
    }
    context::primary(peer)
}

unsafe extern "C" fn hipDeviceGetLimit(value: *mut usize, limit: hipLimit_t) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    on_device(|| unsafe { cuCtxGetLimit(value, cuda_limit(limit)?) }.check())
}

extern "C" fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) -> hipError_t {
    // SAFETY: the driver checks the value.
    on_device(|| unsafe { cuCtxSetLimit(cuda_limit(limit)?, value) }.check())
}

fn cuda_limit(limit: hipLimit_t) -> Outcome<c_uint> {
    match limit {
        hipLimit_t::hipLimitStackSize => Ok(0),
        hipLimit_t::hipLimitPrintfFifoSize => Ok(1),
        hipLimit_t::hipLimitMallocHeapSize => Ok(2),
        _ => Err(hipError_t::hipErrorUnsupportedLimit),
    }
}
