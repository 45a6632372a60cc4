//! Stream capture and graphs.

use std::ffi::{c_char, c_uint};
use std::ptr;

use hip_sys::{
    hipError_t, hipGraph_t, hipGraphExec_t, hipGraphExecUpdateResult, hipGraphNode_t, hipStream_t,
    hipStreamCaptureMode,
};
use rocm_core::Export;

use super::{forward, on_device, put};
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipStreamBeginCapture, hipStreamEndCapture, hipGraphInstantiateWithFlags, hipGraphLaunch,
        hipGraphExecUpdate, hipGraphGetNodes, hipGraphDebugDotPrint, hipGraphDestroy,
        hipGraphExecDestroy, hipGraphGetRootNodes, hipGraphAddEmptyNode, hipGraphAddDependencies,
        hipGraphGetEdges,
    )
}

forward! {
    hipStreamBeginCapture => cuStreamBeginCapture_v2(stream: hipStream_t, mode: hipStreamCaptureMode);
    hipStreamEndCapture => cuStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t);
    hipGraphInstantiateWithFlags =>
        cuGraphInstantiateWithFlags(executable: *mut hipGraphExec_t, graph: hipGraph_t, flags: u64);
    hipGraphLaunch => cuGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t);
    hipGraphGetNodes =>
        cuGraphGetNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize);
    hipGraphGetRootNodes =>
        cuGraphGetRootNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize);
    hipGraphAddEmptyNode => cuGraphAddEmptyNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize
    );
    hipGraphAddDependencies => cuGraphAddDependencies(
        graph: hipGraph_t, from: *const hipGraphNode_t, to: *const hipGraphNode_t, count: usize
    );
    hipGraphDebugDotPrint =>
        cuGraphDebugDotPrint(graph: hipGraph_t, path: *const c_char, flags: c_uint);
    hipGraphDestroy => cuGraphDestroy(graph: hipGraph_t);
    hipGraphExecDestroy => cuGraphExecDestroy(executable: hipGraphExec_t);
}

/// CUDA's edges can carry 8 bytes of data, and it lists them only with that.
unsafe extern "C" fn hipGraphGetEdges(
    graph: hipGraph_t,
    from: *mut hipGraphNode_t,
    to: *mut hipGraphNode_t,
    count: *mut usize,
) -> hipError_t {
    // SAFETY: the caller passes a live graph and a count, which is the room in any arrays.
    on_device(|| unsafe {
        let has_arrays = !from.is_null() && !count.is_null();
        let mut data = has_arrays.then(|| vec![0u64; *count]);
        let data = data.as_mut().map_or(ptr::null_mut(), Vec::as_mut_ptr);
        cuGraphGetEdges_v2(graph, from, to, data, count).check()
    })
}

unsafe extern "C" fn hipGraphExecUpdate(
    executable: hipGraphExec_t,
    graph: hipGraph_t,
    error_node: *mut hipGraphNode_t,
    result: *mut hipGraphExecUpdateResult,
) -> hipError_t {
    const ATTRIBUTES_CHANGED: c_uint = 8;
    on_device(|| {
        if error_node.is_null() || result.is_null() {
            return Err(hipError_t::hipErrorInvalidValue);
        }
        let mut info = CUgraphExecUpdateResultInfo::default();
        // SAFETY: the caller passes live graphs, and `info` is writable.
        let updated = unsafe { cuGraphExecUpdate_v2(executable, graph, &mut info) }.check();
        let reason = match info.result {
            0 if updated.is_ok() => hipGraphExecUpdateResult::hipGraphExecUpdateSuccess,
            shared @ 1..ATTRIBUTES_CHANGED => hipGraphExecUpdateResult(shared as _),
            ATTRIBUTES_CHANGED => {
                hipGraphExecUpdateResult::hipGraphExecUpdateErrorParametersChanged
            }
            _ => hipGraphExecUpdateResult::hipGraphExecUpdateError,
        };
        // SAFETY: the caller passes out-parameters.
        unsafe {
            put(error_node, info.error_node)?;
            put(result, reason)?;
        }
        updated
    })
}
