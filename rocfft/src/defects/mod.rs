//! Transforms that ROCm 7's rocFFT accepts and then gets wrong.
//!
//! Most take a detour: the plan packs their data into temporary arrays, which rocFFT gets right.

pub(crate) mod hermitian;

use std::sync::{Arc, Weak};

use hip::interop::Type;
use hip::{Device, Error, ErrorKind, Result};

use crate::element::sealed::Kind;
use crate::geometry::{Direction, Request};
use crate::handle::version;

/// No kernel transforms two axes at once that have more points than this.
const MOST_FUSED_POINTS: usize = 128 * 128;
/// Up to this length, Bluestein's algorithm is one kernel.
const SHORT: usize = 1024;

/// The twiddle factors of a kernel that transforms two axes at once.
///
/// Plans with the same lengths share them. A real transform needs more factors than a complex
/// one, but is handed whichever table was made first.
#[derive(Debug)]
pub(crate) struct Table {
    key: (Device, Type, [usize; 2]),
    /// The halved length of a real transform.
    extended_for: Option<usize>,
}

impl Table {
    /// Whether its kernel, for GPUs with 160 KiB of shared memory, has threads left over that
    /// corrupt a real transform. The block of every other kernel is a whole number of rows.
    fn has_spare_threads(&self) -> bool {
        let (_, precision, lengths) = self.key;
        self.extended_for.is_some() && lengths == [54, 108] && precision != Type::F64
    }
}

/// The tables that live plans may have.
pub(crate) struct Tables(Vec<Weak<[Table]>>);

impl Tables {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    /// Notes the tables of `request`, for as long as the result lives.
    pub(crate) fn claim(&mut self, request: &Request) -> Arc<[Table]> {
        let tables = request.tables().collect();
        self.0.retain(|known| known.strong_count() > 0);
        self.0.push(Arc::downgrade(&tables));
        tables
    }

    /// Whether a live plan has a table that rocFFT would wrongly give in the place of `wanted`.
    fn conflict_with(&self, wanted: &Table) -> bool {
        let rival = |it: &Table| it.key == wanted.key && it.extended_for != wanted.extended_for;
        let mut live = self.0.iter().filter_map(Weak::upgrade);
        wanted.extended_for.is_some() && live.any(|tables| tables.iter().any(rival))
    }
}

/// Whether `len` has a prime factor that rocFFT has no kernel for.
fn needs_bluestein(mut len: usize) -> bool {
    for radix in [2, 3, 5, 7, 11, 13, 17] {
        while len.is_multiple_of(radix) {
            len /= radix;
        }
    }
    len > 1
}

impl Request {
    /// If it needs a detour, the distance between neighbours in the packed signal.
    pub(crate) fn detour(&self, live: &Tables) -> Option<usize> {
        let is_wrong = |table: Table| live.conflict_with(&table) || table.has_spare_threads();
        if self.tables().any(is_wrong) || self.divides_by_zero() {
            // Reals that are not neighbours are widened, and transformed as complex numbers.
            return Some(2);
        }
        (self.misreads_pairs() || self.interleaves_bluestein()).then_some(1)
    }

    /// Whether it is in half precision, and has steps that leave the range of its result. rocFFT
    /// scales last, by a factor that it rounds to `f16`, and Bluestein's sums are not scaled at all.
    pub(crate) fn needs_single_precision(&self) -> bool {
        self.precision == Type::F16 && (self.factor != 1.0 || self.uses_bluestein())
    }

    fn uses_bluestein(&self) -> bool {
        self.geometry.lengths.iter().any(|&it| needs_bluestein(it))
    }

    /// Fails if the factor would overflow or lose bits when rocFFT rounds it to `f32`.
    pub(crate) fn check_factor(&self) -> Result<()> {
        let factor = self.factor;
        if self.precision == Type::F64 || factor == 0.0 || (factor as f32).is_normal() {
            return Ok(());
        }
        let message = format_args!("the factor {factor:e} is outside the normal range of f32");
        Err(Error::new(ErrorKind::InvalidArgument, message).with_hint("transform in f64"))
    }

    /// Whether rocFFT takes neighbouring reals as one complex number.
    fn pairs_reals(&self) -> bool {
        let geometry = &self.geometry;
        self.signal == Kind::Real
            && geometry.lengths[0].is_multiple_of(2)
            && [geometry.signal.strides[0], geometry.spectrum.strides[0]] == [1; 2]
    }

    /// Before ROCm 7.2, planning an inverse whose rows are one pair of reals can end the process.
    fn divides_by_zero(&self) -> bool {
        self.direction == Direction::Inverse
            && self.pairs_reals()
            && matches!(self.geometry.lengths[..], [2, _, ..])
            && version().is_ok_and(|found| ((1, 0, 34)..(1, 0, 36)).contains(&found))
    }

    /// When rocFFT pairs reals, it halves odd strides too, and assumes that planes have no gaps.
    fn misreads_pairs(&self) -> bool {
        let (geometry, signal) = (&self.geometry, &self.geometry.signal);
        let distance = (geometry.batch > 1).then_some(&signal.distance);
        let odd = (signal.strides[1..].iter().chain(distance)).any(|step| step % 2 == 1);
        let gap = [signal, &geometry.spectrum].iter().any(
            |it| matches!(it.strides[..], [_, row, plane] if plane != row * geometry.lengths[1]),
        );
        self.pairs_reals() && (odd || gap)
    }

    /// Bluestein's kernels for one long axis reach outside a batch whose signals interleave.
    fn interleaves_bluestein(&self) -> bool {
        let geometry = &self.geometry;
        let ends = [&geometry.signal, &geometry.spectrum];
        self.signal != Kind::Real
            && matches!(geometry.lengths[..], [len] if len > SHORT && needs_bluestein(len))
            && geometry.batch > 1
            && ends.iter().any(|it| it.distance < it.strides[0])
    }

    /// Every table that its plan may have, whichever way rocFFT orders the axes.
    fn tables(&self) -> impl Iterator<Item = Table> {
        let lengths = &self.geometry.lengths;
        let table = move |(first, second): (usize, usize)| {
            let halved = first == 0 && self.pairs_reals();
            let (b, a) = (*lengths.get(second)?, lengths[first] >> usize::from(halved));
            (a * b <= MOST_FUSED_POINTS).then(|| Table {
                key: (self.device, self.precision, [a.min(b), a.max(b)]),
                extended_for: halved.then_some(a),
            })
        };
        [(0, 1), (0, 2), (1, 2)].into_iter().filter_map(table)
    }

    /// Fails if arrays of `extent` elements are beyond the kernels that count in 32 bits.
    pub(crate) fn check_extent(&self, extent: usize) -> Result<()> {
        // Bluestein's algorithm pads an axis to less than four times its length.
        let most = u32::MAX as usize / if self.uses_bluestein() { 4 } else { 1 };
        if extent <= most {
            return Ok(());
        }
        let message = format_args!("it spans {extent} elements, and rocFFT is right up to {most}");
        Err(Error::new(ErrorKind::Overflow, message).with_hint("transform the batch in parts"))
    }
}
