//! Capturing work into graphs, and replaying them.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use hip_sys::hipError_t;

use super::clock::Clock;
use super::stream::Role;
use super::{Machine, Stream, Work, machine, new_id};
use crate::entry::Failure;

/// Whose unsafe calls, such as `hipFree`, a capture forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

/// One piece of work in a graph.
#[derive(Clone)]
pub(crate) struct Node {
    /// Which of the capturing streams it came from; the first is 0.
    lane: usize,
    /// The indices of the nodes that it waits for.
    pub after: Vec<usize>,
    work: Arc<Work>,
}

impl Node {
    /// A node that does nothing, and follows no other.
    pub(crate) fn empty() -> Self {
        // SAFETY: it touches nothing.
        let work = unsafe { Work::indirect([], |_| ()) };
        Self {
            lane: 0,
            after: Vec::new(),
            work: Arc::new(work),
        }
    }

    pub(crate) fn is_root(&self) -> bool {
        self.after.is_empty()
    }

    /// The C function that it was captured from.
    pub(crate) fn function(&self) -> &'static str {
        self.work.function
    }
}

pub(super) struct Capture {
    mode: Mode,
    thread: ThreadId,
    invalidated: bool,
    lanes: usize,
    nodes: Vec<Node>,
}

/// A stream's part in a capture.
pub(super) struct Member {
    pub capture: usize,
    lane: usize,
    /// The nodes that its next one waits for.
    pub frontier: Vec<usize>,
}

impl Machine {
    pub(super) fn invalidate(&mut self, id: usize) {
        if let Some(capture) = self.captures.get_mut(&id) {
            capture.invalidated = true;
        }
    }

    pub(super) fn valid_capture(&mut self, id: usize) -> Result<&mut Capture, Failure> {
        let capture = self.captures.get_mut(&id).filter(|c| !c.invalidated);
        capture.ok_or(Failure::CaptureInvalidated)
    }

    /// Fails if the queue is capturing, and invalidates that capture.
    pub(super) fn forbid_capture_on(&mut self, slot: usize) -> Result<(), Failure> {
        match &self.queues[slot].capture {
            Some(member) => {
                self.invalidate(member.capture);
                Err(Failure::CaptureUnsupported)
            }
            None => Ok(()),
        }
    }

    /// Adds validated `work` to the graph that the queue is capturing.
    pub(super) fn capture(&mut self, slot: usize, mut work: Work) -> Result<(), Failure> {
        for access in &mut work.accesses {
            if !access.is_handle {
                access.serial = self.memory.find(access.region.start).map(|a| a.serial);
            }
        }
        self.add_node(slot, Arc::new(work))
    }

    fn add_node(&mut self, slot: usize, work: Arc<Work>) -> Result<(), Failure> {
        let member = self.queues[slot].capture.as_mut();
        let member = member.ok_or(Failure::Internal)?;
        let capture = self.captures.get_mut(&member.capture);
        let capture = capture.filter(|capture| !capture.invalidated);
        let nodes = &mut capture.ok_or(Failure::CaptureInvalidated)?.nodes;
        let after = std::mem::replace(&mut member.frontier, vec![nodes.len()]);
        let lane = member.lane;
        nodes.push(Node { lane, after, work });
        Ok(())
    }

    /// Makes the queue wait for `nodes` of a capture, which it joins if need be.
    pub(super) fn join_capture(
        &mut self,
        slot: usize,
        id: usize,
        nodes: &[usize],
    ) -> Result<(), hipError_t> {
        if self.queues[slot].role == Role::Null {
            self.invalidate(id);
            return Err(Failure::CaptureImplicit.into());
        }
        let is_new = self.queues[slot].capture.is_none();
        let capture = self.valid_capture(id)?;
        let lane = capture.lanes;
        capture.lanes += usize::from(is_new);
        let member = self.queues[slot].capture.get_or_insert(Member {
            capture: id,
            lane,
            frontier: Vec::new(),
        });
        if member.capture != id {
            let other = member.capture;
            self.invalidate(id);
            self.invalidate(other);
            return Err(hipError_t::hipErrorStreamCaptureMerge);
        }
        member.frontier.extend(nodes);
        member.frontier.sort_unstable();
        member.frontier.dedup();
        Ok(())
    }

    /// Takes a queue that is being destroyed out of its capture, which ends if it began there.
    pub(super) fn leave_capture(&mut self, slot: usize) {
        if let Some(member) = self.queues[slot].capture.take()
            && member.lane == 0
        {
            self.close_capture(member.capture);
        }
    }

    fn close_capture(&mut self, id: usize) -> Option<Capture> {
        for queue in &mut self.queues {
            queue.capture.take_if(|member| member.capture == id);
        }
        self.captures.remove(&id)
    }

    /// The queue that runs `lane` of the graphs that are launched on `slot`.
    fn lane_slot(&mut self, slot: usize, lane: usize) -> usize {
        while self.queues[slot].branches.len() < lane {
            let branch = self.open_queue(Role::Branch, self.queues[slot].device);
            self.queues[slot].branches.push(branch);
        }
        lane.checked_sub(1)
            .map_or(slot, |branch| self.queues[slot].branches[branch])
    }
}

pub(crate) fn begin(stream: Stream, mode: Mode) -> Result<(), hipError_t> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    let queue = &mut machine.queues[slot];
    if queue.role == Role::Null {
        return Err(Failure::CaptureUnsupported.into());
    }
    if queue.capture.is_some() {
        return Err(hipError_t::hipErrorIllegalState);
    }
    let id = new_id();
    queue.capture = Some(Member {
        capture: id,
        lane: 0,
        frontier: Vec::new(),
    });
    let capture = Capture {
        mode,
        thread: thread::current().id(),
        invalidated: false,
        lanes: 1,
        nodes: Vec::new(),
    };
    machine.captures.insert(id, capture);
    Ok(())
}

/// Ends the capture that began on `stream`, and returns its nodes in the order of capture.
pub(crate) fn end(stream: Stream) -> Result<Vec<Node>, hipError_t> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    let member = machine.queues[slot].capture.as_ref();
    let member = member.ok_or(hipError_t::hipErrorIllegalState)?;
    if member.lane != 0 {
        return Err(hipError_t::hipErrorStreamCaptureUnmatched);
    }
    let (id, frontier) = (member.capture, member.frontier.clone());
    let Capture { mode, thread, .. } = machine.captures[&id];
    if mode != Mode::Relaxed && thread != thread::current().id() {
        return Err(hipError_t::hipErrorStreamCaptureWrongThread);
    }
    let capture = machine.close_capture(id).filter(|c| !c.invalidated);
    let nodes = capture.ok_or(Failure::CaptureInvalidated)?.nodes;
    let mut awaited = vec![false; nodes.len()];
    let edges = nodes.iter().flat_map(|node| &node.after).chain(&frontier);
    edges.for_each(|&index| awaited[index] = true);
    if awaited.contains(&false) {
        return Err(hipError_t::hipErrorStreamCaptureUnjoined);
    }
    Ok(nodes)
}

/// The nodes' indices, each after those that it waits for. A cycle is a failure.
fn in_order(nodes: &[Node]) -> Result<Vec<usize>, Failure> {
    let (mut order, mut placed) = (Vec::new(), vec![false; nodes.len()]);
    while order.len() < nodes.len() {
        let before = order.len();
        for (index, node) in nodes.iter().enumerate() {
            if !placed[index] && node.after.iter().all(|&earlier| placed[earlier]) {
                placed[index] = true;
                order.push(index);
            }
        }
        if order.len() == before {
            return Err(Failure::Internal);
        }
    }
    Ok(order)
}

/// Submits a graph. Each lane gets a queue of its own, so only the graph's edges order its nodes.
/// As in HIP 7.2, just one of the nodes that follow no other waits for the stream's earlier work.
pub(crate) fn launch(nodes: &[Node], stream: Stream) -> Result<(), Failure> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    for node in nodes {
        machine.validate(&node.work, machine.queues[slot].device)?;
    }
    let order = in_order(nodes)?;
    if machine.queues[slot].capture.is_some() {
        let mut works = order.iter().map(|&index| Arc::clone(&nodes[index].work));
        return works.try_for_each(|work| machine.add_node(slot, work));
    }
    machine.order_with_null_stream(slot)?;
    let mut start = Some(machine.queues[slot].clock.clone());
    let mut clocks = vec![Clock::default(); nodes.len()];
    for index in order {
        let node = &nodes[index];
        let lane = machine.lane_slot(slot, node.lane);
        let queue = &mut machine.queues[lane];
        start.take().inspect(|start| queue.wait_for(start));
        node.after.iter().for_each(|&i| queue.wait_for(&clocks[i]));
        machine.submit(lane, Arc::clone(&node.work));
        clocks[index] = machine.queues[lane].clock.clone();
    }
    let queue = &mut machine.queues[slot];
    clocks.iter().for_each(|clock| queue.wait_for(clock));
    Ok(())
}

/// Guards a call, such as an allocation, that only relaxed captures allow.
pub(crate) fn forbid_unless_relaxed() -> Result<(), Failure> {
    forbid(|capture| match capture.mode {
        Mode::Relaxed => false,
        Mode::Global => true,
        Mode::ThreadLocal => capture.thread == thread::current().id(),
    })
}

/// Guards a call that no capture allows, on any stream or thread.
pub(crate) fn forbid_always() -> Result<(), Failure> {
    forbid(|_| true)
}

/// Guards a call that cannot be captured from `stream`.
pub(crate) fn forbid_on(stream: impl Into<Stream>) -> Result<(), Failure> {
    let mut machine = machine();
    let slot = machine.slot(stream.into())?;
    machine.forbid_capture_on(slot)
}

fn forbid(objects: impl Fn(&Capture) -> bool) -> Result<(), Failure> {
    let mut verdict = Ok(());
    for capture in machine().captures.values_mut() {
        if objects(capture) {
            capture.invalidated = true;
            verdict = Err(Failure::CaptureUnsupported);
        }
    }
    verdict
}
