//! Stamping without a lock, for an operand that one stream uses again and again.
//!
//! When a stream comes to the same range twice running, it has nothing more to wait for until
//! someone else comes. The tracker's [`Shortcut`] is then armed for it, and later tickets are
//! plain stores. Whoever locks the record moves them into its [`Uses`], and any other stream
//! disarms the shortcut. Work that conflicts with that stream's comes after it by the borrows, and
//! so finds the shortcut disarmed. Replays have no borrows, so what a graph captured has none.
//!
//! A store may land just after the shortcut was disarmed. That is why it stays with one stream
//! until that is closed, and why only that stream, which cannot race itself, changes its range.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::{Access, Mode, Timeline, Uses};

const MODES: [Mode; 2] = [Mode::Read, Mode::Write];

/// The part outside the record's lock. The arrays are indexed by [`Mode`].
#[derive(Default)]
pub(super) struct Shortcut {
    start: AtomicUsize,
    end: AtomicUsize,
    /// The address of the timeline that it is armed for, or 0.
    armed: [AtomicUsize; 2],
    tickets: [AtomicU64; 2],
}

/// The part inside the record's lock.
#[derive(Default)]
pub(super) struct Claim {
    owner: Option<Arc<Timeline>>,
    /// The stream and range of the last access that took the lock.
    last: (usize, Range<usize>),
    /// The tickets that are in the uses already.
    collected: [u64; 2],
    captured: bool,
}

impl Shortcut {
    /// Stamps `access` if the shortcut is armed for it. The caller holds `own`'s lane.
    #[inline]
    pub(super) fn take(&self, own: &Arc<Timeline>, ticket: u64, access: &Access) -> bool {
        let armed = self.armed[access.mode as usize].load(Relaxed) == Arc::as_ptr(own).addr()
            && self.range() == access.range;
        if armed {
            self.tickets[access.mode as usize].store(ticket, Relaxed);
        }
        armed
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        self.start.load(Relaxed)..self.end.load(Relaxed)
    }

    fn disarm(&self) {
        self.armed.iter().for_each(|armed| armed.store(0, Relaxed));
    }

    /// Moves the tickets that were stored since the last time into `uses`.
    pub(super) fn collect(&self, claim: &mut Claim, uses: &mut Uses) {
        let Some(owner) = &claim.owner else { return };
        let mut stored = MODES.map(|mode| (self.tickets[mode as usize].load(Relaxed), mode));
        stored.sort_by_key(|&(ticket, _)| ticket);
        for (ticket, mode) in stored {
            if std::mem::replace(&mut claim.collected[mode as usize], ticket) < ticket {
                uses.note(
                    owner,
                    ticket,
                    &Access {
                        range: self.range(),
                        mode,
                    },
                );
            }
        }
    }

    /// Arms or disarms it after `own` has ordered `access` under the lock. `settled` says
    /// that it has waited for all that conflicts.
    pub(super) fn update(
        &self,
        claim: &mut Claim,
        own: &Arc<Timeline>,
        access: &Access,
        settled: bool,
    ) {
        let this = (Arc::as_ptr(own).addr(), access.range.clone());
        let repeated = std::mem::replace(&mut claim.last, this.clone()) == this;
        let owned = claim.owner.as_ref().is_some_and(|it| Arc::ptr_eq(it, own));
        if !owned {
            self.disarm();
        }
        let available = owned || claim.owner.as_ref().is_none_or(|owner| owner.is_closed());
        if !repeated || !available || claim.captured || !settled {
            return;
        }
        if !owned || self.range() != access.range {
            self.disarm();
            self.tickets
                .iter()
                .for_each(|ticket| ticket.store(0, Relaxed));
            (claim.owner, claim.collected) = (Some(Arc::clone(own)), [0; 2]);
            self.start.store(access.range.start, Relaxed);
            self.end.store(access.range.end, Relaxed);
        }
        self.armed[access.mode as usize].store(this.0, Relaxed);
    }

    /// Disarms it for good, because a graph may now use the memory at any time.
    pub(super) fn forbid(&self, claim: &mut Claim) {
        claim.captured = true;
        self.disarm();
    }
}
