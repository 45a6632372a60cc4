//! Triangular solves whose diagonal is too large or too small for rocBLAS.
//!
//! rocBLAS multiplies by reciprocals of the diagonal, and by inverses of whole blocks. Those
//! overflow or vanish where the solution does not. The diagonal is on the device, so a kernel looks
//! at it there. If it is extreme, that kernel solves by substitution into scratch memory, and a second
//! launch puts the solution over rocBLAS's. Otherwise both end at once.

use hip::interop::BLOCK;
use hip::{Buffer, Result};

use super::launch::source;
use crate::argument::{Argument, Arguments};
use crate::call::Plan;
use crate::handle::scratch;
use crate::layout::{Layout, swap_if};
use crate::{Blas, Field, Side, Triangular};

/// The most blocks that share the columns. Each of them reads the whole diagonal.
const MOST_PARTS: usize = 128;
/// The fewest columns that are worth a block of their own.
const COLUMNS_PER_PART: usize = 8;

/// The kernel's `Phase`.
#[derive(Clone, Copy)]
enum Phase {
    Solve,
    Restore,
    Invert,
}

/// The kernel's `Storage`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    Full,
    Band,
    Packed,
}

/// A triangular matrix `a`, and the right-hand sides `b` that become the solution.
pub(crate) struct System {
    pub(crate) shape: Triangular<()>,
    pub(crate) storage: Storage,
    pub(crate) side: Side,
    pub(crate) layouts: [Layout; 2],
    /// Whether `b` is taken to be the identity, and not read.
    pub(crate) inverts: bool,
}

impl Blas {
    /// Solves by `vendor`, and replaces its result where the diagonal is extreme.
    ///
    /// # Safety
    /// The operands are alpha, `a` and a mutable `b` of `T`, as `system` describes them. The order of
    /// `a` fits that side of `b`.
    pub(crate) unsafe fn guard_solve<T: Field>(
        &self,
        system: &System,
        operands: [Argument<'_>; 3],
        vendor: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (shape, [a, b]) = (system.shape, system.layouts);
        let count = Plan::new(&operands)?.total;
        if shape.unit || count == 0 || b.shape.contains(&0) {
            return vendor();
        }
        let sideways = system.side == Side::Right;
        let (n, columns) = swap_if(sideways, b.shape[0], b.shape[1]);
        let tile = (BLOCK / n).max(1);
        let parts =
            (MOST_PARTS / count.div_ceil(tile)).clamp(1, columns.div_ceil(COLUMNS_PER_PART));
        let solutions = count * n * columns * size_of::<T>();
        let reach = match system.storage {
            Storage::Band => a.len() - 1,
            _ => n,
        };
        let source = source!("solve.hip", T::TYPE);
        let launch = |phase, scratch: Option<&mut Buffer<u8>>| {
            let [alpha, matrix, sides] = operands;
            #[rustfmt::skip]
            let arguments = &(
                phase as usize, n, columns, tile, parts,
                solutions, system.storage as usize, reach,
                shape.upper, shape.transform.transposed != sideways,
                shape.transform.conjugate != a.conjugate, sideways,
                alpha, matrix, sides,
            ).roles();
            let blocks = |count: usize| [count.div_ceil(tile) * parts];
            // SAFETY: the caller's promise. The scratch memory has the solutions and a mark for each
            // item, and inverting touches none.
            unsafe { self.launch(source, arguments, scratch, blocks) }
        };
        if system.inverts {
            // Nothing may be written if it does not compile.
            self.kernel(source)?;
            vendor()?;
            return launch(Phase::Invert, None);
        }
        let mut solved = scratch(self.stream(), solutions + count)?;
        launch(Phase::Solve, Some(&mut solved))?;
        vendor()?;
        launch(Phase::Restore, Some(&mut solved))
    }
}
