//! `nrm2`, `iamax` and `iamin`, in one pass over the elements.

use hip::Result;
use hip::interop::BLOCK;

use super::launch::{BLOCKS_PER_UNIT, PIECE_BYTES, source};
use crate::argument::{Arguments, Results};
use crate::{Blas, Float, Number, Vectors, VectorsMut};

/// The fewest pieces that are worth a thread of their own.
const PIECES_PER_LANE: usize = 4;

/// The kernel's `Kind`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Norm,
    Largest,
    Smallest,
}

impl Blas {
    /// # Safety
    /// `R` is `T::Real` for a norm. Otherwise it is `i64`, and `T` is a `Field`.
    pub(crate) unsafe fn own_measure<T: Float, R: Number>(
        &self,
        kind: Measure,
        x: Vectors<'_, T>,
        results: VectorsMut<'_, R>,
    ) -> Result<()> {
        let (n, count) = (x.layout.len(), x.layout.count);
        let threads = n.div_ceil(PIECES_PER_LANE * PIECE_BYTES / size_of::<T>());
        let lanes = threads.min(BLOCK).next_power_of_two();
        let units = self.stream().device().properties().compute_units as usize;
        let parts = (units * BLOCKS_PER_UNIT / count.max(1)).min(threads / lanes);
        let parts = parts.max(1);
        let results = Results::device(results.array());
        let arguments = &(kind as usize, n, lanes, parts, x.vector()?, results).roles();
        let blocks = |count: usize| {
            let tiles = count.div_ceil(BLOCK / lanes);
            [tiles * parts, if parts > 1 { tiles } else { 0 }]
        };
        let source = source!("measure.hip", T::TYPE);
        // SAFETY: the length is the vector's own, and the results have the caller's type. The parts
        // take 24 bytes for each block that fills the device, far less than the workspace has.
        unsafe { self.launch(source, arguments, None, blocks) }
    }
}
