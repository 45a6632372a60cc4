//! Streams, and submitting work to them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::capture::Member;
use super::clock::Clock;
use super::schedule::{Operation, run_until, wait_for};
use super::{
    Guard, Machine, Work, check_fault, current_device, current_pose, machine, new_id,
    require_current, unknown_id,
};
use crate::entry::Failure;
use crate::report::ReportKind;

const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

/// A `hipStream_t`, checked at each use. The default is the current device's null stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stream(usize);

impl<T> From<*mut T> for Stream {
    fn from(raw: *mut T) -> Self {
        Self(raw.addr())
    }
}

/// How a stream was created.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    /// Whether it is independent of the null stream.
    pub non_blocking: bool,
    pub priority: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Vacant,
    Null,
    PerThread(ThreadId),
    Created(usize),
    /// Runs a parallel branch of the graphs that are launched on another queue.
    Branch,
}

#[derive(Default)]
pub(super) struct Queue {
    pub role: Role,
    pub device: usize,
    options: Options,
    /// Its own operations, and all that they wait for.
    pub clock: Clock,
    /// Whether the clock has taken in other queues' work since the last operation.
    pub has_new_waits: bool,
    pub operations: VecDeque<Operation>,
    /// The tick of the last operation that has run.
    pub done: u64,
    /// The tick of the last operation that runs although nothing waits.
    pub eager_until: u64,
    /// The ticks of its queued rendezvous.
    pub meetings: VecDeque<u64>,
    queries: u32,
    pub branches: Vec<usize>,
    pub capture: Option<Member>,
}

impl Queue {
    pub(super) fn wait_for(&mut self, clock: &Clock) {
        self.clock.join(clock);
        self.has_new_waits = true;
    }

    /// Whether it and its device's null stream wait for each other.
    fn is_blocking(&self) -> bool {
        matches!(self.role, Role::Created(_) | Role::PerThread(_)) && !self.options.non_blocking
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role {
            Role::Vacant => write!(f, "a destroyed stream"),
            Role::Null => write!(f, "the null stream of device {}", self.device),
            Role::PerThread(thread) => write!(f, "the stream of {thread:?}"),
            Role::Created(id) => write!(f, "stream {id:#x}"),
            Role::Branch => write!(f, "a branch of a graph"),
        }
    }
}

impl Stream {
    /// Creates a stream on the current device.
    pub(crate) fn create(options: Options) -> Result<Self, Failure> {
        current_pose()?;
        let (id, mut machine) = (new_id(), machine());
        let slot = machine.open_queue(Role::Created(id), current_device());
        machine.queues[slot].options = options;
        machine.streams.insert(id, slot);
        Ok(Self(id))
    }

    /// Waits for its work, as HIP does, and destroys it.
    pub(crate) fn destroy(self) -> Result<(), Failure> {
        let mut machine = machine();
        if self.0 <= PER_THREAD {
            return Err(Failure::InvalidHandle);
        }
        let slot = machine.streams.remove(&self.0);
        let slot = slot.ok_or_else(|| unknown_id("stream", self.0, ReportKind::DoubleFree))?;
        machine.leave_capture(slot);
        let clock = machine.queues[slot].clock.clone();
        let mut machine = wait_for(machine, &clock)?;
        let branches = std::mem::take(&mut machine.queues[slot].branches);
        for slot in branches.into_iter().chain([slot]) {
            machine.queues[slot].role = Role::Vacant;
        }
        Ok(())
    }

    /// The C handle.
    pub(crate) fn raw<T>(self) -> *mut T {
        std::ptr::without_provenance_mut(self.0)
    }

    /// The ordinal of its device.
    pub(crate) fn device(self) -> Result<usize, Failure> {
        self.inspect(|queue| queue.device)
    }

    pub(crate) fn options(self) -> Result<Options, Failure> {
        self.inspect(|queue| queue.options)
    }

    /// Whether work that is enqueued now goes into a graph.
    pub(crate) fn is_capturing(self) -> Result<bool, Failure> {
        self.inspect(|queue| queue.capture.is_some())
    }

    /// Whether its work has finished. Asking repeatedly makes it finish.
    pub(crate) fn query(self) -> Result<bool, Failure> {
        let (mut machine, slot, clock) = self.tail()?;
        let mut queries = machine.queues[slot].queries;
        let finished = machine.query(&clock, &mut queries);
        machine.queues[slot].queries = queries;
        check_fault().map(|()| finished)
    }

    fn inspect<T>(self, look: impl FnOnce(&Queue) -> T) -> Result<T, Failure> {
        let mut machine = machine();
        let slot = machine.slot(self)?;
        Ok(look(&machine.queues[slot]))
    }

    /// Its slot, and all that a wait for it waits for.
    fn tail(self) -> Result<(Guard, usize, Clock), Failure> {
        let mut machine = machine();
        let slot = machine.slot(self)?;
        machine.forbid_capture_on(slot)?;
        if machine.queues[slot].role == Role::Null {
            machine.order_with_null_stream(slot)?;
        }
        let clock = machine.queues[slot].clock.clone();
        Ok((machine, slot, clock))
    }
}

impl Machine {
    pub(super) fn slot(&mut self, Stream(id): Stream) -> Result<usize, Failure> {
        let role = match id {
            0 | LEGACY => Role::Null,
            PER_THREAD => Role::PerThread(thread::current().id()),
            _ => {
                let slot = self.streams.get(&id).copied();
                return slot.ok_or_else(|| unknown_id("stream", id, ReportKind::UseAfterFree));
            }
        };
        current_pose()?;
        let device = current_device();
        let mut queues = self.queues.iter();
        let slot = queues.position(|queue| queue.role == role && queue.device == device);
        Ok(slot.unwrap_or_else(|| self.open_queue(role, device)))
    }

    /// Finds a slot for a new queue. A vacant one keeps its clock, all of which the host has seen.
    pub(super) fn open_queue(&mut self, role: Role, device: usize) -> usize {
        let vacant = self.queues.iter().position(|q| q.role == Role::Vacant);
        let slot = vacant.unwrap_or_else(|| {
            self.queues.push(Queue::default());
            self.queues.len() - 1
        });
        let queue = &mut self.queues[slot];
        (queue.role, queue.device) = (role, device);
        (queue.options, queue.queries) = (Options::default(), 0);
        slot
    }

    /// Adds the implicit waits between the null stream and blocking streams, before an operation.
    pub(super) fn order_with_null_stream(&mut self, slot: usize) -> Result<(), Failure> {
        let queue = &self.queues[slot];
        let (device, is_null) = (queue.device, queue.role == Role::Null);
        if !is_null && !queue.is_blocking() {
            return Ok(());
        }
        for other in 0..self.queues.len() {
            let queue = &self.queues[other];
            let linked = if is_null {
                queue.is_blocking()
            } else {
                queue.role == Role::Null
            };
            if linked && queue.device == device {
                let clock = queue.clock.clone();
                self.forbid_capture_on(other)
                    .or(Err(Failure::CaptureImplicit))?;
                self.queues[slot].wait_for(&clock);
            }
        }
        Ok(())
    }

    /// All work that has been submitted to `device`.
    pub(super) fn device_tail(&self, device: usize) -> Clock {
        let mut tail = Clock::default();
        let queues = self.queues.iter().filter(|queue| queue.device == device);
        queues.for_each(|queue| tail.join(&queue.clock));
        tail
    }
}

/// Checks `work` and queues it, or adds it to the graph that `stream` is capturing.
///
/// The stream's device must be current. Work with an invalid access is reported and refused; work
/// that races is reported and queued.
pub(crate) fn enqueue(stream: impl Into<Stream>, work: Work) -> Result<(), Failure> {
    check_fault()?;
    let mut machine = machine();
    let slot = machine.slot(stream.into())?;
    let device = machine.queues[slot].device;
    if !work.any_current_device {
        require_current("stream", device)?;
    }
    machine.validate(&work, device)?;
    if machine.queues[slot].capture.is_some() {
        return machine.capture(slot, work);
    }
    machine.order_with_null_stream(slot)?;
    machine.submit(slot, Arc::new(work));
    Ok(())
}

/// Blocks until the work on `stream` is done. During capture it fails and invalidates the capture.
pub(crate) fn synchronize(stream: impl Into<Stream>) -> Result<(), Failure> {
    let (machine, _, clock) = stream.into().tail()?;
    wait_for(machine, &clock).map(drop)
}

/// Like [`synchronize`], but orders nothing: for a function that needs a look at device memory
/// although the real one does not block.
pub(crate) fn flush(stream: impl Into<Stream>) -> Result<(), Failure> {
    let (machine, _, clock) = stream.into().tail()?;
    run_until(machine, &clock).map(drop)
}

/// Blocks until the work on every stream of `device` is done, as freeing its memory does.
pub(crate) fn synchronize_device(device: usize) -> Result<(), Failure> {
    let machine = machine();
    let tail = machine.device_tail(device);
    wait_for(machine, &tail).map(drop)
}
