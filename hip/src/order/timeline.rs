//! How far a stream's work has been submitted and completed.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use rocm_core::Result;

use super::{Event, Queue};
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::sync::atomic::{AtomicBool, AtomicU64};
use crate::sync::{Lock, Mutex, Rank, back_off};

/// The progress of one stream. It outlives the stream in the histories that name it.
pub(crate) struct Timeline<Q: Queue> {
    pub(crate) queue: Q,
    /// Work up to this ticket is in the queue.
    published: AtomicU64,
    /// Work up to this ticket is known to be done. It is the maximum once the stream is closed.
    completed: AtomicU64,
    /// Whether the open submission is a graph replay.
    replaying: AtomicBool,
    /// The recent events, oldest first.
    marks: Mutex<Marks<Q>>,
    /// The stream's lock, which the open submission holds.
    pub(super) awaited: Lock<Awaited<Q>>,
}

type Marks<Q> = VecDeque<Mark<<Q as Queue>::Event>>;

/// An event that is done once a stream's work up to `ticket` is.
#[derive(Clone)]
pub(crate) struct Mark<E> {
    pub(crate) ticket: u64,
    pub(crate) event: E,
    /// Whether work that may wait for the host or for another rank follows. A later event would
    /// wait for that work too, so this one is kept until it is done.
    is_barrier: bool,
}

/// The earliest mark that stands for `ticket`.
fn covering<E>(marks: &mut VecDeque<Mark<E>>, ticket: u64) -> Option<&mut Mark<E>> {
    let index = marks.partition_point(|mark| mark.ticket < ticket);
    marks.get_mut(index)
}

impl<Q: Queue> Timeline<Q> {
    pub(crate) fn new(queue: Q) -> Arc<Self> {
        Arc::new(Self {
            queue,
            published: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            replaying: AtomicBool::new(false),
            marks: Mutex::new(Rank::Marks, VecDeque::new()),
            awaited: Lock::new("the stream", Awaited::default()),
        })
    }

    #[inline]
    pub(crate) fn published(&self) -> u64 {
        self.published.load(Acquire)
    }

    /// Declares that the work of `ticket` is in the queue.
    #[inline]
    pub(crate) fn publish(&self, ticket: u64) {
        self.published.store(ticket, Release);
        self.replaying.store(false, Release);
    }

    pub(super) fn begin_replay(&self) {
        self.replaying.store(true, Release);
    }

    pub(super) fn is_replaying(&self) -> bool {
        self.replaying.load(Acquire)
    }

    #[inline]
    pub(super) fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }

    /// Declares that the work up to `ticket` is done.
    pub(crate) fn complete(&self, ticket: u64) {
        self.completed.fetch_max(ticket, AcqRel);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.completed() == u64::MAX
    }

    /// Declares all its work done, after which the queue is not touched again.
    pub(crate) fn close(&self) {
        let mut marks = self.marks.lock();
        self.complete(u64::MAX);
        // Destroying the events may need this lock, so they are dropped after it.
        let events = std::mem::take(&mut *marks);
        drop((marks, events));
    }

    /// Marks everything published so far with the event that `record` records, as
    /// [`Queue::record`] would. Other streams may come to wait for that event.
    pub(crate) fn record(
        &self,
        record: impl FnOnce(Option<Q::Event>) -> Result<Q::Event>,
    ) -> Result<Mark<Q::Event>> {
        self.record_into(&mut self.marks.lock(), record)
    }

    /// As [`Self::record`], for an event that only the caller gets.
    pub(crate) fn record_apart(
        &self,
        record: impl FnOnce() -> Result<Q::Event>,
    ) -> Result<Mark<Q::Event>> {
        // This is read first, because a ticket published later may be queued behind the event.
        let ticket = self.published();
        Ok(Mark {
            ticket,
            event: record()?,
            is_barrier: false,
        })
    }

    fn record_into(
        &self,
        marks: &mut Marks<Q>,
        record: impl FnOnce(Option<Q::Event>) -> Result<Q::Event>,
    ) -> Result<Mark<Q::Event>> {
        let mut spare = None;
        while marks.len() >= Q::KEPT_EVENTS && !self.queue.is_captured() {
            let oldest = &marks[0];
            if oldest.is_barrier && oldest.ticket > self.completed() {
                if !oldest.event.is_done()? {
                    break;
                }
                self.complete(oldest.ticket);
            }
            spare = marks.pop_front().map(|mark| mark.event);
        }
        let mark = self.record_apart(|| record(spare))?;
        marks.push_back(mark.clone());
        Ok(mark)
    }

    /// The earliest mark for a published `ticket`, or `None` if that work is known to be done.
    pub(crate) fn mark(&self, ticket: u64) -> Result<Option<Mark<Q::Event>>> {
        self.with_mark(ticket, |mark| mark.clone())
    }

    /// Keeps a mark for everything published so far, so that nobody who needs only that work
    /// has to wait for what is queued next.
    pub(crate) fn barrier(&self) -> Result<()> {
        let keep = |mark: &mut Mark<_>| mark.is_barrier = true;
        self.with_mark(self.published(), keep).map(drop)
    }

    fn with_mark<R>(
        &self,
        ticket: u64,
        work: impl FnOnce(&mut Mark<Q::Event>) -> R,
    ) -> Result<Option<R>> {
        // `close` needs this lock, so an unfinished ticket means that the queue is still there.
        let mut marks = self.marks.lock();
        if ticket <= self.completed() {
            return Ok(None);
        }
        if covering(&mut marks, ticket).is_none() {
            self.record_into(&mut marks, |spare| self.queue.record(spare))?;
        }
        Ok(covering(&mut marks, ticket).map(work))
    }

    pub(crate) fn stamp(self: &Arc<Self>, ticket: u64) -> Stamp<Q> {
        let timeline = Arc::clone(self);
        Stamp { timeline, ticket }
    }
}

/// One ticket of one stream.
pub(crate) struct Stamp<Q: Queue> {
    pub(crate) timeline: Arc<Timeline<Q>>,
    pub(crate) ticket: u64,
}

impl<Q: Queue> Clone for Stamp<Q> {
    fn clone(&self) -> Self {
        self.timeline.stamp(self.ticket)
    }
}

impl<Q: Queue> Stamp<Q> {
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

    /// Waits for the thread that is submitting the work. It is an error if that is this thread.
    pub(crate) fn await_published(&self) -> Result<()> {
        for attempts in (0..).take_while(|_| !self.is_published()) {
            self.timeline.awaited.refuse_if_held_here()?;
            back_off(attempts);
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

/// The last ticket of each other stream that one stream has waited for.
pub(crate) struct Awaited<Q: Queue>(Vec<(Weak<Timeline<Q>>, u64)>);

impl<Q: Queue> Default for Awaited<Q> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Q: Queue> Awaited<Q> {
    fn ticket_of(&mut self, other: &Arc<Timeline<Q>>) -> Option<&mut u64> {
        let mut entries = self.0.iter_mut();
        let entry = entries.find(|(known, _)| known.as_ptr() == Arc::as_ptr(other));
        entry.map(|(_, ticket)| ticket)
    }

    /// Makes `own` wait for a published `ticket` of `other`, unless it has already.
    pub(crate) fn follow(&mut self, own: &Q, other: &Arc<Timeline<Q>>, ticket: u64) -> Result<()> {
        if self.ticket_of(other).is_some_and(|known| *known >= ticket) {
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
        own: &Q,
        other: &Arc<Timeline<Q>>,
        mark: &Mark<Q::Event>,
    ) -> Result<()> {
        own.wait(&other.queue, &mark.event)?;
        if let Some(known) = self.ticket_of(other) {
            *known = mark.ticket.max(*known);
            return Ok(());
        }
        self.0.retain(|(known, ticket)| {
            (known.upgrade()).is_some_and(|known| known.completed() < *ticket)
        });
        self.0.push((Arc::downgrade(other), mark.ticket));
        Ok(())
    }
}
