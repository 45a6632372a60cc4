//! Strided sets of bytes.

use std::fmt;

/// A run of bytes, repeated along any number of axes. Sums saturate, which puts an overflowing
/// region out of every allocation's range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub start: usize,
    run: usize,
    /// By increasing stride.
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    count: usize,
    stride: usize,
}

impl Region {
    pub(super) fn new(start: usize, run: usize) -> Self {
        let axes = Vec::new();
        Self { start, run, axes }
    }

    /// Makes it `count` copies of itself, `stride` bytes apart.
    pub(super) fn repeat(&mut self, count: usize, stride: usize) {
        if count == 0 || self.is_empty() {
            *self = Self::new(self.start, 0);
        } else if count > 1 {
            let place = self.axes.partition_point(|axis| axis.stride < stride);
            self.axes.insert(place, Axis { count, stride });
            while self
                .axes
                .first()
                .is_some_and(|axis| axis.stride <= self.run)
            {
                self.run = span(self.run, &self.axes[..1]);
                self.axes.remove(0);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.run == 0
    }

    /// The address after its last byte.
    pub(super) fn end(&self) -> usize {
        self.start.saturating_add(span(self.run, &self.axes))
    }

    /// Whether it plainly holds all of `other`. It may say no when it does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        if self.axes.is_empty() {
            self.start <= other.start && other.end() <= self.end()
        } else {
            self == other
        }
    }

    /// Whether the two share a byte, exactly.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        !self.is_empty() && !other.is_empty() && self.whole().overlaps(other.whole())
    }

    fn whole(&self) -> Part<'_> {
        Part {
            start: self.start,
            run: self.run,
            axes: &self.axes,
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x}", self.run, self.start)?;
        let mut axes = self.axes.iter();
        axes.try_for_each(|axis| write!(f, ", {} times {} apart", axis.count, axis.stride))
    }
}

fn span(run: usize, axes: &[Axis]) -> usize {
    axes.iter().fold(run, |span, axis| {
        span.saturating_add((axis.count - 1).saturating_mul(axis.stride))
    })
}

/// A region with some of its outer axes fixed.
#[derive(Clone, Copy)]
struct Part<'a> {
    start: usize,
    run: usize,
    axes: &'a [Axis],
}

impl Part<'_> {
    /// Splits the part with the widest stride, and visits only the pieces within the other's span.
    fn overlaps(self, other: Self) -> bool {
        let stride = |part: Self| part.axes.last().map(|axis| axis.stride);
        if stride(self) < stride(other) {
            return other.overlaps(self);
        }
        let end = other.start + span(other.run, other.axes);
        if end <= self.start {
            return false;
        }
        let Some((outer, axes)) = self.axes.split_last() else {
            return other.start < self.start + self.run;
        };
        let first_end = self.start + span(self.run, axes);
        let first = (other.start + 1).saturating_sub(first_end);
        let last = (end - self.start).div_ceil(outer.stride).min(outer.count);
        (first.div_ceil(outer.stride)..last).any(|index| {
            let start = self.start + index * outer.stride;
            Part {
                start,
                axes,
                ..self
            }
            .overlaps(other)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Region;

    /// Every small region of two axes, with its bytes as a bit set.
    fn small_regions() -> Vec<(Region, u64)> {
        let axes = [(0, 3), (1, 9), (2, 0), (2, 2), (3, 5), (2, 7), (3, 12)];
        let mut regions = Vec::new();
        for (start, run) in [(0, 1), (1, 2), (3, 1), (4, 3), (11, 2)] {
            for (inner, outer) in axes.iter().flat_map(|&a| axes.map(|b| (a, b))) {
                let mut region = Region::new(start, run);
                let mut bytes = ((1u64 << run) - 1) << start;
                for (count, stride) in [inner, outer] {
                    region.repeat(count, stride);
                    bytes = (0..count).fold(0, |all, i| all | bytes << (i * stride));
                }
                regions.push((region, bytes));
            }
        }
        regions
    }

    #[test]
    fn agrees_with_sets_of_bytes() {
        let regions = small_regions();
        for (a, a_bytes) in &regions {
            if let Some(last) = a_bytes.checked_ilog2() {
                assert_eq!(a.end(), last as usize + 1, "{a}");
            }
            for (b, b_bytes) in &regions {
                assert_eq!(a.overlaps(b), a_bytes & b_bytes != 0, "{a} and {b}");
                assert!(!a.covers(b) || b_bytes & !a_bytes == 0, "{a} and {b}");
            }
        }
    }
}
