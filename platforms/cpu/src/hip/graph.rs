//! Stream capture and graphs.

use std::ffi::{CStr, c_char, c_uint, c_ulonglong};
use std::fmt::Write;
use std::ptr::null_mut;
use std::sync::Arc;

use hip_sys::{
    hipError_t, hipGraph_t, hipGraphExec_t, hipGraphExecUpdateResult, hipGraphNode_t, hipStream_t,
    hipStreamCaptureMode,
};
use rocm_core::Export;

use super::{Result, call, require};
use crate::engine::capture::{self, Mode, Node};
use crate::engine::handle::{self, Object};
use crate::entry::{destroy, put, put_with};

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
    entries!(hip_sys by call:
        hipStreamBeginCapture, hipStreamEndCapture, hipGraphInstantiateWithFlags, hipGraphLaunch,
        hipGraphExecUpdate, hipGraphDebugDotPrint,
        hipGraphDestroy = destroy::<Graph, _, _>, hipGraphExecDestroy = destroy::<Executable, _, _>,
    )
}

fn decode(mode: hipStreamCaptureMode) -> Result<Mode> {
    match mode {
        hipStreamCaptureMode::hipStreamCaptureModeGlobal => Ok(Mode::Global),
        hipStreamCaptureMode::hipStreamCaptureModeThreadLocal => Ok(Mode::ThreadLocal),
        hipStreamCaptureMode::hipStreamCaptureModeRelaxed => Ok(Mode::Relaxed),
        _ => Err(hipError_t::hipErrorInvalidValue),
    }
}

fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode) -> Result {
    capture::begin(stream.into(), decode(mode)?)
}

unsafe fn hipStreamEndCapture(stream: hipStream_t, out: *mut hipGraph_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe {
        put(out, null_mut())?;
        let nodes = capture::end(stream.into())?;
        Ok(put(out, handle::create(Graph(nodes.into()))?)?)
    }
}

unsafe fn hipGraphInstantiateWithFlags(
    out: *mut hipGraphExec_t,
    graph: hipGraph_t,
    _flags: c_ulonglong,
) -> Result {
    let Graph(nodes) = handle::get(graph)?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(Executable(nodes))) }?)
}

fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) -> Result {
    let Executable(nodes) = handle::get(executable)?;
    Ok(capture::launch(&nodes, stream.into())?)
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

unsafe fn hipGraphExecUpdate(
    executable: hipGraphExec_t,
    graph: hipGraph_t,
    error_node: *mut hipGraphNode_t,
    out: *mut hipGraphExecUpdateResult,
) -> Result {
    let (Executable(old), Graph(new)) = (handle::get(executable)?, handle::get(graph)?);
    let verdict = compare(&old, &new);
    // SAFETY: the caller passes places for the results.
    unsafe { put(error_node, null_mut()).and(put(out, verdict)) }?;
    if verdict != hipGraphExecUpdateResult::hipGraphExecUpdateSuccess {
        return Err(hipError_t::hipErrorGraphExecUpdateFailure);
    }
    Ok(handle::with(executable, |old| *old = Executable(new))?)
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

unsafe fn hipGraphDebugDotPrint(graph: hipGraph_t, path: *const c_char, _flags: c_uint) -> Result {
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
}
