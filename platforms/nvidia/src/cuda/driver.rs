//! The CUDA driver's functions.
//!
//! HIP's types stand for CUDA's where the layout and the values are the same. Where CUDA 13 has a
//! newer version of a function, the one that CUDA 12.0 has is used: drivers keep them all.

use std::ffi::{c_char, c_int, c_uint, c_void};

use hip_sys::{
    hipEvent_t, hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipHostFn_t, hipMemPool_t,
    hipMemPoolAttr, hipMemPoolProps, hipMemoryAdvise, hipStream_t, hipStreamCaptureMode,
    hipStreamCaptureStatus,
};

use super::{SharedLibrary, functions};

pub(crate) static DRIVER: SharedLibrary =
    SharedLibrary::new("the NVIDIA driver", &[(0, "libcuda.so.1")]);

/// The driver's status. [`CUresult::check`] turns it into HIP's.
#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CUresult(pub(crate) c_uint);

impl CUresult {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const NO_DEVICE: Self = Self(100);
    pub(crate) const NOT_SUPPORTED: Self = Self(801);
}

pub(crate) type CUcontext = *mut c_void;
/// A device's ordinal.
pub(crate) type CUdevice = c_int;
pub(crate) type CUdeviceptr = *mut c_void;

const _: () = assert!(size_of::<CUdeviceptr>() == 8, "CUDA needs a 64-bit target");
const _: () = assert!(size_of::<hipMemPoolProps>() == 88);

/// The source or the destination in a [`CUDA_MEMCPY2D`].
#[repr(C)]
pub(crate) struct Rows {
    x: usize,
    y: usize,
    memory_type: c_uint,
    host: *const c_void,
    device: *const c_void,
    array: *mut c_void,
    pitch: usize,
}

impl Rows {
    /// Rows in memory of any kind.
    pub(crate) fn new(address: *const c_void, pitch: usize) -> Self {
        const UNIFIED: c_uint = 4;
        Self {
            x: 0,
            y: 0,
            memory_type: UNIFIED,
            host: std::ptr::null(),
            device: address,
            array: std::ptr::null_mut(),
            pitch,
        }
    }
}

#[repr(C)]
pub(crate) struct CUDA_MEMCPY2D {
    pub(crate) source: Rows,
    pub(crate) destination: Rows,
    pub(crate) width: usize,
    pub(crate) height: usize,
}

#[repr(C)]
#[derive(Default)]
pub(crate) struct CUgraphExecUpdateResultInfo {
    pub(crate) result: c_uint,
    pub(crate) error_node: hipGraphNode_t,
    error_from_node: hipGraphNode_t,
}

functions! {
    DRIVER -> CUresult, missing CUresult::NOT_SUPPORTED;

    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    fn cuDeviceGetUuid_v2(uuid: *mut [c_char; 16], device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice);
    fn cuDeviceGetPCIBusId(id: *mut c_char, length: c_int, device: CUdevice);
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);

    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxSetCurrent(context: CUcontext);
    fn cuCtxGetDevice(device: *mut CUdevice);
    fn cuCtxSynchronize();
    fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);
    fn cuCtxGetLimit(value: *mut usize, limit: c_uint);
    fn cuCtxSetLimit(limit: c_uint, value: usize);
    fn cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int);

    fn cuStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, priority: c_int);
    fn cuStreamGetPriority(stream: hipStream_t, priority: *mut c_int);
    fn cuStreamDestroy_v2(stream: hipStream_t);
    fn cuStreamSynchronize(stream: hipStream_t);
    fn cuStreamQuery(stream: hipStream_t);
    fn cuStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint);
    fn cuLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, data: *mut c_void);

    fn cuEventCreate(event: *mut hipEvent_t, flags: c_uint);
    fn cuEventRecord(event: hipEvent_t, stream: hipStream_t);
    fn cuEventQuery(event: hipEvent_t);
    fn cuEventSynchronize(event: hipEvent_t);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: hipEvent_t, end: hipEvent_t);
    fn cuEventDestroy_v2(event: hipEvent_t);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(address: *mut c_void);
    fn cuMemHostRegister_v2(address: *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemHostUnregister(address: *mut c_void);
    fn cuMemHostGetDevicePointer_v2(device: *mut CUdeviceptr, host: *mut c_void, flags: c_uint);
    fn cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint);
    fn cuMemPrefetchAsync(address: *const c_void, bytes: usize, to: CUdevice, stream: hipStream_t);
    fn cuMemAdvise(address: *const c_void, bytes: usize, advice: hipMemoryAdvise, device: CUdevice);

    fn cuDeviceGetDefaultMemPool(pool: *mut hipMemPool_t, device: CUdevice);
    fn cuMemPoolCreate(pool: *mut hipMemPool_t, properties: *const hipMemPoolProps);
    fn cuMemPoolDestroy(pool: hipMemPool_t);
    fn cuMemPoolTrimTo(pool: hipMemPool_t, keep: usize);
    fn cuMemPoolSetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void);
    fn cuMemPoolGetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void);
    fn cuMemAllocAsync(address: *mut CUdeviceptr, bytes: usize, stream: hipStream_t);
    fn cuMemAllocFromPoolAsync(
        address: *mut CUdeviceptr, bytes: usize, pool: hipMemPool_t, stream: hipStream_t,
    );
    fn cuMemFreeAsync(address: CUdeviceptr, stream: hipStream_t);

    fn cuMemcpyAsync(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: hipStream_t);
    fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: hipStream_t);
    fn cuMemcpyPeerAsync(
        to: CUdeviceptr, to_context: CUcontext, from: *const c_void, from_context: CUcontext,
        bytes: usize, stream: hipStream_t,
    );
    fn cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: hipStream_t);
    fn cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: hipStream_t);
    fn cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: hipStream_t);
    fn cuMemsetD2D8Async(
        to: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize, stream: hipStream_t,
    );

    fn cuStreamBeginCapture_v2(stream: hipStream_t, mode: hipStreamCaptureMode);
    fn cuStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t);
    fn cuStreamIsCapturing(stream: hipStream_t, status: *mut hipStreamCaptureStatus);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut hipStreamCaptureMode);
    fn cuGraphInstantiateWithFlags(executable: *mut hipGraphExec_t, graph: hipGraph_t, flags: u64);
    fn cuGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t);
    fn cuGraphExecUpdate_v2(
        executable: hipGraphExec_t, graph: hipGraph_t, info: *mut CUgraphExecUpdateResultInfo,
    );
    fn cuGraphGetNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize);
    fn cuGraphGetRootNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize);
    fn cuGraphGetEdges_v2(
        graph: hipGraph_t, from: *mut hipGraphNode_t, to: *mut hipGraphNode_t, data: *mut u64,
        count: *mut usize,
    );
    fn cuGraphAddEmptyNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize,
    );
    fn cuGraphAddDependencies(
        graph: hipGraph_t, from: *const hipGraphNode_t, to: *const hipGraphNode_t, count: usize,
    );
    fn cuGraphDebugDotPrint(graph: hipGraph_t, path: *const c_char, flags: c_uint);
    fn cuGraphDestroy(graph: hipGraph_t);
    fn cuGraphExecDestroy(executable: hipGraphExec_t);
}
