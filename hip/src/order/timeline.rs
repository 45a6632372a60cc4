//! How far a stream's work has been submitted and completed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use hip_sys as sys;

use super::mark::{Mark, Marks, RawEvent, RawStream};
use super::reaper;
use crate::lock::Lock;
use crate::runtime::{Handle, lock};
use crate::{Device, Result, call};

/// Whose a timeline's HIP stream is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Owned,
    Borrowed,
    /// A capture's own.
    Capture,
}

/// The progress of one stream. It outlives the stream in the trackers that name it.
pub(crate) struct Timeline {
    pub(crate) device: Device,
    raw: Handle<sys::ihipStream_t>,
    /// Whether it is a capture's private stream, whose work is recorded and never runs.
    pub(crate) captured: bool,
    /// Work up to this ticket is in the stream.
    published: AtomicU64,
    /// Work up to this ticket is known to be done; the maximum once the stream is closed.
    completed: AtomicU64,
    /// Whether the submission in progress is a graph replay.
    replaying: AtomicBool,
    marks: Mutex<Marks>,
    /// Held by the open submission.
    pub(super) lane: Lock<Lane>,
}

impl Timeline {
    /// Unless it is borrowed, `raw` is destroyed after [`Self::close`] and its last event.
    pub(crate) fn new(device: Device, raw: sys::hipStream_t, origin: Origin) -> Arc<Self> {
        let raw = Handle::new(raw);
        let owned = (origin != Origin::Borrowed).then(|| RawStream { raw, device });
        Arc::new(Self {
            device,
            raw,
            captured: origin == Origin::Capture,
            published: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            replaying: AtomicBool::new(false),
            marks: Mutex::new(Marks::new(owned)),
            lane: Lock::new("the stream", Lane::default()),
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::hipStream_t {
        self.raw.get()
    }

    #[inline]
    pub(crate) fn published(&self) -> u64 {
        self.published.load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn publish(&self, ticket: u64) {
        self.published.store(ticket, Ordering::Release);
        self.replaying.store(false, Ordering::Release);
    }

    /// Notes that the submission in progress is a graph replay.
    pub(super) fn begin_replay(&self) {
        self.replaying.store(true, Ordering::Release);
    }

    pub(super) fn is_replaying(&self) -> bool {
        self.replaying.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    pub(crate) fn complete(&self, ticket: u64) {
        self.completed.fetch_max(ticket, Ordering::AcqRel);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.completed() == u64::MAX
    }

    /// Declares all its work done, after which the stream is not touched again.
    pub(crate) fn close(&self) {
        let mut marks = lock(&self.marks);
        self.complete(u64::MAX);
        // A free may need this lock.
        let last = std::mem::take(&mut *marks);
        drop((marks, last));
    }

    /// Records an event that stands for everything published so far.
    pub(crate) fn record(&self, flags: u32) -> Result<Mark> {
        self.record_into(&mut lock(&self.marks), flags)
    }

    /// As [`Self::record`], for an event that a thread will sleep on. Other streams never get it,
    /// because `hipStreamWaitEvent` would block until that thread wakes.
    pub(crate) fn record_apart(&self, flags: u32) -> Result<Mark> {
        self.record_once(&mut lock(&self.marks), flags)
    }

    fn record_into(&self, marks: &mut Marks, flags: u32) -> Result<Mark> {
        let mut mark = self.record_once(marks, flags)?;
        // Blocking work is noted before it is queued, so this sees all that the event follows.
        if !self.captured && reaper::may_be_blocked() {
            mark.twin = Some(self.record_once(marks, RawEvent::UNTIMED)?.event);
        }
        marks.push(mark.clone());
        Ok(mark)
    }

    fn record_once(&self, marks: &mut Marks, flags: u32) -> Result<Mark> {
        let spare = if self.captured {
            None
        } else {
            marks.trim(self)?
        };
        let event = match spare {
            Some(event) if flags == RawEvent::UNTIMED => event,
            _ => marks.new_event(self.device, flags)?,
        };
        // Read first: a ticket published after this may be queued behind the event.
        let ticket = self.published();
        // SAFETY: the event is alive, and the stream is until `close`, which needs `marks`.
        let record = || unsafe { call!(sys::hipEventRecord(event.raw(), self.raw())) };
        // The null stream means that of the current device.
        if self.raw().is_null() {
            self.device.visit(record)
        } else {
            record()
        }?;
        Ok(Mark {
            ticket,
            event,
            twin: None,
            barrier: false,
        })
    }

    /// The earliest mark for a published `ticket`, or `None` if that work is known to be done.
    pub(crate) fn mark(&self, ticket: u64) -> Result<Option<Mark>> {
        let mut marks = lock(&self.marks);
        if ticket <= self.completed() {
            return Ok(None);
        }
        match marks.covering(ticket) {
            Some(mark) => Ok(Some(mark.clone())),
            None => self.record_into(&mut marks, RawEvent::UNTIMED).map(Some),
        }
    }

    /// Keeps a mark for everything published so far, so that nobody who needs only that work
    /// has to wait for what is queued next.
    pub(super) fn barrier(&self) -> Result<()> {
        let ticket = self.published();
        let mut marks = lock(&self.marks);
        if ticket > self.completed() && marks.covering(ticket).is_none() {
            self.record_into(&mut marks, RawEvent::UNTIMED)?;
        }
        if let Some(mark) = marks.covering(ticket) {
            mark.barrier = true;
        }
        Ok(())
    }
}

/// One ticket of one stream.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) ticket: u64,
}

impl Stamp {
    pub(crate) fn is_published(&self) -> bool {
        self.ticket <= self.timeline.published()
    }

    pub(crate) fn is_known_done(&self) -> bool {
        self.ticket <= self.timeline.completed()
    }

    /// Asks the device whether the work is done.
    pub(crate) fn is_done(&self) -> Result<bool> {
        if self.is_published()
            && let Some(mark) = self.timeline.mark(self.ticket)?
            && mark.event.is_done()?
        {
            self.timeline.complete(mark.ticket);
        }
        Ok(self.is_known_done())
    }

    /// Waits for the thread that is submitting the work to finish, unless that is this one.
    pub(crate) fn await_published(&self) -> Result<()> {
        let mut turns = 0..100;
        while !self.is_published() {
            self.timeline.lane.refuse_if_held_here()?;
            match turns.next() {
                Some(_) => std::thread::yield_now(),
                None => std::thread::sleep(Duration::from_micros(100)),
            }
        }
        Ok(())
    }

    /// Blocks until the work is done.
    pub(crate) fn wait(&self) -> Result<()> {
        self.await_published()?;
        if let Some(mark) = self.timeline.mark(self.ticket)? {
            mark.event.synchronize()?;
            self.timeline.complete(mark.ticket);
        }
        Ok(())
    }
}

/// How far a stream has caught up with others. Whoever holds it may submit to that stream.
#[derive(Default)]
pub(crate) struct Lane {
    caught_up: Vec<(Weak<Timeline>, u64)>,
    /// For a capture's private stream, those that were made before it, the origin first.
    elders: Vec<Arc<Timeline>>,
}

impl Lane {
    /// The lane of a stream that joins a capture after `elders`.
    pub(crate) fn after(elders: Vec<Arc<Timeline>>) -> Self {
        Self {
            elders,
            ..Self::default()
        }
    }

    /// An event to await in place of `mark`, if a wait for `other` could close a circle.
    ///
    /// HIP makes every capturing stream but the origin a child of each stream that it waits for,
    /// and ends a capture by recursing into the children. So such a wait goes through the origin.
    fn relay(&self, other: &Arc<Timeline>, mark: &Mark) -> Result<Option<Mark>> {
        let is_elder = self.elders.iter().any(|it| Arc::ptr_eq(it, other));
        let Some(origin) = self.elders.first().filter(|_| !is_elder) else {
            return Ok(None);
        };
        // SAFETY: the event is alive and recorded, and the origin is this thread's own stream.
        unsafe { call!(sys::hipStreamWaitEvent(origin.raw(), mark.for_streams(), 0)) }?;
        origin.record(RawEvent::UNTIMED).map(Some)
    }

    fn position(&self, other: &Arc<Timeline>) -> Option<usize> {
        self.caught_up
            .iter()
            .position(|(known, _)| known.as_ptr() == Arc::as_ptr(other))
    }

    /// Makes `own` wait for a published `ticket` of `other`, unless it has already.
    pub(crate) fn follow(
        &mut self,
        own: &Timeline,
        other: &Arc<Timeline>,
        ticket: u64,
    ) -> Result<()> {
        if self
            .position(other)
            .is_some_and(|index| self.caught_up[index].1 >= ticket)
        {
            return Ok(());
        }
        match other.mark(ticket)? {
            Some(mark) => self.wait(own, other, &mark),
            None => Ok(()),
        }
    }

    /// Makes `own` wait for a mark of `other`.
    pub(crate) fn wait(
        &mut self,
        own: &Timeline,
        other: &Arc<Timeline>,
        mark: &Mark,
    ) -> Result<()> {
        let relayed = self.relay(other, mark)?;
        let event = relayed.as_ref().unwrap_or(mark).for_streams();
        // SAFETY: the event is alive and recorded, and so is the stream whose lane is held.
        unsafe { call!(sys::hipStreamWaitEvent(own.raw(), event, 0)) }?;
        match self.position(other) {
            Some(index) => self.caught_up[index].1 = self.caught_up[index].1.max(mark.ticket),
            None => {
                self.caught_up.retain(|(known, ticket)| {
                    known
                        .upgrade()
                        .is_some_and(|known| known.completed() < *ticket)
                });
                self.caught_up.push((Arc::downgrade(other), mark.ticket));
            }
        }
        Ok(())
    }
}
