//! One piece of work on its way into a stream.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use hip_sys as sys;

use super::{Access, Lane, Mark, Mode, Resource, Stamp, Timeline, Tracker, reaper};
use crate::graph::{self, CaptureId, Recording};
use crate::lock::LockGuard;
use crate::storage::Storage;
use crate::{Element, Error, ErrorKind, Result, Strided, TensorView, TensorViewMut};

/// One piece of work on its way into a stream; see [`Stream::submit`](crate::Stream::submit).
///
/// Declaring an operand makes the stream wait for conflicting work, keeps the operand alive, and
/// gives its pointer. Use the pointers only in calls that queue work on [`Self::raw_stream`], and
/// only until the submission is dropped. It holds the stream's lock, so queueing other work on that
/// stream meanwhile is [`ErrorKind::Busy`]. Open several in the order of [`Stream::id`](crate::Stream::id).
pub struct Submission<'a> {
    target: Target<'a>,
    ticket: u64,
}

enum Target<'a> {
    Live {
        timeline: &'a Arc<Timeline>,
        lane: LockGuard<'a, Lane>,
    },
    Captured(Box<Captured>),
}

/// A capture's private stream, while work is recorded on it.
struct Captured {
    timeline: Arc<Timeline>,
    recording: Rc<Recording>,
}

impl Captured {
    #[cold]
    fn open(recording: Rc<Recording>, real: &Arc<Timeline>) -> Result<Box<Self>> {
        Ok(Box::new(Self {
            timeline: recording.open(real)?,
            recording,
        }))
    }
}

impl Drop for Captured {
    #[cold]
    fn drop(&mut self) {
        self.recording.close(&self.timeline);
    }
}

impl<'a> Submission<'a> {
    #[inline(always)]
    pub(crate) fn begin(timeline: &'a Arc<Timeline>) -> Result<Self> {
        timeline.device.make_current()?;
        let target = match graph::recording() {
            None => Target::Live {
                timeline,
                lane: timeline.lane.lock()?,
            },
            Some(recording) => Target::Captured(Captured::open(recording, timeline)?),
        };
        let mut submission = Self { target, ticket: 0 };
        submission.ticket = submission.timeline().published() + 1;
        Ok(submission)
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        match &self.target {
            Target::Live { timeline, .. } => timeline,
            Target::Captured(captured) => &captured.timeline,
        }
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp {
            timeline: Arc::clone(self.timeline()),
            ticket: self.ticket,
        }
    }

    /// The HIP stream to queue the work on. During capture it is a private one.
    #[inline]
    pub fn raw_stream(&self) -> sys::hipStream_t {
        self.timeline().raw()
    }

    /// Whether the work is being recorded into a graph instead of run.
    #[inline]
    pub fn is_captured(&self) -> bool {
        matches!(self.target, Target::Captured(_))
    }

    /// Declares that the work reads `operand`, and gives the address of its first element.
    ///
    /// # Errors
    /// If the stream's device cannot reach it, or it has no value yet.
    #[inline]
    pub fn read<T: Element, const N: usize>(
        &mut self,
        operand: impl Into<TensorView<'a, T, N>>,
    ) -> Result<*const T> {
        Ok(self.operand(&operand.into(), Mode::Read)?)
    }

    /// Declares that the work writes `operand`, and may read it, and gives the address of its
    /// first element.
    ///
    /// # Errors
    /// If the stream's device cannot reach it, or it has no value yet.
    #[inline]
    pub fn write<T: Element, const N: usize>(
        &mut self,
        operand: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<*mut T> {
        self.operand(&operand.into(), Mode::Write)
    }

    #[inline]
    pub(crate) fn operand<T: Element, S: Storage, const N: usize>(
        &mut self,
        operand: &Strided<T, S, N>,
        mode: Mode,
    ) -> Result<*mut T> {
        operand.tracker().check_reachable(self.timeline().device)?;
        self.operand_anywhere(operand, mode)
    }

    /// Declares an operand of a copy, which may be on any device.
    #[inline]
    pub(crate) fn operand_anywhere<T: Element, S: Storage, const N: usize>(
        &mut self,
        operand: &Strided<T, S, N>,
        mode: Mode,
    ) -> Result<*mut T> {
        let range = operand.address_range();
        if !range.is_empty() {
            self.declare(operand.tracker(), &Access { range, mode })?;
        }
        Ok(operand.as_raw())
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
        tracker.check_reachable(self.timeline().device)?;
        self.declare(tracker, &Access::whole(mode))
    }

    #[inline(always)]
    pub(crate) fn declare(&mut self, tracker: &Arc<Tracker>, access: &Access) -> Result<()> {
        match &self.target {
            Target::Live { timeline, .. }
                if tracker.shortcut.take(timeline, self.ticket, access) =>
            {
                Ok(())
            }
            _ => self.declare_slowly(tracker, access.clone()),
        }
    }

    #[inline(never)]
    fn declare_slowly(&mut self, tracker: &Arc<Tracker>, access: Access) -> Result<()> {
        match &mut self.target {
            Target::Live { timeline, lane } => tracker.order(lane, timeline, self.ticket, &access),
            Target::Captured(captured) => {
                let Captured {
                    timeline,
                    recording,
                } = &**captured;
                recording.declare(timeline, self.ticket, tracker, &access)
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
        match &self.target {
            Target::Live { timeline, .. } => {
                timeline.barrier()?;
                reaper::defer_until(self.stamp())?;
            }
            Target::Captured(captured) => captured.recording.note_may_block(),
        }
        Ok(())
    }

    /// Makes the stream wait for a mark of `other`.
    pub(crate) fn wait(&mut self, other: &Arc<Timeline>, mark: &Mark) -> Result<()> {
        match &mut self.target {
            Target::Live { timeline, lane } if !other.captured => lane.wait(timeline, other, mark),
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
        let Target::Live { timeline, lane } = &mut self.target else {
            return graph::refuse_during_capture("replaying a graph").map(|()| None);
        };
        timeline.begin_replay();
        for (tracker, access) in operands {
            let mut record = tracker.record();
            record.check_born(Some(capture))?;
            record.check_no_guard(access.mode)?;
            if let Some(loans) = &mut record.loans {
                loans.before_replay()?;
            }
            if let Some(rival) = record.uses.order(lane, timeline, self.ticket, access)? {
                return Ok(Some(rival));
            }
        }
        Ok(None)
    }
}

impl Drop for Submission<'_> {
    #[inline]
    fn drop(&mut self) {
        self.timeline().publish(self.ticket);
    }
}

impl fmt::Debug for Submission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission")
            .field("stream", &self.raw_stream())
            .finish_non_exhaustive()
    }
}
