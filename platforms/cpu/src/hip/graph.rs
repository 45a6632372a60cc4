//! Stream capture and graphs.

use std::ffi::{CStr, c_char, c_uint, c_ulonglong};
use std::fmt::Write;
use std::ptr::null_mut;
use std::sync::Arc;

use hip_sys::{
    hipError_t, hipGraph_t, hipGraphExec_t, hipGraphExecUpdateResult, hipGraphNode_t, hipStream_t,
    hipStreamCaptureMode, hipStreamCaptureStatus,
};
use rocm_core::{Export, exports};

use super::{Result, call, require};
use crate::engine::capture::{self, Mode, Node};
use crate::engine::handle::{self, Object};
use crate::entry::{put, put_with};

const MODES: [(hipStreamCaptureMode, Mode); 3] = [
    (
        hipStreamCaptureMode::hipStreamCaptureModeGlobal,
        Mode::Global,
    ),
    (
        hipStreamCaptureMode::hipStreamCaptureModeThreadLocal,
        Mode::ThreadLocal,
    ),
    (
        hipStreamCaptureMode::hipStreamCaptureModeRelaxed,
        Mode::Relaxed,
    ),
];

#[derive(Clone)]
pub(super) struct Graph(pub(super) Arc<[Node]>);

impl Object for Graph {
    const KIND: &'static str = "graph";
}

#[derive(Clone)]
struct Executable(Arc<[Node]>);

impl Object for Executable {
    const KIND: &'static str = "executable graph";
}

pub(super) fn exports() -> Vec<Export> {
    exports!(hip_sys:
        hipStreamBeginCapture, hipStreamEndCapture, hipStreamIsCapturing,
        hipThreadExchangeStreamCaptureMode, hipGraphInstantiate, hipGraphInstantiateWithFlags,
        hipGraphUpload, hipGraphLaunch, hipGraphExecUpdate,
        hipGraphDebugDotPrint, hipGraphDestroy, hipGraphExecDestroy,
    )
}

fn decode(mode: hipStreamCaptureMode) -> Result<Mode> {
    let known = MODES.iter().find(|known| known.0 == mode);
    Ok(known.ok_or(hipError_t::hipErrorInvalidValue)?.1)
}

extern "C" fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode) -> hipError_t {
    call("hipStreamBeginCapture", || {
        capture::begin(stream.into(), decode(mode)?)
    })
}

unsafe extern "C" fn hipStreamEndCapture(stream: hipStream_t, out: *mut hipGraph_t) -> hipError_t {
    call("hipStreamEndCapture", || {
        // SAFETY: the caller passes a place for the result.
        unsafe {
            put(out, null_mut())?;
            let nodes = capture::end(stream.into())?;
            Ok(put(out, handle::create(Graph(nodes.into()))?)?)
        }
    })
}

unsafe extern "C" fn hipStreamIsCapturing(
    stream: hipStream_t,
    out: *mut hipStreamCaptureStatus,
) -> hipError_t {
    call("hipStreamIsCapturing", || {
        let status = match capture::status(stream.into())? {
            None => hipStreamCaptureStatus::hipStreamCaptureStatusNone,
            Some(true) => hipStreamCaptureStatus::hipStreamCaptureStatusActive,
            Some(false) => hipStreamCaptureStatus::hipStreamCaptureStatusInvalidated,
        };
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, status) }?)
    })
}

unsafe extern "C" fn hipThreadExchangeStreamCaptureMode(
    mode: *mut hipStreamCaptureMode,
) -> hipError_t {
    call("hipThreadExchangeStreamCaptureMode", || {
        // SAFETY: the caller passes the new mode in a place for the old one.
        let mode = unsafe { mode.as_mut() }.ok_or(hipError_t::hipErrorInvalidValue)?;
        *mode = MODES[capture::exchange_thread_mode(decode(*mode)?) as usize].0;
        Ok(())
    })
}

unsafe fn instantiate(out: *mut hipGraphExec_t, graph: hipGraph_t) -> Result {
    let Graph(nodes) = handle::get(graph)?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(Executable(nodes))) }?)
}

unsafe extern "C" fn hipGraphInstantiate(
    out: *mut hipGraphExec_t,
    graph: hipGraph_t,
    _error_node: *mut hipGraphNode_t,
    _log: *mut c_char,
    _log_size: usize,
) -> hipError_t {
    // SAFETY: the same contract.
    call("hipGraphInstantiate", || unsafe { instantiate(out, graph) })
}

unsafe extern "C" fn hipGraphInstantiateWithFlags(
    out: *mut hipGraphExec_t,
    graph: hipGraph_t,
    _flags: c_ulonglong,
) -> hipError_t {
    // SAFETY: the same contract.
    call("hipGraphInstantiateWithFlags", || unsafe {
        instantiate(out, graph)
    })
}

extern "C" fn hipGraphUpload(executable: hipGraphExec_t, stream: hipStream_t) -> hipError_t {
    call("hipGraphUpload", || {
        handle::get::<Executable>(executable)?;
        Ok(capture::status(stream.into()).map(drop)?)
    })
}

extern "C" fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) -> hipError_t {
    call("hipGraphLaunch", || {
        let Executable(nodes) = handle::get(executable)?;
        Ok(capture::launch(&nodes, stream.into())?)
    })
}

/// Kernels can stand in for each other in an update, and so can two copies or two fills.
fn node_type(node: &Node) -> Option<&'static str> {
    let types = ["hipMemcpy", "hipMemset", "hipLaunchHostFunc"];
    types
        .into_iter()
        .find(|name| node.function().starts_with(name))
}

fn compare(old: &[Node], new: &[Node]) -> hipGraphExecUpdateResult {
    if !old
        .iter()
        .map(|node| &node.after)
        .eq(new.iter().map(|node| &node.after))
    {
        hipGraphExecUpdateResult::hipGraphExecUpdateErrorTopologyChanged
    } else if !old.iter().map(node_type).eq(new.iter().map(node_type)) {
        hipGraphExecUpdateResult::hipGraphExecUpdateErrorNodeTypeChanged
    } else {
        hipGraphExecUpdateResult::hipGraphExecUpdateSuccess
    }
}

unsafe extern "C" fn hipGraphExecUpdate(
    executable: hipGraphExec_t,
    graph: hipGraph_t,
    error_node: *mut hipGraphNode_t,
    out: *mut hipGraphExecUpdateResult,
) -> hipError_t {
    call("hipGraphExecUpdate", || {
        let (Executable(old), Graph(new)) = (handle::get(executable)?, handle::get(graph)?);
        let verdict = compare(&old, &new);
        // SAFETY: the caller passes places for the results.
        unsafe { put(error_node, null_mut()).and(put(out, verdict)) }?;
        if verdict != hipGraphExecUpdateResult::hipGraphExecUpdateSuccess {
            return Err(hipError_t::hipErrorGraphExecUpdateFailure);
        }
        Ok(handle::with(executable, |old| *old = Executable(new))?)
    })
}

fn dot(nodes: &[Node]) -> std::result::Result<String, std::fmt::Error> {
    let mut text = String::from("digraph dot {\n");
    for (index, node) in nodes.iter().enumerate() {
        writeln!(text, "  node{index} [label=\"{}\"];", node.function())?;
        for earlier in &node.after {
            writeln!(text, "  node{earlier} -> node{index};")?;
        }
    }
    Ok(text + "}\n")
}

unsafe extern "C" fn hipGraphDebugDotPrint(
    graph: hipGraph_t,
    path: *const c_char,
    _flags: c_uint,
) -> hipError_t {
    call("hipGraphDebugDotPrint", || {
        let Graph(nodes) = handle::get(graph)?;
        require(!path.is_null())?;
        // SAFETY: the caller passes a C string.
        let path = unsafe { CStr::from_ptr(path) };
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
        #[cfg(not(unix))]
        let path = path.to_string_lossy().into_owned();
        let text = dot(&nodes).or(Err(hipError_t::hipErrorUnknown))?;
        std::fs::write(path, text).or(Err(hipError_t::hipErrorOperatingSystem))
    })
}

extern "C" fn hipGraphDestroy(graph: hipGraph_t) -> hipError_t {
    call("hipGraphDestroy", || Ok(handle::destroy::<Graph>(graph)?))
}

extern "C" fn hipGraphExecDestroy(executable: hipGraphExec_t) -> hipError_t {
    call("hipGraphExecDestroy", || {
        Ok(handle::destroy::<Executable>(executable)?)
    })
}
