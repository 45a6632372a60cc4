//! Listing and adding a graph's nodes. A node's handle is its index plus one.

use std::ptr::without_provenance_mut;

use hip_sys::{hipError_t, hipGraph_t, hipGraphNode_t};
use rocm_core::Export;

use super::graph::Graph;
use super::{Result, call, require};
use crate::engine::capture::Node;
use crate::engine::handle;
use crate::entry::put;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipGraphGetNodes, hipGraphGetRootNodes, hipGraphAddEmptyNode, hipGraphAddDependencies,
        hipGraphGetEdges,
    )
}

/// # Safety
/// `count` holds the capacity of `out`, unless that is null.
unsafe fn list(
    graph: hipGraph_t,
    out: *mut hipGraphNode_t,
    count: *mut usize,
    wanted: fn(&Node) -> bool,
) -> Result {
    let Graph(nodes) = handle::get(graph)?;
    let handles = (1..).zip(&*nodes).filter(|(_, node)| wanted(node));
    // SAFETY: the caller's promise.
    unsafe { give(&Vec::from_iter(handles.map(|it| it.0)), out, count) }
}

/// # Safety
/// As for [`list`].
unsafe fn give(handles: &[usize], out: *mut hipGraphNode_t, count: *mut usize) -> Result {
    // SAFETY: the caller's promise.
    let count = unsafe { count.as_mut() }.ok_or(hipError_t::hipErrorInvalidValue)?;
    if out.is_null() {
        *count = handles.len();
        return Ok(());
    }
    for index in 0..*count {
        let handle = handles.get(index).copied().unwrap_or(0);
        // SAFETY: the index is within the capacity.
        unsafe { out.add(index).write(without_provenance_mut(handle)) };
    }
    *count = handles.len().min(*count);
    Ok(())
}

unsafe fn hipGraphGetNodes(
    graph: hipGraph_t,
    out: *mut hipGraphNode_t,
    count: *mut usize,
) -> Result {
    // SAFETY: the same contract.
    unsafe { list(graph, out, count, |_| true) }
}

unsafe fn hipGraphGetRootNodes(
    graph: hipGraph_t,
    out: *mut hipGraphNode_t,
    count: *mut usize,
) -> Result {
    // SAFETY: the same contract.
    unsafe { list(graph, out, count, Node::is_root) }
}

unsafe fn hipGraphGetEdges(
    graph: hipGraph_t,
    from: *mut hipGraphNode_t,
    to: *mut hipGraphNode_t,
    count: *mut usize,
) -> Result {
    require(from.is_null() == to.is_null())?;
    let Graph(nodes) = handle::get(graph)?;
    let mut edges = (Vec::new(), Vec::new());
    for (handle, node) in (1..).zip(&*nodes) {
        edges.extend(node.after.iter().map(|index| (index + 1, handle)));
    }
    // SAFETY: the same contract, for each array.
    unsafe { give(&edges.0, from, count).and_then(|()| give(&edges.1, to, count)) }
}

fn edit(graph: hipGraph_t, change: impl FnOnce(&mut Vec<Node>) -> Result) -> Result {
    let mut nodes = handle::get::<Graph>(graph)?.0.to_vec();
    change(&mut nodes)?;
    Ok(handle::with(graph, |old| *old = Graph(nodes.into()))?)
}

unsafe fn hipGraphAddEmptyNode(
    out: *mut hipGraphNode_t,
    graph: hipGraph_t,
    _dependencies: *const hipGraphNode_t,
    count: usize,
) -> Result {
    if count != 0 {
        return Err(hipError_t::hipErrorNotSupported);
    }
    edit(graph, |nodes| {
        nodes.push(Node::empty());
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, without_provenance_mut(nodes.len())) }?)
    })
}

unsafe fn hipGraphAddDependencies(
    graph: hipGraph_t,
    from: *const hipGraphNode_t,
    to: *const hipGraphNode_t,
    count: usize,
) -> Result {
    require(count == 0 || !from.is_null() && !to.is_null())?;
    edit(graph, |nodes| {
        for edge in 0..count {
            // SAFETY: the caller passes `count` nodes in each list.
            let ends = [from, to].map(|list| unsafe { list.add(edge).read() });
            let [from, to] = ends.map(|node| node.addr().wrapping_sub(1));
            require(from < nodes.len() && to < nodes.len() && from != to)?;
            nodes[to].after.push(from);
        }
        Ok(())
    })
}
