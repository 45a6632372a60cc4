//! Allocating, placing and freeing raw memory.

use std::ffi::{c_int, c_uint, c_void};

use hip::interop::output;
use hip::sys as hip_sys;
use hip::{Buffer, call};

use super::{Result, address, current_device, pointer};
use crate::driver::safe::{list_raw, reclaim};
use crate::driver::sys::{self, CUdeviceptr, CUmemLocationType, CUstream};
use crate::status::{WithStatus, invalid};

/// `hipMalloc`. Free it with [`free_sync`] or its kin, and not through `hip::sys`. Until then a
/// [`DevicePtr`](crate::driver::DevicePtr) may stand for it.
pub unsafe fn malloc_sync(bytes: usize) -> Result<CUdeviceptr> {
    let device = current_device().status()?;
    // SAFETY: on success the call has written its one output.
    let allocate = || unsafe { output(|out| call!(hip_sys::hipMalloc(out, bytes))) };
    let start = hip::interop::allocating(allocate).status()?;
    if bytes > 0 {
        // SAFETY: the allocation is new, and freeing it takes it off the list.
        list_raw(unsafe { Buffer::borrow_raw(&device, start.cast(), bytes) });
    }
    Ok(address(start))
}

/// As [`malloc_sync`], whose memory is ready for any stream.
pub unsafe fn malloc_async(_stream: CUstream, bytes: usize) -> Result<CUdeviceptr> {
    // SAFETY: the caller's promise.
    unsafe { malloc_sync(bytes) }
}

/// `hipMallocManaged`.
pub unsafe fn malloc_managed(bytes: usize, flags: sys::CUmemAttach_flags) -> Result<CUdeviceptr> {
    // SAFETY: on success the call has written its one output.
    let start = unsafe { output(|out| call!(hip_sys::hipMallocManaged(out, bytes, flags as u32))) };
    Ok(address(start.status()?))
}

/// `hipHostMalloc`, with `CU_MEMHOSTALLOC_` flags. As in CUDA with unified addressing, the memory
/// is portable and mapped whatever they say.
pub unsafe fn malloc_host(bytes: usize, flags: c_uint) -> Result<*mut c_void> {
    let flags = host_flags(flags).status()?;
    // SAFETY: on success the call has written its one output.
    unsafe { output(|out| call!(hip_sys::hipHostMalloc(out, bytes, flags))) }.status()
}

/// HIP's flags for a set of `CU_MEMHOSTALLOC_` ones, which have the same bits.
pub(crate) fn host_flags(flags: c_uint) -> hip::Result<c_uint> {
    if flags > 7 {
        return Err(invalid(format_args!(
            "{flags:#x} is no set of CU_MEMHOSTALLOC_ flags"
        )));
    }
    Ok(flags | hip_sys::hipHostMallocPortable | hip_sys::hipHostMallocMapped)
}

/// `hipHostFree`.
pub unsafe fn free_host(start: *mut c_void) -> Result {
    // SAFETY: the caller's promise.
    unsafe { call!(hip_sys::hipHostFree(start)) }.status()
}

/// `hipFree`. It also frees what [`CudaSlice::leak`](crate::driver::CudaSlice::leak) gave.
pub unsafe fn free_sync(start: CUdeviceptr) -> Result {
    if let Some(leaked) = reclaim(start) {
        return leaked.device().synchronize().status();
    }
    // SAFETY: the caller's promise.
    unsafe { call!(hip_sys::hipFree(pointer(start))) }.status()
}

/// As [`free_sync`], which waits for every stream.
pub unsafe fn free_async(start: CUdeviceptr, _stream: CUstream) -> Result {
    // SAFETY: the caller's promise.
    unsafe { free_sync(start) }
}

/// cudarc's other name for [`free_sync`].
pub unsafe fn memory_free(start: CUdeviceptr) -> Result {
    // SAFETY: the caller's promise.
    unsafe { free_sync(start) }
}

/// HIP's number for a device or the host.
fn place(location: sys::CUmemLocation) -> Result<c_int> {
    match location.type_ {
        CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE if location.id >= 0 => Ok(location.id),
        CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST
        | CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST_NUMA
        | CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => Ok(hip_sys::hipCpuDeviceId),
        _ => Err(invalid(format_args!(
            "{location:?} is neither a device nor the host"
        )))
        .status(),
    }
}

/// `hipMemAdvise`. Advice that concerns no place ignores `location`.
pub unsafe fn mem_advise(
    start: CUdeviceptr,
    bytes: usize,
    advice: sys::CUmem_advise,
    location: sys::CUmemLocation,
) -> Result {
    use sys::CUmem_advise::*;
    let place = match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY
        | CU_MEM_ADVISE_UNSET_READ_MOSTLY
        | CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => current_device().status()?.as_raw(),
        _ => place(location)?,
    };
    let advice = hip_sys::hipMemoryAdvise(advice as _);
    // SAFETY: the caller's promise.
    unsafe { call!(hip_sys::hipMemAdvise(pointer(start), bytes, advice, place)) }.status()
}

/// `hipMemPrefetchAsync`.
pub unsafe fn mem_prefetch_async(
    start: CUdeviceptr,
    bytes: usize,
    location: sys::CUmemLocation,
    stream: CUstream,
) -> Result {
    let (start, place) = (pointer(start), place(location)?);
    // SAFETY: the caller's promise.
    unsafe { call!(hip_sys::hipMemPrefetchAsync(start, bytes, place, stream)) }.status()
}

/// A device's default pool.
pub mod mem_pool {
    use super::{Result, c_void, sys};

    /// `hipMemPoolTrimTo`.
    pub unsafe fn trim_to(pool: sys::CUmemoryPool, keep: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemPoolTrimTo(pool, keep) }.result()
    }

    /// `hipMemPoolGetAttribute`.
    pub unsafe fn get_attribute(
        pool: sys::CUmemoryPool,
        attribute: sys::CUmemPool_attribute,
        out: *mut c_void,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemPoolGetAttribute(pool, attribute, out) }.result()
    }

    /// `hipMemPoolSetAttribute`.
    pub unsafe fn set_attribute(
        pool: sys::CUmemoryPool,
        attribute: sys::CUmemPool_attribute,
        value: *mut c_void,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemPoolSetAttribute(pool, attribute, value) }.result()
    }
}
