//! Real `gemv` and `symv` whose sizes are not whole steps of rocBLAS's kernels.
//!
//! Those fill their last step with the first column or the last row times zero, which turns an
//! infinity there into NaN.

use std::ops::Range;

use hip::Result;
use hip::interop::BLOCK;

use super::launch::{BLOCKS_PER_UNIT, source};
use crate::argument::{Argument, Arguments};
use crate::call::Plan;
use crate::layout::Layout;
use crate::{Blas, Number};

/// The columns in a step of rocBLAS's widest kernels.
const STEP: usize = 64;
const MANY_COLUMNS: usize = 1 << 14;
/// The most rows of a block that has threads side by side in a row.
const TILE: usize = 64;
/// The fewest columns that are worth a thread of their own, and a second pass.
const COLUMNS_PER_LANE: usize = 32;
const COLUMNS_FOR_PARTS: usize = 512;

/// The kernel's `Half`: which elements of the matrix are stored.
#[derive(Clone, Copy)]
pub(crate) enum Half {
    Whole,
    Lower,
    Upper,
}

/// How many leading columns of `a` rocBLAS's `gemv` is given. Whole steps are right, and worth a
/// call of their own if there are many. A 16-bit `C` would be rounded in between, and rocBLAS
/// finds the start of a backward `x` by its length.
pub(crate) fn vendors_columns<T: Number, C: Number>(a: &Layout, x: &Layout) -> usize {
    let (n, rest) = (a.shape[1], a.shape[1] % STEP);
    if T::COMPLEX || a.lead().is_none() || rest == 0 {
        n
    } else if n > MANY_COLUMNS && size_of::<C>() > 2 && x.strides[0] > 0 {
        n - rest
    } else {
        0
    }
}

impl Blas {
    pub(crate) fn compile_gemv<T: Number>(&self) -> Result<()> {
        self.kernel(source!("gemv.hip", T::TYPE)).map(drop)
    }

    /// `symv` of order `n`. `vendor` does it for a leading block of the order that it is given.
    ///
    /// # Safety
    /// As for [`Self::own_gemv`], with `T` for `C`.
    pub(crate) unsafe fn symv_with_own_border<T: Number>(
        &self,
        (n, half): (usize, Half),
        operands: [Argument<'_>; 5],
        vendor: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        let inner = n - n % STEP;
        if T::COMPLEX || inner == n {
            return vendor(n);
        }
        if inner > 0 {
            // Nothing may be written if the operands are refused, or the kernel does not compile.
            Plan::new(&operands)?;
            self.compile_gemv::<T>()?;
            vendor(inner)?;
            // SAFETY: the caller's promise, and these rows and columns are within the order.
            unsafe { self.own_gemv::<T, T>([0..inner, inner..n], half, operands) }?;
        }
        // SAFETY: as above.
        unsafe { self.own_gemv::<T, T>([inner..n, 0..n], half, operands) }
    }

    /// The product for some rows of `y`. If it leaves out the first columns, it adds to `y`.
    ///
    /// # Safety
    /// The operands are alpha, beta, `a`, `x` and a mutable `y` of a real product of `T` into `C`, and
    /// have these rows and columns. Unless it is whole, `a` is square.
    pub(crate) unsafe fn own_gemv<T: Number, C: Number>(
        &self,
        [rows, columns]: [Range<usize>; 2],
        half: Half,
        operands: [Argument<'_>; 5],
    ) -> Result<()> {
        let (m, n, count) = (rows.len(), columns.len(), Plan::new(&operands)?.total);
        let [alpha, beta, a, x, y] = operands;
        let lanes = BLOCK / m.min(TILE).next_power_of_two();
        let lanes = lanes.min(n.div_ceil(COLUMNS_PER_LANE).next_power_of_two());
        let tile = BLOCK / lanes;
        let units = self.stream().device().properties().compute_units as usize;
        let tiles = count.saturating_mul(m.div_ceil(tile)).max(1);
        let parts = match n >= COLUMNS_FOR_PARTS {
            true => (units * BLOCKS_PER_UNIT / tiles).min(n / (lanes * COLUMNS_PER_LANE)),
            false => 1,
        };
        let (parts, wide) = (parts.max(1), size_of::<C>() > 2);
        #[rustfmt::skip]
        let arguments = &(
            rows.start, m, columns.start, columns.end, half as usize,
            tile, m.div_ceil(tile), parts, wide,
            alpha, beta, a, x, y,
        ).roles();
        let blocks = |count: usize| {
            let tiles = count * m.div_ceil(tile);
            [tiles * parts, if parts > 1 { tiles } else { 0 }]
        };
        // SAFETY: the caller's promise. With several parts a tile has at most 64 rows, so their sums
        // take 512 bytes for each block that fills the device, far less than the workspace has.
        unsafe { self.launch(source!("gemv.hip", T::TYPE), arguments, None, blocks) }
    }
}
