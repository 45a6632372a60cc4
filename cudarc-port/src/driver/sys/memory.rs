//! Pinned memory, managed memory and pools.

use std::ffi::{c_int, c_uint, c_void};

use hip::call;
use hip::sys as hip_sys;

use super::{CUdevice, CUdeviceptr, CUresult};
use crate::status::c_enums;

/// A pool of device memory.
pub type CUmemoryPool = hip_sys::hipMemPool_t;

/// Pinned memory that every device can use.
pub const CU_MEMHOSTALLOC_PORTABLE: u32 = 1;
/// Pinned memory that kernels can use.
pub const CU_MEMHOSTALLOC_DEVICEMAP: u32 = 2;
/// Pinned memory that is fast to copy to a device, and slow for the host to read.
pub const CU_MEMHOSTALLOC_WRITECOMBINED: u32 = 4;
/// Registered memory that every device can use.
pub const CU_MEMHOSTREGISTER_PORTABLE: u32 = 1;
/// Registered memory that kernels can use.
pub const CU_MEMHOSTREGISTER_DEVICEMAP: u32 = 2;
/// Registered memory that belongs to another piece of hardware.
pub const CU_MEMHOSTREGISTER_IOMEMORY: u32 = 4;
/// Registered memory that devices only read.
pub const CU_MEMHOSTREGISTER_READ_ONLY: u32 = 8;

/// A place that managed memory can be in.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CUmemLocation_st {
    /// Its kind.
    pub type_: CUmemLocationType,
    /// The device's ordinal, if it is one.
    pub id: c_int,
}
pub use CUmemLocation_st as CUmemLocation;

c_enums! {
    /// The kind of a [`CUmemLocation`]. HIP picks the host's NUMA node itself.
    CUmemLocationType_enum | CUmemLocationType: u32 {
        CU_MEM_LOCATION_TYPE_INVALID = 0,
        CU_MEM_LOCATION_TYPE_DEVICE = 1,
        CU_MEM_LOCATION_TYPE_HOST = 2,
        CU_MEM_LOCATION_TYPE_HOST_NUMA = 3,
        CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT = 4,
        CU_MEM_LOCATION_TYPE_MAX = 2147483647,
    }
    /// How managed memory will be used.
    CUmem_advise_enum | CUmem_advise: u32 {
        CU_MEM_ADVISE_SET_READ_MOSTLY = 1,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY = 2,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION = 3,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION = 4,
        CU_MEM_ADVISE_SET_ACCESSED_BY = 5,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY = 6,
    }
    /// A setting or a figure of a pool.
    CUmemPool_attribute_enum | CUmemPool_attribute: u32 {
        CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES = 1,
        CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC = 2,
        CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES = 3,
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
        CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH = 6,
        CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7,
        CU_MEMPOOL_ATTR_USED_MEM_HIGH = 8,
    }
}

/// Locks `bytes` of the host's memory in place, with `CU_MEMHOSTREGISTER_` flags.
///
/// # Safety
/// As for `hipHostRegister`.
pub unsafe fn cuMemHostRegister_v2(start: *mut c_void, bytes: usize, flags: c_uint) -> CUresult {
    // CUDA's bit for read-only memory, which only permits, asks HIP for memory that is not coherent.
    let flags = flags & !CU_MEMHOSTREGISTER_READ_ONLY;
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipHostRegister(start, bytes, flags)) })
}

/// Undoes [`cuMemHostRegister_v2`].
///
/// # Safety
/// As for `hipHostUnregister`.
pub unsafe fn cuMemHostUnregister(start: *mut c_void) -> CUresult {
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipHostUnregister(start)) })
}

/// Writes the address at which kernels find pinned or registered memory.
///
/// # Safety
/// As for `hipHostGetDevicePointer`.
pub unsafe fn cuMemHostGetDevicePointer_v2(
    out: *mut CUdeviceptr,
    start: *mut c_void,
    flags: c_uint,
) -> CUresult {
    // SAFETY: the caller's promise, and an address has the size of a pointer.
    CUresult::of(unsafe { call!(hip_sys::hipHostGetDevicePointer(out.cast(), start, flags)) })
}

/// Writes the device's default pool. Slices come from another, which keeps what they free until
/// [`mem_get_info`](crate::driver::result::mem_get_info) is called or memory runs out.
///
/// # Safety
/// As for `hipDeviceGetDefaultMemPool`.
pub unsafe fn cuDeviceGetDefaultMemPool(out: *mut CUmemoryPool, device: CUdevice) -> CUresult {
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipDeviceGetDefaultMemPool(out, device)) })
}

/// Writes an attribute of a pool: an `int` for the three on reuse, and otherwise a `u64`.
///
/// # Safety
/// As for `hipMemPoolGetAttribute`.
pub unsafe fn cuMemPoolGetAttribute(
    pool: CUmemoryPool,
    attribute: CUmemPool_attribute,
    out: *mut c_void,
) -> CUresult {
    let attribute = hip_sys::hipMemPoolAttr(attribute as _);
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipMemPoolGetAttribute(pool, attribute, out)) })
}

/// Sets an attribute of a pool.
///
/// # Safety
/// As for `hipMemPoolSetAttribute`.
pub unsafe fn cuMemPoolSetAttribute(
    pool: CUmemoryPool,
    attribute: CUmemPool_attribute,
    value: *mut c_void,
) -> CUresult {
    let attribute = hip_sys::hipMemPoolAttr(attribute as _);
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipMemPoolSetAttribute(pool, attribute, value)) })
}

/// Makes a pool give back unused memory, down to `keep` bytes.
///
/// # Safety
/// As for `hipMemPoolTrimTo`.
pub unsafe fn cuMemPoolTrimTo(pool: CUmemoryPool, keep: usize) -> CUresult {
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { call!(hip_sys::hipMemPoolTrimTo(pool, keep)) })
}
