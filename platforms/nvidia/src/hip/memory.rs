//! Device, pinned and managed memory.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use hip_sys::{hipError_t, hipMemoryAdvise, hipStream_t};
use rocm_core::Export;

use super::{Outcome, answer, forward, on_device, put};
use crate::cuda::context::checked;
use crate::cuda::driver::*;

/// HIP's pinned memory is always both portable and mapped. The flags have CUDA's values.
const EVERYWHERE: c_uint = hip_sys::hipHostMallocPortable | hip_sys::hipHostMallocMapped;

/// The ordinal that means the host, to HIP and to CUDA.
const HOST: c_int = -1;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipMemGetInfo, hipMalloc, hipExtMallocWithFlags, hipFree, hipHostMalloc, hipHostFree,
        hipHostRegister, hipHostUnregister, hipHostGetDevicePointer, hipMallocManaged,
        hipMemPrefetchAsync, hipMemAdvise,
    )
}

forward! {
    hipMemGetInfo => cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    hipHostUnregister => cuMemHostUnregister(address: *mut c_void);
    hipHostGetDevicePointer =>
        cuMemHostGetDevicePointer_v2(device: *mut *mut c_void, host: *mut c_void, flags: c_uint);
    hipMallocManaged => cuMemAllocManaged(address: *mut *mut c_void, bytes: usize, flags: c_uint);
}

/// Allocates as HIP does: the address is null after a failure, and for no bytes.
///
/// # Safety
/// `address` is null or writable.
#[inline]
pub(super) unsafe fn allocate(
    address: *mut *mut c_void,
    bytes: usize,
    call: impl FnOnce() -> CUresult,
) -> hipError_t {
    on_device(|| {
        // SAFETY: the caller vouches for `address`.
        unsafe { put(address, ptr::null_mut()) }?;
        match bytes {
            0 => Ok(()),
            1..=0x7fff_ffff_ffff_ffff => call().check(),
            _ => Err(hipError_t::hipErrorOutOfMemory),
        }
    })
}

/// Frees as HIP does: null is accepted.
#[inline]
pub(super) fn free(address: *mut c_void, call: impl FnOnce() -> CUresult) -> hipError_t {
    on_device(|| {
        if address.is_null() {
            Ok(())
        } else {
            call().check()
        }
    })
}

unsafe extern "C" fn hipMalloc(address: *mut *mut c_void, bytes: usize) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    unsafe { allocate(address, bytes, || cuMemAlloc_v2(address, bytes)) }
}

unsafe extern "C" fn hipExtMallocWithFlags(
    address: *mut *mut c_void,
    bytes: usize,
    flags: c_uint,
) -> hipError_t {
    if flags != hip_sys::hipDeviceMallocDefault {
        return unsupported();
    }
    // SAFETY: the contract is the same.
    unsafe { hipMalloc(address, bytes) }
}

unsafe extern "C" fn hipFree(address: *mut c_void) -> hipError_t {
    // SAFETY: the caller gives up the allocation.
    free(address, || unsafe { cuMemFree_v2(address) })
}

unsafe extern "C" fn hipHostMalloc(
    address: *mut *mut c_void,
    bytes: usize,
    flags: c_uint,
) -> hipError_t {
    // CUDA's pinned memory is coherent, which meets either request.
    let flags = flags & !(hip_sys::hipHostMallocCoherent | hip_sys::hipHostMallocNonCoherent);
    if flags & !(EVERYWHERE | hip_sys::hipHostMallocWriteCombined) != 0 {
        return unsupported();
    }
    // SAFETY: the caller passes an out-parameter.
    unsafe {
        allocate(address, bytes, || {
            cuMemHostAlloc(address, bytes, flags | EVERYWHERE)
        })
    }
}

unsafe extern "C" fn hipHostFree(address: *mut c_void) -> hipError_t {
    // SAFETY: the caller gives up the allocation.
    free(address, || unsafe { cuMemFreeHost(address) })
}

unsafe extern "C" fn hipHostRegister(
    address: *mut c_void,
    bytes: usize,
    flags: c_uint,
) -> hipError_t {
    // Coherent memory meets this request, and CUDA would take its bit to mean read-only.
    let flags = flags & !hip_sys::hipExtHostRegisterCoarseGrained;
    if flags & !(EVERYWHERE | hip_sys::hipHostRegisterIoMemory) != 0 {
        return unsupported();
    }
    // SAFETY: the caller keeps the range allocated while it is registered.
    on_device(|| unsafe { cuMemHostRegister_v2(address, bytes, flags | EVERYWHERE) }.check())
}

unsafe extern "C" fn hipMemPrefetchAsync(
    address: *const c_void,
    bytes: usize,
    device: c_int,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the caller passes managed memory and a live stream.
    on_device(|| unsafe { cuMemPrefetchAsync(address, bytes, location(device)?, stream) }.check())
}

unsafe extern "C" fn hipMemAdvise(
    address: *const c_void,
    bytes: usize,
    advice: hipMemoryAdvise,
    device: c_int,
) -> hipError_t {
    on_device(|| {
        let device = match advice {
            hipMemoryAdvise::hipMemAdviseSetReadMostly
            | hipMemoryAdvise::hipMemAdviseUnsetReadMostly
            | hipMemoryAdvise::hipMemAdviseUnsetPreferredLocation => HOST,
            hipMemoryAdvise::hipMemAdviseSetPreferredLocation
            | hipMemoryAdvise::hipMemAdviseSetAccessedBy
            | hipMemoryAdvise::hipMemAdviseUnsetAccessedBy => location(device)?,
            _ => return Err(hipError_t::hipErrorNotSupported),
        };
        // SAFETY: the caller passes managed memory.
        unsafe { cuMemAdvise(address, bytes, advice, device) }.check()
    })
}

fn location(device: c_int) -> Outcome<CUdevice> {
    if device == HOST {
        Ok(HOST)
    } else {
        checked(device)
    }
}

fn unsupported() -> hipError_t {
    answer(|| Err(hipError_t::hipErrorNotSupported))
}
