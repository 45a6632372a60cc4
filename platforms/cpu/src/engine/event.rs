//! Events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hip_sys::hipError_t;

use super::clock::Clock;
use super::schedule::{Action, pause, wait_for};
use super::stream::Role;
use super::{Machine, Stream, check_fault, current_device, machine, new_id, unknown_id};
use crate::entry::Failure;
use crate::report::{ReportKind, report};

static IGNORE_WAITS: AtomicBool = AtomicBool::new(false);

pub(super) struct Event {
    device: usize,
    timed: bool,
    queries: u32,
    /// Shared with the threads that wait for it.
    sleepers: Arc<()>,
    mark: Mark,
    /// The slot and role of the queue that it was last recorded on.
    origin: Option<(usize, Role)>,
}

/// Where an event was last recorded.
#[derive(Clone)]
enum Mark {
    Nowhere,
    Queue(Clock, Arc<OnceLock<Instant>>),
    Capture { id: usize, nodes: Vec<usize> },
}

/// Makes `hipStreamWaitEvent` do nothing outside captures, to show that a test notices races.
pub fn ignore_waits(ignore: bool) {
    IGNORE_WAITS.store(ignore, Ordering::Relaxed);
}

impl Machine {
    fn event(&mut self, id: usize) -> Result<&mut Event, Failure> {
        let event = self.events.get_mut(&id);
        event.ok_or_else(|| unknown_id("event", id, ReportKind::UseAfterFree))
    }

    /// The capture that the event's stream is in now. HIP goes by this, even for an event that
    /// was recorded before the capture began.
    fn origin_capture(&mut self, id: usize) -> Result<Option<usize>, Failure> {
        Ok(self.event(id)?.origin.and_then(|(slot, role)| {
            let queue = &self.queues[slot];
            let member = queue.capture.as_ref().filter(|_| queue.role == role);
            member.map(|member| member.capture)
        }))
    }

    /// The work that the host waits for when it waits for an event.
    fn event_clock(&mut self, id: usize) -> Result<Clock, hipError_t> {
        if let Some(capture) = self.origin_capture(id)? {
            self.invalidate(capture);
            return Err(hipError_t::hipErrorCapturedEvent);
        }
        Ok(match &self.event(id)?.mark {
            Mark::Queue(clock, _) => clock.clone(),
            _ => Clock::default(),
        })
    }
}

/// Creates an event on the current device, and returns its identifier.
pub(crate) fn create(timed: bool) -> usize {
    let event = Event {
        device: current_device(),
        timed,
        queries: 0,
        sleepers: Arc::default(),
        mark: Mark::Nowhere,
        origin: None,
    };
    let id = new_id();
    machine().events.insert(id, event);
    id
}

pub(crate) fn destroy(id: usize) -> Result<(), Failure> {
    let event = machine().events.remove(&id).map(drop);
    event.ok_or_else(|| unknown_id("event", id, ReportKind::DoubleFree))
}

pub(crate) fn record(id: usize, stream: Stream) -> Result<(), Failure> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    let &mut Event { device, timed, .. } = machine.event(id)?;
    let queue = &machine.queues[slot];
    if device != queue.device {
        let other = queue.device;
        let why = format_args!("the event is on device {device}, the stream on device {other}");
        report(ReportKind::WrongDevice, why);
        return Err(Failure::InvalidHandle);
    }
    let mark = if let Some(member) = &queue.capture {
        let (id, nodes) = (member.capture, member.frontier.clone());
        machine.valid_capture(id)?;
        Mark::Capture { id, nodes }
    } else {
        machine.order_with_null_stream(slot)?;
        let time = Arc::default();
        if timed {
            machine.push(slot, Action::Timestamp(Arc::clone(&time)));
        }
        Mark::Queue(machine.queues[slot].clock.clone(), time)
    };
    let origin = Some((slot, machine.queues[slot].role));
    let event = machine.event(id)?;
    (event.mark, event.origin, event.queries) = (mark, origin, 0);
    Ok(())
}

/// Makes later work on `stream` wait for the event.
///
/// A capturing stream's wait for an event from outside the capture is not part of the graph.
/// As in HIP, the call blocks while a thread waits for the event.
pub(crate) fn order_after(id: usize, stream: Stream) -> Result<(), hipError_t> {
    let mut machine = machine();
    while Arc::strong_count(&machine.event(id)?.sleepers) > 1 {
        machine = pause(machine);
    }
    let slot = machine.slot(stream)?;
    match machine.event(id)?.mark.clone() {
        Mark::Capture { id, nodes } if machine.captures.contains_key(&id) => {
            return machine.join_capture(slot, id, &nodes);
        }
        Mark::Queue(..) if machine.origin_capture(id)?.is_some() => {
            return Err(hipError_t::hipErrorStreamCaptureIsolation);
        }
        Mark::Queue(clock, _) if !IGNORE_WAITS.load(Ordering::Relaxed) => {
            machine.queues[slot].wait_for(&clock);
        }
        _ => {}
    }
    Ok(())
}

/// Whether the event has happened. Asking repeatedly makes it happen.
pub(crate) fn query(id: usize) -> Result<bool, hipError_t> {
    let mut machine = machine();
    let clock = machine.event_clock(id)?;
    let mut queries = machine.event(id)?.queries;
    let finished = machine.query(&clock, &mut queries);
    machine.event(id)?.queries = queries;
    check_fault()?;
    Ok(finished)
}

pub(crate) fn synchronize(id: usize) -> Result<(), hipError_t> {
    let mut machine = machine();
    let clock = machine.event_clock(id)?;
    let _asleep = Arc::clone(&machine.event(id)?.sleepers);
    Ok(wait_for(machine, &clock).map(drop)?)
}

/// The milliseconds between the moments at which the host ran two events.
pub(crate) fn elapsed(start: usize, stop: usize) -> Result<f32, hipError_t> {
    let timestamp = |id| match machine().event(id)? {
        Event {
            timed: true,
            mark: Mark::Queue(_, time),
            device,
            ..
        } => Ok((Arc::clone(time), *device)),
        _ => Err(Failure::InvalidHandle),
    };
    let ((from, start_device), (to, stop_device)) = (timestamp(start)?, timestamp(stop)?);
    if start_device != stop_device {
        report(ReportKind::WrongDevice, "the events are on two devices");
        return Err(Failure::InvalidHandle.into());
    }
    match (query(start)? & query(stop)?, from.get(), to.get()) {
        (true, Some(&from), Some(&to)) => {
            let seconds = (to - from).as_secs_f32() - (from - to).as_secs_f32();
            Ok(seconds * 1e3)
        }
        _ => Err(hipError_t::hipErrorNotReady),
    }
}
