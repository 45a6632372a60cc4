//! Which streams last read and wrote each range of one allocation.

use std::ops::Range;
use std::sync::Arc;

use rocm_core::Result;

use super::{Awaited, Queue, Stamp, Timeline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
}

/// A range of addresses, and what is done to it.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub(crate) range: Range<usize>,
    pub(crate) mode: Mode,
}

impl Access {
    pub(crate) const fn whole(mode: Mode) -> Self {
        Self {
            range: 0..usize::MAX,
            mode,
        }
    }
}

/// One stream's last tickets on one range; 0 is none.
struct Use<Q: Queue> {
    timeline: Arc<Timeline<Q>>,
    range: Range<usize>,
    /// Of any access.
    touched: u64,
    written: u64,
}

impl<Q: Queue> Use<Q> {
    /// The ticket that `access` has to come after, unless that is known to be done.
    #[inline]
    fn conflict(&self, access: &Access) -> Option<u64> {
        let ticket = match access.mode {
            Mode::Read => self.written,
            Mode::Write => self.touched,
        };
        let overlaps = self.range.start < access.range.end && access.range.start < self.range.end;
        (overlaps && ticket > self.timeline.completed()).then_some(ticket)
    }

    #[inline]
    fn stamp(&mut self, mode: Mode, ticket: u64) {
        self.touched = self.touched.max(ticket);
        if mode == Mode::Write {
            self.written = ticket;
        }
    }
}

fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// The unfinished work on one allocation.
pub(crate) struct Uses<Q: Queue>(Vec<Use<Q>>);

impl<Q: Queue> Default for Uses<Q> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Q: Queue> Uses<Q> {
    /// Past this many ranges on one stream, neighbours merge. That can add a wait, never drop one.
    const RANGES_PER_STREAM: usize = 16;

    /// The uses of memory that exists only once the work of `stamp` is done.
    pub(crate) fn written_by(Stamp { timeline, ticket }: Stamp<Q>) -> Self {
        let Access { range, .. } = Access::whole(Mode::Write);
        Self(vec![Use {
            timeline,
            range,
            touched: ticket,
            written: ticket,
        }])
    }

    /// Whether the work that is queued on `own` from now on follows all of these, with no wait.
    pub(crate) fn precede(&self, own: &Arc<Timeline<Q>>) -> bool {
        self.0
            .iter()
            .all(|entry| match Arc::ptr_eq(&entry.timeline, own) {
                true => entry.touched <= own.published(),
                false => entry.touched <= entry.timeline.completed(),
            })
    }

    /// All of the unfinished work.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = Stamp<Q>> {
        self.conflicts(&const { Access::whole(Mode::Write) })
    }

    /// Makes `own` wait for the work that conflicts with `access`, and stamps it with `ticket`.
    ///
    /// If some of that work is still being submitted, and either side is a graph replay, it is
    /// returned instead. Wait until it is published, with no history locked, and try again.
    #[inline]
    pub(crate) fn order(
        &mut self,
        awaited: &mut Awaited<Q>,
        own: &Arc<Timeline<Q>>,
        ticket: u64,
        access: &Access,
    ) -> Result<Option<Stamp<Q>>> {
        let mut same = None;
        for (index, entry) in self.0.iter().enumerate() {
            if Arc::ptr_eq(&entry.timeline, own) {
                if entry.range == access.range {
                    same = Some(index);
                }
            } else if let Some(needed) = entry.conflict(access)
                && let Some(rival) = follow(awaited, own, &entry.timeline, needed)?
            {
                return Ok(Some(rival));
            }
        }
        let index = same.unwrap_or_else(|| self.make_entry(own, access));
        self.0[index].stamp(access.mode, ticket);
        Ok(None)
    }

    /// Stamps an access that is ordered already, and newer than `own`'s others.
    pub(super) fn note(&mut self, own: &Arc<Timeline<Q>>, ticket: u64, access: &Access) {
        let same =
            |entry: &Use<Q>| Arc::ptr_eq(&entry.timeline, own) && entry.range == access.range;
        let index = self
            .0
            .iter()
            .position(same)
            .unwrap_or_else(|| self.make_entry(own, access));
        self.0[index].stamp(access.mode, ticket);
    }

    /// Whether no other stream's work is still being submitted.
    pub(super) fn others_are_published(&self, own: &Arc<Timeline<Q>>) -> bool {
        let published = |entry: &Use<Q>| entry.touched <= entry.timeline.published();
        self.0
            .iter()
            .all(|entry| Arc::ptr_eq(&entry.timeline, own) || published(entry))
    }

    fn make_entry(&mut self, own: &Arc<Timeline<Q>>, access: &Access) -> usize {
        let is_own = |entry: &Use<Q>| Arc::ptr_eq(&entry.timeline, own);
        self.0.retain(|entry| {
            let covered = hull(&entry.range, &access.range) == access.range;
            let superseded = is_own(entry) && covered && access.mode == Mode::Write;
            !superseded && entry.touched > entry.timeline.completed()
        });
        let entries = || self.0.iter().enumerate().filter(|(_, entry)| is_own(entry));
        if entries().count() >= Self::RANGES_PER_STREAM
            && let Some((nearest, _)) =
                entries().min_by_key(|(_, entry)| hull(&entry.range, &access.range).len())
        {
            self.0[nearest].range = hull(&self.0[nearest].range, &access.range);
            return nearest;
        }
        let (timeline, range) = (Arc::clone(own), access.range.clone());
        self.0.push(Use {
            timeline,
            range,
            touched: 0,
            written: 0,
        });
        self.0.len() - 1
    }

    /// The unfinished work that conflicts with `access`.
    pub(crate) fn conflicts<'a>(
        &'a self,
        access: &'a Access,
    ) -> impl Iterator<Item = Stamp<Q>> + 'a {
        self.0
            .iter()
            .filter_map(|entry| Some(entry.timeline.stamp(entry.conflict(access)?)))
    }

    /// Every range with the strongest thing that was done to it.
    pub(crate) fn accesses(&self) -> impl Iterator<Item = Access> + '_ {
        self.0.iter().map(|entry| Access {
            range: entry.range.clone(),
            mode: if entry.written == 0 {
                Mode::Read
            } else {
                Mode::Write
            },
        })
    }
}

/// Makes `own` wait for `ticket` of `other`, or returns that stamp; see [`Uses::order`].
#[inline(never)]
fn follow<Q: Queue>(
    awaited: &mut Awaited<Q>,
    own: &Timeline<Q>,
    other: &Arc<Timeline<Q>>,
    ticket: u64,
) -> Result<Option<Stamp<Q>>> {
    // These are read first, so that a replay that ends in between is seen as published.
    let has_replay = own.is_replaying() || other.is_replaying();
    let published = other.published();
    if has_replay && ticket > published {
        return Ok(Some(other.stamp(ticket)));
    }
    awaited
        .follow(&own.queue, other, ticket.min(published))
        .map(|()| None)
}
