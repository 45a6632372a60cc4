//! One piece of work on its way into a stream.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use hip_sys as sys;

use super::{CaptureId, Recording, Resource, Tracker, recording};
use crate::order::{Access, Mode, Open, Queue};
use crate::queue::{HipQueue, Mark, Stamp, Timeline, guards};
use crate::{Error, ErrorKind, Result};

/// One piece of work on its way into a stream; see [`Stream::submit`](crate::Stream::submit).
///
/// Declaring an operand makes the stream wait for conflicting work, keeps the operand alive, and
/// gives its pointer. Use the pointers only in calls that queue work on [`Self::raw_stream`], and
/// only until the submission is dropped. It holds the stream's lock, so queueing other work on that
/// stream meanwhile is [`ErrorKind::Busy`]. Open several in the order of [`Stream::id`](crate::Stream::id).
pub struct Submission<'a>(Target<'a>);

enum Target<'a> {
    Live(Open<'a, HipQueue>),
    Captured(Box<Captured>),
}

/// A capture's private stream, while work is recorded on it.
struct Captured {
    timeline: Arc<Timeline>,
    ticket: u64,
    recording: Rc<Recording>,
}

impl Captured {
    #[cold]
    fn open(recording: Rc<Recording>, real: &Arc<Timeline>) -> Result<Box<Self>> {
        let timeline = recording.open(real)?;
        Ok(Box::new(Self {
            ticket: timeline.published() + 1,
            timeline,
            recording,
        }))
    }
}

impl Drop for Captured {
    #[cold]
    fn drop(&mut self) {
        self.timeline.publish(self.ticket);
        self.recording.close(&self.timeline);
    }
}

impl<'a> Submission<'a> {
    #[inline(always)]
    pub(crate) fn begin(timeline: &'a Arc<Timeline>) -> Result<Self> {
        timeline.queue.device.make_current()?;
        Ok(Self(match recording() {
            None => Target::Live(Open::new(timeline)?),
            Some(recording) => Target::Captured(Captured::open(recording, timeline)?),
        }))
    }

    #[inline]
    pub(crate) fn queue(&self) -> &HipQueue {
        match &self.0 {
            Target::Live(open) => &open.timeline.queue,
            Target::Captured(captured) => &captured.timeline.queue,
        }
    }

    pub(crate) fn stamp(&self) -> Stamp {
        match &self.0 {
            Target::Live(open) => open.timeline.stamp(open.ticket),
            Target::Captured(captured) => captured.timeline.stamp(captured.ticket),
        }
    }

    /// The HIP stream to queue the work on. During capture it is a private one.
    #[inline]
    pub fn raw_stream(&self) -> sys::hipStream_t {
        self.queue().raw()
    }

    /// Whether the work is being recorded into a graph instead of run.
    #[inline]
    pub fn is_captured(&self) -> bool {
        matches!(self.0, Target::Captured(_))
    }

    /// Declares that the work needs `resource` alive. Such uses may overlap in time.
    ///
    /// # Errors
    /// If it belongs to another device.
    #[inline]
    pub fn uses<T>(&mut self, resource: &'a Resource<T>) -> Result<()> {
        self.resource(&resource.tracker, Mode::Read)
    }

    /// Declares that the work changes `resource`'s state on the device, so that it runs after
    /// every earlier use and before every later one.
    ///
    /// The caller keeps other threads from using it until the submission ends.
    ///
    /// # Errors
    /// If it belongs to another device.
    #[inline]
    pub fn mutates<T>(&mut self, resource: &'a Resource<T>) -> Result<()> {
        self.resource(&resource.tracker, Mode::Write)
    }

    #[inline]
    fn resource(&mut self, tracker: &Arc<Tracker>, mode: Mode) -> Result<()> {
        tracker.check_reachable(self.queue().device)?;
        self.declare(tracker, &Access::whole(mode))
    }

    #[inline(always)]
    pub(crate) fn declare(&mut self, tracker: &Arc<Tracker>, access: &Access) -> Result<()> {
        match &mut self.0 {
            Target::Live(open) => tracker.declare(open, access),
            Target::Captured(it) => {
                (it.recording).declare(&it.timeline, it.ticket, tracker, access.clone())
            }
        }
    }

    /// Declares that the work may wait for the host or for another rank, as a collective does.
    ///
    /// Other streams can then get at earlier results without waiting for it, and drops are
    /// deferred until it is done.
    ///
    /// # Errors
    /// If the device has faulted, or in a [`Resource`]'s destructor.
    pub fn may_block(&mut self) -> Result<()> {
        match &self.0 {
            Target::Live(open) => {
                open.timeline.barrier()?;
                guards::defer_until(self.stamp())?;
            }
            Target::Captured(captured) => captured.recording.note_may_block(),
        }
        Ok(())
    }

    /// Makes the stream wait for a mark of `other`.
    pub(crate) fn wait(&mut self, other: &Arc<Timeline>, mark: &Mark) -> Result<()> {
        match &mut self.0 {
            Target::Live(open) if !other.queue.is_captured() => open.wait(other, mark),
            Target::Captured(captured) if captured.recording.owns(other) => {
                captured.recording.wait(&captured.timeline, other, mark)
            }
            _ => Err(Error::new(
                ErrorKind::Capture,
                "an event cannot be awaited across the edge of a graph capture",
            )
            .with_hint("wait for it on the stream before the replay")),
        }
    }

    /// Declares the operands of a graph, which come with no borrows. If another thread is just
    /// submitting work that conflicts, this returns its stamp: drop the submission, wait until
    /// that is published, and try again.
    pub(crate) fn declare_replay(
        &mut self,
        capture: CaptureId,
        operands: &[(Arc<Tracker>, Access)],
    ) -> Result<Option<Stamp>> {
        let Target::Live(open) = &mut self.0 else {
            return guards::refuse_during_capture("replaying a graph").map(|()| None);
        };
        for (tracker, access) in operands {
            if let Some(conflict) = tracker.declare_replay(open, capture, access)? {
                return Ok(Some(conflict));
            }
        }
        Ok(None)
    }
}

impl fmt::Debug for Submission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission")
            .field("stream", &self.raw_stream())
            .finish_non_exhaustive()
    }
}
