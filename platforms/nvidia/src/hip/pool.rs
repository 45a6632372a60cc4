//! Stream-ordered allocation.

use std::ffi::{c_int, c_void};

use hip_sys::{hipError_t, hipMemPool_t, hipMemPoolAttr, hipMemPoolProps, hipStream_t};
use rocm_core::Export;

use super::memory::{allocate, free};
use super::{forward, on_device};
use crate::cuda::context::checked;
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipDeviceGetDefaultMemPool, hipMemPoolCreate, hipMemPoolDestroy, hipMemPoolTrimTo,
        hipMemPoolSetAttribute, hipMemPoolGetAttribute, hipMallocAsync, hipMallocFromPoolAsync,
        hipFreeAsync,
    )
}

forward! {
    hipMemPoolCreate => cuMemPoolCreate(pool: *mut hipMemPool_t, properties: *const hipMemPoolProps);
    hipMemPoolDestroy => cuMemPoolDestroy(pool: hipMemPool_t);
    hipMemPoolTrimTo => cuMemPoolTrimTo(pool: hipMemPool_t, keep: usize);
    hipMemPoolSetAttribute =>
        cuMemPoolSetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void);
    hipMemPoolGetAttribute =>
        cuMemPoolGetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void);
}

unsafe extern "C" fn hipDeviceGetDefaultMemPool(
    pool: *mut hipMemPool_t,
    device: c_int,
) -> hipError_t {
    // SAFETY: the caller passes an out-parameter.
    on_device(|| unsafe { cuDeviceGetDefaultMemPool(pool, checked(device)?) }.check())
}

unsafe extern "C" fn hipMallocAsync(
    address: *mut *mut c_void,
    bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the caller passes an out-parameter and a live stream.
    unsafe { allocate(address, bytes, || cuMemAllocAsync(address, bytes, stream)) }
}

unsafe extern "C" fn hipMallocFromPoolAsync(
    address: *mut *mut c_void,
    bytes: usize,
    pool: hipMemPool_t,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the caller passes an out-parameter, and a live pool and stream.
    unsafe {
        allocate(address, bytes, || {
            cuMemAllocFromPoolAsync(address, bytes, pool, stream)
        })
    }
}

unsafe extern "C" fn hipFreeAsync(address: *mut c_void, stream: hipStream_t) -> hipError_t {
    // SAFETY: the caller gives up the allocation, and passes a live stream.
    free(address, || unsafe { cuMemFreeAsync(address, stream) })
}
