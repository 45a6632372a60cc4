//! Giving a graph a single first node.
//!
//! HIP 7.2 runs a graph's branches on streams of its own, and makes only one first node wait for
//! the earlier work of the stream that it is launched on. The others would overtake that work.

use std::ptr::{null, null_mut};

use hip_sys as sys;

use crate::runtime::output;
use crate::{Result, call};

/// If `graph` has several nodes that follow no other, makes them follow a new, empty one.
///
/// # Safety
/// The graph is alive, and nobody else is using it.
pub(super) unsafe fn unify(graph: sys::hipGraph_t) -> Result<()> {
    // SAFETY: without an array the call writes only the count.
    let mut count =
        unsafe { output(|out| call!(sys::hipGraphGetRootNodes(graph, null_mut(), out))) }?;
    if count < 2 {
        return Ok(());
    }
    let mut roots = vec![null_mut(); count];
    // SAFETY: there is room for `count` nodes, both lists of the edges' ends are that long, and on
    // success the new node has been written.
    unsafe {
        call!(sys::hipGraphGetRootNodes(
            graph,
            roots.as_mut_ptr(),
            &raw mut count
        ))?;
        let first = output(|out| call!(sys::hipGraphAddEmptyNode(out, graph, null(), 0)))?;
        let from = vec![first; count];
        call!(sys::hipGraphAddDependencies(
            graph,
            from.as_ptr(),
            roots.as_ptr(),
            count
        ))
    }
}
