//! Vector clocks.

/// One operation: the `tick`th, from 1, on the queue in `slot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Point {
    pub slot: usize,
    pub tick: u64,
}

/// A set of operations that holds, for each queue, all of them up to some tick.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Vec<u64>);

impl Clock {
    pub(super) fn tick(&self, slot: usize) -> u64 {
        if slot < self.0.len() { self.0[slot] } else { 0 }
    }

    pub(super) fn covers(&self, point: Point) -> bool {
        self.tick(point.slot) >= point.tick
    }

    pub(super) fn include(&mut self, Point { slot, tick }: Point) {
        if self.0.len() <= slot {
            self.0.resize(slot + 1, 0);
        }
        self.0[slot] = self.0[slot].max(tick);
    }

    pub(super) fn join(&mut self, other: &Self) {
        other.points().for_each(|point| self.include(point));
    }

    /// The last operation of each queue.
    pub(super) fn points(&self) -> impl Iterator<Item = Point> {
        let ticks = self.0.iter().enumerate().filter(|&(_, &tick)| tick > 0);
        ticks.map(|(slot, &tick)| Point { slot, tick })
    }
}

/// What is certain to have finished before an operation starts.
#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    pub queue: &'a Clock,
    pub host: &'a Clock,
}

impl Past<'_> {
    pub(super) fn covers(self, point: Point) -> bool {
        self.queue.covers(point) || self.host.covers(point)
    }
}
