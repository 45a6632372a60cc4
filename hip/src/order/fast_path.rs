//! Stamping without a lock, for an operand that one stream uses again and again.
//!
//! When a stream comes to the same range twice running, it has nothing more to wait for until
//! another stream comes. The history's [`FastPath`] is then *armed* for that stream, whose later
//! tickets are plain stores. Whoever locks the history moves them into its [`Uses`], and an access
//! by any other stream disarms the fast path. The borrows put the armed stream's next conflicting
//! work after that access, so that work finds the fast path disarmed, and takes the lock. Replays
//! have no borrows, so memory that a graph has captured has no fast path.
//!
//! The armed stream may store a ticket just after another stream has disarmed the fast path. If
//! the fast path had a new stream or range by then, that ticket would be credited to those, and a
//! later writer would miss the work. So the fast path belongs to its first stream until that
//! stream is closed, and only that stream, which cannot race itself, changes the range.

use std::ops::Range;
use std::sync::Arc;

use super::{Access, Mode, Queue, Timeline, Uses};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{AtomicU64, AtomicUsize};

/// The part outside the history's lock. The arrays are indexed by [`Mode`].
#[derive(Default)]
pub(super) struct FastPath {
    start: AtomicUsize,
    end: AtomicUsize,
    /// The address of the timeline that it is armed for, or 0.
    armed: [AtomicUsize; 2],
    tickets: [AtomicU64; 2],
}

/// The part inside the history's lock.
pub(super) struct Owner<Q: Queue> {
    /// The stream that the fast path belongs to.
    timeline: Option<Arc<Timeline<Q>>>,
    /// The stream and range of the last access that took the lock.
    last: (usize, Range<usize>),
    /// The tickets that are in the uses already.
    collected: [u64; 2],
    is_forbidden: bool,
}

impl<Q: Queue> Default for Owner<Q> {
    fn default() -> Self {
        Self {
            timeline: None,
            last: (0, 0..0),
            collected: [0; 2],
            is_forbidden: false,
        }
    }
}

impl FastPath {
    /// Stamps `access` if the fast path is armed for it. The caller holds `own`'s lock.
    #[inline]
    pub(super) fn stamp<T>(&self, own: &Arc<T>, ticket: u64, access: &Access) -> bool {
        let is_armed = self.armed[access.mode as usize].load(Relaxed) == Arc::as_ptr(own).addr()
            && self.range() == access.range;
        if is_armed {
            self.tickets[access.mode as usize].store(ticket, Relaxed);
        }
        is_armed
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        self.start.load(Relaxed)..self.end.load(Relaxed)
    }

    fn disarm(&self) {
        self.armed.iter().for_each(|armed| armed.store(0, Relaxed));
    }

    /// Moves the tickets that were stored since the last time into `uses`.
    pub(super) fn collect<Q: Queue>(&self, owner: &mut Owner<Q>, uses: &mut Uses<Q>) {
        let Some(timeline) = &owner.timeline else {
            return;
        };
        let load = |mode| (self.tickets[mode as usize].load(Relaxed), mode);
        let mut stored = [Mode::Read, Mode::Write].map(load);
        stored.sort_unstable_by_key(|&(ticket, _)| ticket);
        for (ticket, mode) in stored {
            if std::mem::replace(&mut owner.collected[mode as usize], ticket) < ticket {
                let range = self.range();
                uses.note(timeline, ticket, &Access { range, mode });
            }
        }
    }

    /// Arms or disarms it after `own` has ordered `access` under the lock. `is_settled` says that
    /// `own` has waited for all the work that conflicts with `access`.
    pub(super) fn update<Q: Queue>(
        &self,
        owner: &mut Owner<Q>,
        own: &Arc<Timeline<Q>>,
        access: &Access,
        is_settled: bool,
    ) {
        let this = (Arc::as_ptr(own).addr(), access.range.clone());
        let is_repeated = std::mem::replace(&mut owner.last, this.clone()) == this;
        let is_own = (owner.timeline.as_ref()).is_some_and(|it| Arc::ptr_eq(it, own));
        if !is_own {
            self.disarm();
        }
        let is_available = is_own || owner.timeline.as_ref().is_none_or(|it| it.is_closed());
        if !is_repeated || !is_available || owner.is_forbidden || !is_settled {
            return;
        }
        if !is_own || self.range() != access.range {
            self.disarm();
            (self.tickets.iter()).for_each(|ticket| ticket.store(0, Relaxed));
            (owner.timeline, owner.collected) = (Some(Arc::clone(own)), [0; 2]);
            self.start.store(access.range.start, Relaxed);
            self.end.store(access.range.end, Relaxed);
        }
        self.armed[access.mode as usize].store(this.0, Relaxed);
    }

    /// Disarms it for good.
    pub(super) fn forbid<Q: Queue>(&self, owner: &mut Owner<Q>) {
        owner.is_forbidden = true;
        self.disarm();
    }
}
