//! Plane rotations.

use hip::Result;

use crate::argument::Arguments;
use crate::layout::{require, routine};
use crate::level1::common_len;
use crate::signature::Rot;
use crate::{Blas, Field, Float, Number, Real, Scalar, Vectors, VectorsMut};

/// A flag and the four elements of a modified rotation.
const PARAMETERS: usize = 5;

impl Blas {
    /// Rotates each pair: `x = c x + s y` and `y = c y - conj(s) x`.
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc = reference!("level-1", "rot")]
    #[doc(alias = "rocblas_srot", alias = "rocblas_rot_ex")]
    pub fn rot<'a, T: Float>(
        &self,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T>>,
        x: impl Into<VectorsMut<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: only the 16-bit types have no table.
        unsafe { self.rotate(T::ROT, c.into(), s.into(), x.into(), y.into()) }
    }

    /// Like [`Self::rot`], for a real `s`.
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc = reference!("level-1", "rot")]
    #[doc(alias = "rocblas_csrot")]
    pub fn rot_real<'a, T: Field>(
        &self,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<VectorsMut<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: there is a table.
        unsafe { self.rotate(Some(T::ROT_REAL), c.into(), s.into(), x.into(), y.into()) }
    }

    /// # Safety
    /// Without a table, `T` has 16 bits and `S` is `T`.
    unsafe fn rotate<T: Float, S: Number>(
        &self,
        table: Option<Rot<T, T::Real, S>>,
        c: Scalar<'_, T::Real>,
        s: Scalar<'_, S>,
        x: VectorsMut<'_, T>,
        y: VectorsMut<'_, T>,
    ) -> Result<()> {
        routine("rot", &[x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            let (x, y, c, s) = (x.vector()?, y.vector()?, c.factor(), s.factor());
            let Some(table) = table else {
                // SAFETY: the caller's promise, and both vectors have this length.
                return unsafe { self.own_pairs::<T>(n, (x, y, c, s).roles()) };
            };
            // SAFETY: both vectors have this length.
            unsafe { self.run(table, (n, x, y, c, s)) }
        })
    }

    /// Finds the `c` and `s` that rotate `(a, b)` to `(r, 0)`. It leaves `r` in `a`, and
    /// overwrites a real `b` as BLAS does. Each operand is one element, or a batch of such.
    ///
    /// # Errors
    /// If one has another length.
    #[doc(alias = "rocblas_srotg")]
    pub fn rotg<'a, T: Field>(
        &self,
        a: impl Into<VectorsMut<'a, T>>,
        b: impl Into<VectorsMut<'a, T>>,
        c: impl Into<VectorsMut<'a, T::Real>>,
        s: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (a, b, c, s) = (a.into(), b.into(), c.into(), s.into());
        let layouts = [a.layout, b.layout, c.layout, s.layout];
        routine("rotg", &layouts, || {
            require(
                layouts.map(|it| it.len()) == [1; 4],
                "each must be one element",
            )?;
            #[rustfmt::skip]
            let operands = (
                a.contiguous()?, b.contiguous()?, c.contiguous()?, s.contiguous()?, (),
            );
            // SAFETY: each has its one element.
            unsafe { self.own_rotation::<T>(operands.roles()) }
        })
    }

    /// Applies a modified rotation from [`Self::rotmg`] to each pair of `x` and `y`.
    ///
    /// # Errors
    /// If the lengths differ, or `parameters` is not five contiguous elements.
    #[doc = reference!("level-1", "rotm")]
    #[doc(alias = "rocblas_srotm")]
    pub fn rotm<'a, T: Real>(
        &self,
        parameters: impl Into<Vectors<'a, T>>,
        x: impl Into<VectorsMut<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (parameters, x, y) = (parameters.into(), x.into(), y.into());
        routine("rotm", &[parameters.layout, x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            require(
                parameters.layout.len() == PARAMETERS,
                "a rotation is five elements",
            )?;
            let arguments = (n, x.vector()?, y.vector()?, parameters.contiguous()?);
            // SAFETY: the lengths have been checked.
            unsafe { self.run(T::ROTM, arguments) }
        })
    }

    /// Finds the modified rotation that zeroes the second part of `(√d1 x1, √d2 y1)`, and updates
    /// `d1`, `d2` and `x1`. Its five `parameters` are a flag, then the matrix by columns.
    ///
    /// Any finite inputs will do. If one is not finite, the matrix, the weights and `x1` become NaN.
    /// As in BLAS, they become zero if `d1` or the weighted sum of squares is negative.
    ///
    /// # Errors
    /// Unless `parameters` is five contiguous elements, and each other operand is one.
    #[doc(alias = "rocblas_srotmg")]
    pub fn rotmg<'a, T: Real>(
        &self,
        d1: impl Into<VectorsMut<'a, T>>,
        d2: impl Into<VectorsMut<'a, T>>,
        x1: impl Into<VectorsMut<'a, T>>,
        y1: impl Into<Vectors<'a, T>>,
        parameters: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (d1, d2, x1, y1) = (d1.into(), d2.into(), x1.into(), y1.into());
        let parameters = parameters.into();
        let layouts = [
            d1.layout,
            d2.layout,
            x1.layout,
            y1.layout,
            parameters.layout,
        ];
        routine("rotmg", &layouts, || {
            require(
                layouts.map(|it| it.len()) == [1, 1, 1, 1, PARAMETERS],
                "a rotation is five elements, and each other operand is one",
            )?;
            #[rustfmt::skip]
            let operands = (
                d1.contiguous()?, d2.contiguous()?, x1.contiguous()?, y1.contiguous()?,
                parameters.contiguous()?,
            );
            // SAFETY: the lengths have been checked.
            unsafe { self.own_rotation::<T>(operands.roles()) }
        })
    }
}
