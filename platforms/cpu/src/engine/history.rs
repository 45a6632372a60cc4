//! The recent accesses to one allocation or handle.

use super::access::{Access, Mode};
use super::clock::{Clock, Past, Point};

/// Past this many distinct accesses the oldest is forgotten, which can hide a race but never
/// invents one.
const MAX_RECORDS: usize = 256;

#[derive(Clone)]
pub(super) struct Record {
    pub access: Access,
    pub point: Point,
    pub function: &'static str,
}

#[derive(Default)]
pub(super) struct History {
    records: Vec<Record>,
    /// The last access from each queue. Unlike the records, it is complete.
    pub uses: Clock,
}

impl History {
    /// Adds an access, and returns an earlier one that it races with.
    pub(super) fn add(&mut self, new: Record, past: Past<'_>) -> Option<Record> {
        self.uses.include(new.point);
        if new.access.mode == Mode::Unknown {
            return None;
        }
        let writes = new.access.mode == Mode::Write;
        let mut rival = None;
        self.records.retain(|old| {
            if past.host.covers(old.point) {
                return false;
            }
            let wrote = old.access.mode == Mode::Write;
            if past.queue.covers(old.point) {
                // Whatever would race with the old access then races with the new one too.
                return !((writes || !wrote) && new.access.region.covers(&old.access.region));
            }
            if (writes || wrote) && rival.is_none() && new.access.overlaps(&old.access) {
                rival = Some(old.clone());
            }
            true
        });
        if self.records.len() == MAX_RECORDS {
            self.records.remove(0);
        }
        self.records.push(new);
        rival
    }

    /// Whether some access may still be under way after `past`.
    pub(super) fn outlasts(&self, past: Past<'_>) -> bool {
        self.uses.points().any(|point| !past.covers(point))
    }
}
