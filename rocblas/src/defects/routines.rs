//! Routines that one kernel of ours replaces.

use hip::Result;
use hip::interop::BLOCK;

use super::launch::{PIECE_BYTES, source};
use crate::argument::{Argument, Arguments};
use crate::layout::swap_if;
use crate::{Blas, Field, Float, Matrices, MatricesMut, Real, Scalar};

/// The tile of `c` that a block of `min_plus.hip` takes.
const TILE: [usize; 2] = [128, 64];

impl Blas {
    /// `axpy` of 16-bit elements, or `rot` if there is a second factor.
    ///
    /// # Safety
    /// The operands are `x` and `y`, each `n` elements of the 16-bit `T`, and then an `f32` alpha and
    /// nothing, or `c` and `s` of `T`. `y` is mutable, and so is `x` for `rot`.
    pub(crate) unsafe fn own_pairs<T: Float>(
        &self,
        n: usize,
        [x, y, first, second]: [Argument<'_>; 4],
    ) -> Result<()> {
        let rotates = !matches!(second, Argument::Other);
        let arguments = &(rotates, n, x, y, first, second).roles();
        let pieces = n.div_ceil(PIECE_BYTES / size_of::<T>());
        let blocks = |count: usize| [(count * pieces).div_ceil(BLOCK)];
        // SAFETY: the caller's promise.
        unsafe { self.launch(source!("pairs.hip", T::TYPE), arguments, None, blocks) }
    }

    /// `rotg`, or `rotmg` if there is a fifth operand.
    ///
    /// # Safety
    /// The operands are that routine's, with its types and lengths.
    pub(crate) unsafe fn own_rotation<T: Field>(
        &self,
        [a, b, c, d, e]: [Argument<'_>; 5],
    ) -> Result<()> {
        let modified = !matches!(e, Argument::Other);
        let arguments = &(modified, a, b, c, d, e).roles();
        let source = source!("rotations.hip", T::TYPE);
        // SAFETY: the caller's promise.
        unsafe { self.launch(source, arguments, None, |count| [count.div_ceil(BLOCK)]) }
    }

    /// `min_plus`, computed as its transpose if `flip` is set.
    ///
    /// # Safety
    /// The shapes are m×k, k×n and m×n.
    pub(crate) unsafe fn own_min_plus<'a, T: Real>(
        &self,
        flip: bool,
        [alpha, beta]: [Scalar<'_, T>; 2],
        (a, b): (Matrices<'a, T>, Matrices<'a, T>),
        mut c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let (mut a, mut b) = swap_if(flip, a, b);
        for layout in [&mut a.layout, &mut b.layout, &mut c.layout] {
            *layout = layout.transpose_if(flip);
        }
        let ([m, n], k) = (c.layout.shape, b.layout.len());
        let (a, b, c) = (a.array(), b.array(), c.array());
        let arguments = &(m, n, k, alpha.factor(), beta.factor(), a, b, c).roles();
        let tiles = m.div_ceil(TILE[0]).saturating_mul(n.div_ceil(TILE[1]));
        let source = source!("min_plus.hip", T::TYPE);
        // SAFETY: the caller's promise, which holds for the transposes too.
        unsafe { self.launch(source, arguments, None, |count| [count * tiles]) }
    }
}
