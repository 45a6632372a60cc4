//! Products that rocBLAS's GEMM kernels, or hipBLASLt's behind them, get wrong.
//!
//! - gfx12 drops the tiles after the 65,535th along the columns
//!   (<https://github.com/ROCm/rocm-libraries/issues/8645>).
//! - hipBLASLt's kernels for gfx12 read past an 8- or 16-bit input when neither input is
//!   contiguous along k (<https://github.com/ROCm/rocm-libraries/issues/7992>,
//!   <https://github.com/ROCm/rocm-libraries/issues/11718>).
//! - hipBLASLt's kernels miscount their tiles from a size of 98,304
//!   (<https://github.com/ROCm/rocm-libraries/pull/11961>).
//! - They drop stores 2 GiB into the result (<https://github.com/ROCm/hipBLASLt/issues/2299>).

use hip::interop::{Submission, Type};
use hip::{Buffer, Device, Result};

use super::launch::source;
use crate::Blas;
use crate::argument::{Argument, Arguments, Array};
use crate::handle::scratch;
use crate::layout::{Items, Layout, PLAIN};
use crate::operand::Memory;
use crate::sys::rocblas_operation;

/// The most columns of a result in one call. GEMM's kernels take at least 8 in each row of a grid.
const MOST_COLUMNS: usize = 8 * 65_520;
/// The most rows or columns, and the most bytes, of a result that hipBLASLt is given.
const MOST_FOR_HIPBLASLT: usize = 1 << 16;
const MOST_BYTES: usize = 1 << 31;
/// The side of a tile in `transpose.hip`.
const TILE: usize = 64;

/// What multiplies on one device.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    /// Whether AMD's builds of rocBLAS may hand a product to hipBLASLt.
    has_hipblaslt: bool,
    is_gfx12: bool,
}

/// Some rows and columns of a column-major result.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Its first row and column.
    pub first: [usize; 2],
    /// Its rows and columns.
    pub shape: [usize; 2],
}

impl Part {
    /// The elements before it in the result, or in a matrix of that shape.
    pub fn offset(&self, lead: usize) -> usize {
        self.first[0] + self.first[1] * lead
    }

    /// The elements before those that it needs of the left and the right factor.
    pub fn input_offsets(
        &self,
        operations: [rocblas_operation; 2],
        leads: [usize; 2],
    ) -> [usize; 2] {
        let down = if operations[0] == PLAIN { 1 } else { leads[0] };
        let across = if operations[1] == PLAIN { leads[1] } else { 1 };
        [self.first[0] * down, self.first[1] * across]
    }
}

impl Backend {
    pub(crate) fn of(device: Device) -> Self {
        let arch = &device.properties().arch;
        let is_gfx12 = arch.starts_with("gfx12");
        let has_hipblaslt = match std::env::var("ROCBLAS_USE_HIPBLASLT").as_deref() {
            Ok("0") => false,
            Ok(_) => true,
            Err(_) => is_gfx12 || arch.starts_with("gfx95"),
        };
        Self {
            has_hipblaslt,
            is_gfx12,
        }
    }

    /// Whether it could read past inputs whose elements have this size.
    #[inline]
    pub fn over_reads(self, element_size: usize, [left, right]: [rocblas_operation; 2]) -> bool {
        self.has_hipblaslt && self.is_gfx12 && element_size <= 2 && left == PLAIN && right != PLAIN
    }

    /// The parts of `count` results whose columns are `lead_bytes` apart, cut along any axis but
    /// `whole`. An empty result is one part, whose call checks the arguments.
    #[inline]
    pub fn parts(
        self,
        (count, shape): (usize, [usize; 2]),
        lead_bytes: usize,
        whole: Option<usize>,
    ) -> impl Iterator<Item = Part> {
        let mut most = [usize::MAX, MOST_COLUMNS];
        if count == 0 || shape.contains(&0) {
            most = [usize::MAX; 2];
        } else if self.has_hipblaslt {
            let fitting = (MOST_BYTES / lead_bytes.max(1)).clamp(1, MOST_FOR_HIPBLASLT);
            let columns = match shape[1] <= fitting {
                true => fitting,
                false => 1 << fitting.ilog2(),
            };
            most = [MOST_FOR_HIPBLASLT, columns];
        }
        whole.inspect(|&axis| most[axis] = usize::MAX);
        let starts = move |axis: usize| (0..shape[axis].max(1)).step_by(most[axis]);
        let firsts = starts(1).flat_map(move |column| starts(0).map(move |row| [row, column]));
        firsts.map(move |first| Part {
            first,
            shape: [0, 1].map(|axis| most[axis].min(shape[axis] - first[axis])),
        })
    }
}

/// Memory that the caller keeps alive and ordered.
struct Untracked(*mut u8);

impl Memory for Untracked {
    fn declare<'s>(&'s self, _: &mut Submission<'s>) -> Result<()> {
        Ok(())
    }

    fn address(&self, _: usize) -> *mut u8 {
        self.0
    }
}

impl Blas {
    /// Gives `then` a dense row-major copy of `from`.
    ///
    /// # Safety
    /// `from` is `count` column-major matrices of this shape and leading dimension, whose elements
    /// have `bytes` bytes, which is 1 or 2.
    pub(crate) unsafe fn with_transposed(
        &self,
        from: Array<'_>,
        [count, rows, columns]: [usize; 3],
        (lead, bytes): (usize, usize),
        then: impl FnOnce(&Buffer<u8>) -> Result<()>,
    ) -> Result<()> {
        let len = [count, rows, columns].into_iter();
        let mut copy = scratch(self.stream(), len.fold(bytes, usize::saturating_mul))?;
        let source = source!("transpose.hip", [Type::U8, Type::U16][bytes - 1]);
        let arguments = (rows, columns, lead, Argument::Array(from)).roles();
        let blocks = |count: usize| [count * rows.div_ceil(TILE) * columns.div_ceil(TILE)];
        // SAFETY: the caller's promise, and the copy holds all the elements.
        unsafe { self.launch(source, &arguments, Some(&mut copy), blocks) }?;
        then(&copy)
    }

    /// The same for the cudarc port, whose matrices are at `start` and `step` elements apart.
    ///
    /// # Safety
    /// The same, and they may be read by work on the stream.
    #[doc(hidden)]
    pub unsafe fn with_transposed_raw(
        &self,
        (start, step): (*const u8, isize),
        shape @ [count, rows, columns]: [usize; 3],
        (lead, bytes): (usize, usize),
        then: impl FnOnce(&Buffer<u8>) -> Result<()>,
    ) -> Result<()> {
        let from = Array {
            layout: &Layout {
                shape: [rows, columns],
                strides: [1, lead as isize],
                count,
                items: Items::Strided(step),
                is_vector: false,
                conjugate: false,
            },
            memory: &Untracked(start.cast_mut()),
            element_size: bytes,
            written: false,
            lead: 0,
            skipped: 0,
        };
        // SAFETY: the caller's promise.
        unsafe { self.with_transposed(from, shape, (lead, bytes), then) }
    }
}
