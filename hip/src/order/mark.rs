//! Events that stand for a ticket of a stream.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use hip_sys as sys;

use super::{Timeline, reaper};
use crate::runtime::{self, Handle, output};
use crate::{Device, Result, call, thread};

/// An owned HIP stream. Its events keep it, because HIP looks at an event's stream whenever the
/// event is queried or awaited, without checking that it still exists.
pub(super) struct RawStream {
    pub(super) raw: Handle<sys::ihipStream_t>,
    pub(super) device: Device,
}

impl Drop for RawStream {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: the stream is ours, and its timeline is closed, so nothing else touches it.
        let destroy = move || drop(unsafe { call!(sys::hipStreamDestroy(raw.get())) });
        reaper::retire_alone(self.device, Box::new(destroy));
    }
}

/// An owned HIP event.
pub(crate) struct RawEvent {
    raw: Handle<sys::ihipEvent_t>,
    device: Device,
    flags: u32,
    stream: Option<Arc<RawStream>>,
    /// Written while a thread waits for it. HIP locks the event all that time, so a query would
    /// wait too.
    sleep: RwLock<()>,
    /// Whether any thread has seen it done, which a later sleeper must not hide.
    happened: AtomicBool,
}

impl RawEvent {
    /// The flags of events that only order work.
    pub(crate) const UNTIMED: u32 = sys::hipEventDisableTiming;

    pub(crate) fn new(device: Device, flags: u32) -> Result<Self> {
        // SAFETY: on success the call has written its one output.
        let create = || unsafe { output(|out| call!(sys::hipEventCreateWithFlags(out, flags))) };
        let raw = Handle::new(device.visit(create)?);
        Ok(Self {
            raw,
            device,
            flags,
            stream: None,
            sleep: RwLock::default(),
            happened: AtomicBool::new(false),
        })
    }

    pub(crate) fn raw(&self) -> sys::hipEvent_t {
        self.raw.get()
    }

    /// It never blocks, so it may say no until a thread that waits for the event has woken.
    pub(crate) fn is_done(&self) -> Result<bool> {
        let query = runtime::function(&sys::hipEventQuery)?;
        let Ok(_awake) = self.sleep.try_read() else {
            return Ok(self.happened.load(Ordering::Acquire));
        };
        // SAFETY: the event is alive.
        let status = unsafe { query(self.raw()) };
        runtime::check(status, &sys::hipEventQuery)?;
        let done = status == sys::hipError_t::hipSuccess;
        self.happened.fetch_or(done, Ordering::Release);
        Ok(done)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // A callback must not queue up behind a thread that waits for it.
        thread::enter()?;
        let _asleep = self.sleep.write();
        // SAFETY: the event is alive.
        unsafe { call!(sys::hipEventSynchronize(self.raw())) }?;
        self.happened.store(true, Ordering::Release);
        Ok(())
    }
}

impl Drop for RawEvent {
    fn drop(&mut self) {
        if runtime::is_lost() {
            return;
        }
        let raw = self.raw;
        // SAFETY: the event is ours, and HIP keeps it for any work that still waits on it.
        let destroy = move || drop(unsafe { call!(sys::hipEventDestroy(raw.get())) });
        if thread::may_call() {
            destroy();
        } else {
            reaper::retire_alone(self.device, Box::new(destroy));
        }
    }
}

/// An event that is done once a stream's work up to `ticket` is.
#[derive(Clone)]
pub(crate) struct Mark {
    pub(crate) ticket: u64,
    pub(crate) event: Arc<RawEvent>,
    /// The same point again, for streams alone. `hipStreamWaitEvent` blocks while a thread waits
    /// for its event, which is for ever if the work needs the caller's next step.
    pub(super) twin: Option<Arc<RawEvent>>,
    /// Work that may wait for the host or another rank follows, so no later mark can replace it.
    pub(super) barrier: bool,
}

impl Mark {
    /// The event for a stream to wait for.
    pub(super) fn for_streams(&self) -> sys::hipEvent_t {
        self.twin.as_ref().unwrap_or(&self.event).raw()
    }
}

/// A stream's recent marks, and the stream unless it is someone else's.
#[derive(Default)]
pub(super) struct Marks {
    /// Oldest first.
    recent: VecDeque<Mark>,
    stream: Option<Arc<RawStream>>,
}

impl Marks {
    /// How many are kept. Forgetting one makes a wait longer than it has to be, never shorter.
    const KEPT: usize = 16;

    pub(super) fn new(stream: Option<RawStream>) -> Self {
        Self {
            recent: VecDeque::new(),
            stream: stream.map(Arc::new),
        }
    }

    /// An event to record on the stream.
    pub(super) fn new_event(&self, device: Device, flags: u32) -> Result<Arc<RawEvent>> {
        let mut event = RawEvent::new(device, flags)?;
        event.stream.clone_from(&self.stream);
        Ok(Arc::new(event))
    }

    /// The earliest mark that stands for `ticket`.
    pub(super) fn covering(&mut self, ticket: u64) -> Option<&mut Mark> {
        let index = self.recent.partition_point(|mark| mark.ticket < ticket);
        self.recent.get_mut(index)
    }

    pub(super) fn push(&mut self, mark: Mark) {
        self.recent.push_back(mark);
    }

    /// Forgets old marks, and returns an untimed event of theirs that can be recorded again.
    pub(super) fn trim(&mut self, timeline: &Timeline) -> Result<Option<Arc<RawEvent>>> {
        let mut spare = None;
        while self.recent.len() >= Self::KEPT {
            let oldest = &self.recent[0];
            if oldest.barrier && oldest.ticket > timeline.completed() {
                if !oldest.event.is_done()? {
                    break;
                }
                timeline.complete(oldest.ticket);
            }
            spare = self.recent.pop_front().map(|mark| mark.event);
        }
        Ok(spare
            .filter(|event| event.flags == RawEvent::UNTIMED && Arc::strong_count(event) == 1)
            .inspect(|event| event.happened.store(false, Ordering::Release)))
    }
}
