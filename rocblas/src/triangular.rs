//! Products with triangular matrices, and their inverses.

use hip::Result;
use hip::storage::Shared;

use crate::call::{Argument, host, option, size};
use crate::defects::may_race;
use crate::defects::solve::{Storage, System};
use crate::layout::{Layout, PLAIN, SAME_ORDER, orient, require, routine, unsuitable};
use crate::structure::{Stored, fill};
use crate::table::{Form, Trait};
use crate::{Blas, Field, Matrices, MatricesMut, Scalar, Side, Square, Triangular, VectorsMut};

const NEEDS: &str = "matrices with contiguous rows or columns, the general ones in one order; an \
                     adjoint must be of a matrix in that order, which for a vector is column-major";

/// Checks that `a` can multiply `b` from `side`, into `c`.
pub(crate) fn check_sided(side: Side, [a, b, c]: &[Layout; 3]) -> Result<()> {
    require(
        a.shape == [side.meets(b); 2] && b.shape == c.shape,
        "the square matrix must fit that side of the general ones, which have one shape",
    )
}

impl Blas {
    /// `x = a x`, for a triangular matrix in any [`Square`] storage.
    ///
    /// # Errors
    /// If the sizes differ, or for the adjoint of a complex matrix that is not column-major.
    #[doc(alias = "rocblas_strmv", alias = "tbmv", alias = "tpmv")]
    pub fn trmv<'a, T: Field>(
        &self,
        a: Triangular<impl Square<T, Shared<'a>>>,
        x: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (stored, shape) = a.split();
        self.apply::<T, false>(stored.into_stored(), shape, x.into())
    }

    /// `x = a⁻¹ x`, for a triangular matrix in any [`Square`] storage. A zero on the diagonal
    /// divides by zero, which gives infinities or NaN.
    ///
    /// # Errors
    /// As for [`Self::trmv`].
    #[doc(alias = "rocblas_strsv", alias = "tbsv", alias = "tpsv")]
    pub fn trsv<'a, T: Field>(
        &self,
        a: Triangular<impl Square<T, Shared<'a>>>,
        x: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (stored, shape) = a.split();
        self.apply::<T, true>(stored.into_stored(), shape, x.into())
    }

    fn apply<T: Field, const SOLVE: bool>(
        &self,
        mut a: Stored<T, Shared<'_>>,
        shape: Triangular<()>,
        mut x: VectorsMut<'_, T>,
    ) -> Result<()> {
        let name = if SOLVE { "trsv" } else { "trmv" };
        routine(name, &[a.layout(), x.layout], || {
            let n = x.layout.len();
            a.check_order(n)?;
            let table = match a {
                Stored::Full(_) if SOLVE => &T::TRSV,
                Stored::Band(_) if SOLVE => &T::TRSV_BAND,
                Stored::Packed(_) if SOLVE => &T::TRSV_PACKED,
                Stored::Full(_) => &T::TRMV,
                Stored::Band(_) => &T::TRMV_BAND,
                Stored::Packed(_) => &T::TRMV_PACKED,
            };
            let (upper, operation, lda) = match &a {
                Stored::Full(a) => shape
                    .plan::<T>(a.layout, false)
                    .ok_or_else(|| unsuitable(NEEDS))?,
                _ => (shape.upper, shape.turn.operation::<T>()?, 0),
            };
            let system = System {
                shape,
                storage: match a {
                    Stored::Full(_) => Storage::Full,
                    Stored::Band(_) => Storage::Band,
                    Stored::Packed(_) => Storage::Packed,
                },
                side: Side::Left,
                layouts: [a.layout(), x.layout],
                inverts: false,
            };
            let ([mut k, a], mut one) = (a.arguments(lda)?, T::ONE);
            let mut operands = [host(&mut one), a, x.vector()?];
            let mut vendor = |[_, a, x]: &mut [Argument<'_>; 3]| {
                #[rustfmt::skip]
                let arguments = &mut [
                    fill(upper), option(operation), shape.diagonal(), size(n), k.reborrow(),
                    a.reborrow(), x.reborrow(),
                ];
                // SAFETY: the table is for this storage, which holds a matrix of order `n`.
                unsafe { self.run(table, arguments) }
            };
            match SOLVE {
                // SAFETY: the matrix has the order `n` of the vector.
                true => unsafe { self.guard_solve::<T>(&system, operands, vendor) },
                false => vendor(&mut operands),
            }
        })
    }

    /// `c = alpha a b`, or `c = alpha b a` from the right, for a triangular `a`.
    ///
    /// # Errors
    /// If the shapes do not agree; if `b` and `c` are stored in different orders; or for the
    /// adjoint of a complex matrix in another order than theirs.
    #[doc(alias = "rocblas_strmm")]
    pub fn trmm<'a, T: Field>(
        &self,
        side: Side,
        alpha: impl Into<Scalar<'a, T>>,
        a: Triangular<impl Into<Matrices<'a, T>>>,
        b: impl Into<Matrices<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (a, shape) = a.split();
        self.sided(
            side,
            alpha.into(),
            (a.into(), shape),
            Some(b.into()),
            c.into(),
        )
    }

    /// `b = alpha a⁻¹ b`, or `b = alpha b a⁻¹` from the right, for a triangular `a`. A zero on the
    /// diagonal divides by zero, which gives infinities or NaN.
    ///
    /// # Errors
    /// If the shapes do not agree, or for the adjoint of a complex matrix in another order than `b`.
    #[doc(alias = "rocblas_strsm")]
    pub fn trsm<'a, T: Field>(
        &self,
        side: Side,
        alpha: impl Into<Scalar<'a, T>>,
        a: Triangular<impl Into<Matrices<'a, T>>>,
        b: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (a, shape) = a.split();
        self.sided(side, alpha.into(), (a.into(), shape), None, b.into())
    }

    /// Multiplies `b` into `c`, or without `b` solves in `c`.
    fn sided<T: Field>(
        &self,
        side: Side,
        mut alpha: Scalar<'_, T>,
        (mut a, shape): (Matrices<'_, T>, Triangular<()>),
        mut b: Option<Matrices<'_, T>>,
        mut c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let layouts = [
            a.layout,
            b.as_ref().map_or(c.layout, |b| b.layout),
            c.layout,
        ];
        let (name, table, named) = match b {
            Some(_) => ("trmm", &T::TRMM, &layouts[..]),
            // rocBLAS then zeroes the output before it looks for a size query.
            None if alpha.is_zero_on_host() => {
                ("trsm", &T::TRSM.with(&[Trait::NeverAsks]), &layouts[..2])
            }
            None if may_race(&layouts) => ("trsm", &T::TRSM.with(&[Trait::NoLists]), &layouts[..2]),
            None => ("trsm", &T::TRSM, &layouts[..2]),
        };
        routine(name, named, || {
            check_sided(side, &layouts)?;
            let (flip, (upper, operation, lda), ldb, ldc) = orient(NEEDS, |flip| {
                let [_, ldb, ldc] = layouts.map(|it| it.transpose_if(flip).lead());
                Some((flip, shape.plan::<T>(a.layout, flip)?, ldb?, ldc?))
            })?;
            let results = (c.layout.count, c.layout.transpose_if(flip).shape);
            let (bytes, whole) = (ldc.saturating_mul(size_of::<T>()), Some(side.axis(flip)));
            let system = b.is_none().then_some(System {
                shape,
                storage: Storage::Full,
                side,
                layouts: [a.layout, c.layout],
                inverts: false,
            });
            let mut b = b.as_mut().map_or(Argument::Absent, |b| b.matrix(ldb));
            let mut operands = [alpha.argument(), a.matrix(lda), c.matrix(ldc)];
            let mut vendor = |[alpha, a, c]: &mut [Argument<'_>; 3]| {
                self.backend()
                    .parts(results, bytes, whole)
                    .try_for_each(|part| {
                        #[rustfmt::skip]
                    let arguments = &mut [
                        side.argument(flip), fill(upper), option(operation), shape.diagonal(),
                        size(part.shape[0]), size(part.shape[1]), alpha.reborrow(), a.reborrow(),
                        b.reborrow().skip(part.offset(ldb)), c.reborrow().skip(part.offset(ldc)),
                    ];
                        // SAFETY: the part is within `b` and `c`, and whole along the axis that `a` meets.
                        unsafe { self.run(table, arguments) }
                    })
            };
            match system {
                // SAFETY: the shapes have been checked.
                Some(system) => unsafe { self.guard_solve::<T>(&system, operands, vendor) },
                None => vendor(&mut operands),
            }
        })
    }

    /// `inverse = a⁻¹`, with zeros in the other triangle. A zero on the diagonal divides by zero,
    /// which gives infinities or NaN.
    ///
    /// # Errors
    /// Unless both are n×n and in the same order; or for a complex adjoint.
    #[doc(alias = "rocblas_strtri")]
    pub fn trtri<'a, T: Field>(
        &self,
        a: Triangular<impl Into<Matrices<'a, T>>>,
        inverse: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (a, shape) = a.split();
        let (mut a, mut inverse) = (a.into(), inverse.into());
        routine("trtri", &[a.layout, inverse.layout], || {
            let n = a.layout.len();
            require(
                [a.layout.shape, inverse.layout.shape] == [[n; 2]; 2],
                "both must be n x n",
            )?;
            let (upper, lda, ldc) = orient(SAME_ORDER, |flip| {
                let (upper, operation, lda) = shape.plan::<T>(a.layout, flip)?;
                let ldc = inverse.layout.transpose_if(flip).lead()?;
                (operation == PLAIN).then_some((upper, lda, ldc))
            })?;
            // A library that lacks the routine must leave the output as it is.
            T::TRTRI.entry(Form::Single, false).symbol().address()?;
            let system = System {
                shape,
                storage: Storage::Full,
                side: Side::Left,
                layouts: [a.layout, inverse.layout],
                inverts: true,
            };
            let vendor = |[_, a, inverse]: &mut [Argument<'_>; 3]| {
                // In a batch, rocBLAS does not zero the other triangle of every item.
                let [mut alpha, mut beta] = [T::default(); 2];
                #[rustfmt::skip]
                let arguments = &mut [
                    option(PLAIN), option(PLAIN), size(n), size(n),
                    host(&mut alpha), a.reborrow(), host(&mut beta), Argument::Again,
                    inverse.reborrow(),
                ];
                // SAFETY: both matrices have order `n`.
                unsafe { self.run(&T::GEAM, arguments) }?;
                let (a, inverse) = (a.reborrow(), inverse.reborrow());
                let arguments = &mut [fill(upper), shape.diagonal(), size(n), a, inverse];
                // SAFETY: both matrices have order `n`.
                unsafe { self.run(&T::TRTRI, arguments) }
            };
            let mut one = T::ONE;
            let operands = [host(&mut one), a.matrix(lda), inverse.matrix(ldc)];
            // SAFETY: both matrices have order `n`.
            unsafe { self.guard_solve::<T>(&system, operands, vendor) }
        })
    }
}
