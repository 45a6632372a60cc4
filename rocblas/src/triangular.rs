//! Products with triangular matrices, and their inverses.

use hip::Result;
use hip::storage::Shared;

use crate::argument::{Arguments, Factor};
use crate::defects::may_race;
use crate::defects::products::Part;
use crate::defects::solve::{Storage, System};
use crate::layout::{Layout, PLAIN, SAME_ORDER, orient, require, routine, unsuitable};
use crate::structure::{Stored, fill};
use crate::table::Quirk;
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
    #[doc = reference!("level-2", "trmv")]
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
    #[doc = reference!("level-2", "trsv")]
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
        a: Stored<T, Shared<'_>>,
        shape: Triangular<()>,
        x: VectorsMut<'_, T>,
    ) -> Result<()> {
        let name = if SOLVE { "trsv" } else { "trmv" };
        routine(name, &[a.layout(), x.layout], || {
            let n = x.layout.len();
            a.check_order(n)?;
            let tables = match SOLVE {
                true => (T::TRSV, T::TRSV_BAND, T::TRSV_PACKED),
                false => (T::TRMV, T::TRMV_BAND, T::TRMV_PACKED),
            };
            let (upper, operation, lda) = match &a {
                Stored::Full(a) => shape
                    .plan::<T>(a.layout, false)
                    .ok_or_else(|| unsuitable(NEEDS))?,
                _ => (shape.upper, shape.transform.operation::<T>()?, 0),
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
            let (fill, unit, one) = (fill(upper), shape.diagonal(), T::ONE);
            let (matrix, x) = (a.argument(lda)?, x.vector()?);
            let arguments = (fill, operation, unit, n, matrix, x);
            // SAFETY: each table is for its storage, which holds a matrix of order `n`.
            let vendor = || unsafe {
                match &a {
                    Stored::Full(_) => self.run(tables.0, arguments),
                    Stored::Band(band) => {
                        let k = band.layout.len() - 1;
                        self.run(tables.1, (fill, operation, unit, n, k, matrix, x))
                    }
                    Stored::Packed(_) => self.run(tables.2, arguments),
                }
            };
            let operands = (Factor::host(&one), matrix, x).roles();
            match SOLVE {
                // SAFETY: the matrix has the order `n` of the vector.
                true => unsafe { self.guard_solve::<T>(&system, operands, vendor) },
                false => vendor(),
            }
        })
    }

    /// `c = alpha a b`, or `c = alpha b a` from the right, for a triangular `a`.
    ///
    /// # Errors
    /// If the shapes do not agree; if `b` and `c` are stored in different orders; or for the
    /// adjoint of a complex matrix in another order than theirs.
    #[doc = reference!("level-3", "trmm")]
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
        let (a, b) = ((a.into(), shape), Some(b.into()));
        self.sided(side, alpha.into(), a, b, c.into())
    }

    /// `b = alpha a⁻¹ b`, or `b = alpha b a⁻¹` from the right, for a triangular `a`. A zero on the
    /// diagonal divides by zero, which gives infinities or NaN.
    ///
    /// # Errors
    /// If the shapes do not agree, or for the adjoint of a complex matrix in another order than `b`.
    #[doc = reference!("level-3", "trsm")]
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
        alpha: Scalar<'_, T>,
        (a, shape): (Matrices<'_, T>, Triangular<()>),
        b: Option<Matrices<'_, T>>,
        c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let layouts = [
            a.layout,
            b.as_ref().map_or(c.layout, |b| b.layout),
            c.layout,
        ];
        let (name, named) = match b {
            Some(_) => ("trmm", &layouts[..]),
            None => ("trsm", &layouts[..2]),
        };
        let mut trsm = T::TRSM;
        if alpha.is_zero_on_host() {
            // rocBLAS then zeroes the output before it looks for a size query.
            trsm.quirks = &[Quirk::Level3, Quirk::NoQuery];
        } else if may_race(&layouts) {
            trsm.quirks = &[Quirk::Level3, Quirk::NoLists];
        }
        routine(name, named, || {
            check_sided(side, &layouts)?;
            let (flip, (upper, op, lda), ldb, ldc) = orient(NEEDS, |flip| {
                let [_, ldb, ldc] = layouts.map(|it| it.transpose_if(flip).lead());
                Some((flip, shape.plan::<T>(a.layout, flip)?, ldb?, ldc?))
            })?;
            let results = (c.layout.count, c.layout.transpose_if(flip).shape);
            let (bytes, whole) = (ldc.saturating_mul(size_of::<T>()), Some(side.axis(flip)));
            let system = System {
                shape,
                storage: Storage::Full,
                side,
                layouts: [a.layout, c.layout],
                inverts: false,
            };
            let (side, fill, unit) = (side.argument(flip), fill(upper), shape.diagonal());
            let (alpha, a, c) = (alpha.factor(), a.matrix(lda), c.matrix(ldc));
            let call = |part: Part| {
                let ([m, n], c) = (part.shape, c.skip(part.offset(ldc)));
                // SAFETY: the part is within `b` and `c`, and whole along the axis that `a` meets.
                unsafe {
                    match b.as_ref().map(|b| b.matrix(ldb).skip(part.offset(ldb))) {
                        Some(b) => self.run(T::TRMM, (side, fill, op, unit, m, n, alpha, a, b, c)),
                        None => self.run(trsm, (side, fill, op, unit, m, n, alpha, a, c)),
                    }
                }
            };
            let vendor = || (self.backend().parts(results, bytes, whole)).try_for_each(call);
            match b {
                Some(_) => vendor(),
                // SAFETY: the shapes have been checked.
                None => unsafe { self.guard_solve::<T>(&system, (alpha, a, c).roles(), vendor) },
            }
        })
    }

    /// `inverse = a⁻¹`, with zeros in the other triangle. A zero on the diagonal divides by zero,
    /// which gives infinities or NaN.
    ///
    /// # Errors
    /// Unless both are n×n and in the same order; or for a complex adjoint.
    #[doc = reference!("level-3", "trtri")]
    #[doc(alias = "rocblas_strtri")]
    pub fn trtri<'a, T: Field>(
        &self,
        a: Triangular<impl Into<Matrices<'a, T>>>,
        inverse: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (a, shape) = a.split();
        let (a, inverse) = (a.into(), inverse.into());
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
            T::TRTRI.symbol.address()?;
            let system = System {
                shape,
                storage: Storage::Full,
                side: Side::Left,
                layouts: [a.layout, inverse.layout],
                inverts: true,
            };
            let (zero, one) = (T::default(), T::ONE);
            let (zero, a, inverse) = (Factor::host(&zero), a.matrix(lda), inverse.matrix(ldc));
            // SAFETY: both matrices have order `n`.
            let vendor = || unsafe {
                // In a batch, rocBLAS does not zero the other triangle of every item.
                self.run(T::GEAM, (PLAIN, PLAIN, n, n, zero, a, zero, a, inverse))?;
                self.run(T::TRTRI, (fill(upper), shape.diagonal(), n, a, inverse))
            };
            let operands = (Factor::host(&one), a, inverse).roles();
            // SAFETY: both matrices have order `n`.
            unsafe { self.guard_solve::<T>(&system, operands, vendor) }
        })
    }
}
