//! The driver's C types and constants. A handle is HIP's, so it can go to `hip::sys` too.
#![expect(non_camel_case_types, non_snake_case, reason = "the names are CUDA's")]

mod memory;
mod status;

use std::ffi::{c_char, c_int, c_uint, c_void};

use hip::sys as hip_sys;

pub use super::attribute::{
    CUdevice_attribute_enum, CUdevice_attribute_enum as CUdevice_attribute,
};
use crate::status::c_enums;
pub use memory::*;
pub use status::{CUresult, cudaError_enum};

/// A device's ordinal.
pub type CUdevice = c_int;
/// An address on a device.
pub type CUdeviceptr = u64;
/// A token for a device. HIP has no contexts, so it points to nothing.
pub type CUcontext = *mut CUctx_st;
/// A stream.
pub type CUstream = hip_sys::hipStream_t;
/// An event.
pub type CUevent = hip_sys::hipEvent_t;
/// A module.
pub type CUmodule = hip_sys::hipModule_t;
/// A kernel.
pub type CUfunction = hip_sys::hipFunction_t;
/// A captured graph.
pub type CUgraph = hip_sys::hipGraph_t;
/// A graph that is ready to launch.
pub type CUgraphExec = hip_sys::hipGraphExec_t;
/// A function for a stream to call on the host.
pub type CUhostFn = Option<unsafe extern "C" fn(data: *mut c_void)>;

/// What a [`CUcontext`] seems to point to.
#[derive(Debug)]
pub enum CUctx_st {}

/// Further settings of a context. There are none, so a pointer to them is null.
#[derive(Debug)]
pub enum CUctxCreateParams {}

/// A device's unique identifier.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CUuuid {
    /// Its bytes.
    pub bytes: [c_char; 16],
}

/// How to make a graph ready. Flags combine with `|`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CUgraphInstantiate_flags_enum(pub c_uint);
pub use CUgraphInstantiate_flags_enum as CUgraphInstantiate_flags;

impl CUgraphInstantiate_flags {
    /// Changes nothing: a graph owns its allocations, and reuses them.
    pub const CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH: Self = Self(1);
    /// A hint, which is ignored.
    pub const CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD: Self = Self(2);
    /// An error: a kernel cannot launch a graph.
    pub const CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH: Self = Self(4);
    /// A hint, which is ignored.
    pub const CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY: Self = Self(8);
}

impl std::ops::BitOr for CUgraphInstantiate_flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

c_enums! {
    /// How the host waits for a device.
    CUctx_flags_enum | CUctx_flags: u32 {
        CU_CTX_SCHED_AUTO = 0,
        CU_CTX_SCHED_SPIN = 1,
        CU_CTX_SCHED_YIELD = 2,
        CU_CTX_SCHED_BLOCKING_SYNC = 4,
    }
    /// The kind of an event.
    CUevent_flags_enum | CUevent_flags: u32 {
        CU_EVENT_DEFAULT = 0,
        CU_EVENT_BLOCKING_SYNC = 1,
        CU_EVENT_DISABLE_TIMING = 2,
    }
    /// A preference for the split between cache and shared memory.
    CUfunc_cache_enum | CUfunc_cache: u32 {
        CU_FUNC_CACHE_PREFER_NONE = 0,
        CU_FUNC_CACHE_PREFER_SHARED = 1,
        CU_FUNC_CACHE_PREFER_L1 = 2,
        CU_FUNC_CACHE_PREFER_EQUAL = 3,
    }
    /// Something to ask a kernel.
    CUfunction_attribute_enum | CUfunction_attribute: u32 {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
        CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
        CU_FUNC_ATTRIBUTE_BINARY_VERSION = 6,
        CU_FUNC_ATTRIBUTE_CACHE_MODE_CA = 7,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
    }
    /// A device's limit.
    CUlimit_enum | CUlimit: u32 {
        CU_LIMIT_STACK_SIZE = 0,
        CU_LIMIT_PRINTF_FIFO_SIZE = 1,
        CU_LIMIT_MALLOC_HEAP_SIZE = 2,
        CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH = 3,
        CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT = 4,
        CU_LIMIT_MAX_L2_FETCH_GRANULARITY = 5,
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE = 6,
    }
    /// Who may use unified memory.
    CUmemAttach_flags_enum | CUmemAttach_flags: u32 {
        CU_MEM_ATTACH_GLOBAL = 1,
        CU_MEM_ATTACH_HOST = 2,
        CU_MEM_ATTACH_SINGLE = 4,
    }
    /// How to count occupancy. Both give the same.
    CUoccupancy_flags_enum | CUoccupancy_flags: u32 {
        CU_OCCUPANCY_DEFAULT = 0,
        CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE = 1,
    }
    /// Which threads a capture restricts. In every mode it is the capturing one alone.
    CUstreamCaptureMode_enum | CUstreamCaptureMode: u32 {
        CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
        CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
        CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    }
    /// Whether a stream's work is being captured.
    CUstreamCaptureStatus_enum | CUstreamCaptureStatus: u32 {
        CU_STREAM_CAPTURE_STATUS_NONE = 0,
        CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
        CU_STREAM_CAPTURE_STATUS_INVALIDATED = 2,
    }
}

/// Has `stream` call `function` with `data` on the host, after its earlier work.
///
/// # Safety
/// As for [`launch_host_function`](super::result::stream::launch_host_function).
pub unsafe fn cuLaunchHostFunc(
    stream: CUstream,
    function: CUhostFn,
    data: *mut c_void,
) -> CUresult {
    // SAFETY: the caller's promise.
    CUresult::of(unsafe { hip::call!(hip_sys::hipLaunchHostFunc(stream, function, data)) })
}
