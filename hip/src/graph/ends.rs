//! Giving a graph a single first node, and a single last one.
//!
//! HIP 7.2 runs a graph's branches on streams of its own. It makes only one first node wait for the
//! earlier work of the stream that it is launched on, and later work there can miss a last node.

use std::collections::BTreeSet;
use std::ptr::{null, null_mut};

use hip_sys::{self as sys, hipError_t, hipGraph_t, hipGraphNode_t};
use rocm_core::Function;

use crate::runtime::output;
use crate::{Result, call};

type Lister = unsafe extern "C" fn(hipGraph_t, *mut hipGraphNode_t, *mut usize) -> hipError_t;

/// Joins several first nodes, and several last ones, with empty nodes. Says whether it has branches.
///
/// # Safety
/// The graph is alive, and nobody else is using it.
pub(super) unsafe fn unify(graph: hipGraph_t) -> Result<bool> {
    // SAFETY: the caller's promise.
    let (firsts, mut lasts, sources) = unsafe {
        let firsts = list(&sys::hipGraphGetRootNodes, graph)?;
        (
            firsts,
            list(&sys::hipGraphGetNodes, graph)?,
            sources(graph)?,
        )
    };
    let mut followed = BTreeSet::new();
    for &node in &sources {
        followed.insert(node);
    }
    lasts.retain(|node| !followed.contains(node));
    for (ends, are_first) in [(&firsts, true), (&lasts, false)] {
        if ends.len() > 1 {
            // SAFETY: on success the new node has been written, and each list has these edges' ends.
            unsafe {
                let empty = output(|out| call!(sys::hipGraphAddEmptyNode(out, graph, null(), 0)))?;
                let empty = vec![empty; ends.len()];
                let (from, to) = if are_first {
                    (&empty, ends)
                } else {
                    (ends, &empty)
                };
                let (from, to) = (from.as_ptr(), to.as_ptr());
                call!(sys::hipGraphAddDependencies(graph, from, to, ends.len()))?;
            }
        }
    }
    Ok(firsts.len() > 1 || followed.len() < sources.len())
}

/// # Safety
/// As for [`unify`].
unsafe fn list(lister: &Function<Lister>, graph: hipGraph_t) -> Result<Vec<hipGraphNode_t>> {
    // SAFETY: without an array the call writes only the count.
    let mut count = unsafe { output(|out| call!((lister)(graph, null_mut(), out))) }?;
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        // SAFETY: there is room for `count` nodes.
        unsafe { call!((lister)(graph, nodes.as_mut_ptr(), &raw mut count)) }?;
    }
    Ok(nodes)
}

/// The node that each edge starts at.
///
/// # Safety
/// As for [`unify`].
unsafe fn sources(graph: hipGraph_t) -> Result<Vec<hipGraphNode_t>> {
    let edges = &sys::hipGraphGetEdges;
    // SAFETY: without arrays the call writes only the count.
    let mut count = unsafe { output(|out| call!((edges)(graph, null_mut(), null_mut(), out))) }?;
    let (mut from, mut to) = (vec![null_mut(); count], vec![null_mut(); count]);
    if count > 0 {
        let (from, to) = (from.as_mut_ptr(), to.as_mut_ptr());
        // SAFETY: each array has room for `count` nodes.
        unsafe { call!((edges)(graph, from, to, &raw mut count)) }?;
    }
    Ok(from)
}
