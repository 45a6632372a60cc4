//! Products of a matrix and a vector.

use hip::Result;
use hip::storage::Shared;

use crate::argument::Arguments;
use crate::defects::gemv::{Half, vendors_columns};
use crate::layout::{CONTIGUOUS, PLAIN, require, routine, swap_if, unsuitable};
use crate::level1::common_len;
use crate::structure::{BAND_ORDER, Stored, fill};
use crate::table::offered;
use crate::{
    Banded, Blas, Field, Hermitian, Matrices, Multiply, Number, Scalar, Square, Symmetric, Vectors,
    VectorsMut,
};

const RULE: &str = "an m x n matrix needs lengths n and m";

impl Blas {
    /// `y = alpha a x + beta y`. An operand whose factor is zero is not read.
    ///
    /// It takes the floating-point types of [`Multiply`]. The adjoint of a complex row-major
    /// matrix is copied first, which allocates.
    ///
    /// If `y` is `bf16`, rocBLAS may round `beta y` to `bf16` before it adds. That is an error of up to
    /// 2⁻⁸ `|beta y|`, besides the rounding of the result.
    ///
    /// # Errors
    /// Unless `a` is m×n with contiguous rows or columns, and the lengths are n and m.
    #[doc = reference!("level-2", "gemv")]
    #[doc(alias = "rocblas_sgemv", alias = "rocblas_hshgemv_batched")]
    pub fn gemv<'a, T: Multiply<C>, C: Number>(
        &self,
        alpha: impl Into<Scalar<'a, T::Factor>>,
        a: impl Into<Matrices<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        beta: impl Into<Scalar<'a, T::Factor>>,
        y: impl Into<VectorsMut<'a, C>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        let (a, x, y) = (a.into(), x.into(), y.into());
        routine("gemv", &[a.layout, x.layout, y.layout], || {
            let (table, mut copy) = (offered::<T, _>(T::GEMV)?, None);
            let [m, n] = a.layout.shape;
            require([y.layout.len(), x.layout.len()] == [m, n], RULE)?;
            if n == 0 {
                return self.scale_only([alpha, beta], x, y);
            }
            alpha.check().and(beta.check())?;
            let a = match a.layout.operation() {
                Some(_) => a,
                None => self.without_conjugate::<T, C>(a, &mut copy)?,
            };
            let first = vendors_columns::<T, C>(&a.layout, &x.layout);
            if first < n {
                // Nothing may be written if it does not compile.
                self.compile_gemv::<T>()?;
            }
            let (alpha, beta, x, y) = (alpha.factor(), beta.factor(), x.vector()?, y.vector()?);
            if first > 0 {
                let (op, lda) = a.layout.operation().ok_or_else(|| unsuitable(CONTIGUOUS))?;
                let (m, n) = swap_if(op != PLAIN, m, first);
                let arguments = (op, m, n, alpha, a.matrix(lda), x, beta, y);
                // SAFETY: the sizes are within those of the stored matrix, and of the vectors.
                unsafe { self.run(table, arguments) }?;
            }
            if first == n {
                return Ok(());
            }
            let operands = (alpha, beta, a.array(), x, y).roles();
            // SAFETY: the matrix is real and column-major, and the vectors agree with it.
            unsafe { self.own_gemv::<T, C>([0..m, first..n], Half::Whole, operands) }
        })
    }

    /// `y = beta y`, for a product with an empty `x`. BLAS's level 2 leaves `y` alone then, so
    /// this is a `gemm` into one row.
    #[cold]
    fn scale_only<T: Multiply<C>, C: Number>(
        &self,
        [alpha, beta]: [Scalar<'_, T::Factor>; 2],
        x: Vectors<'_, T>,
        y: VectorsMut<'_, C>,
    ) -> Result<()> {
        let (n, x, y) = (y.layout.len(), x.matrix(1), y.unordered()?);
        let (alpha, beta) = (alpha.factor(), beta.factor());
        let arguments = (PLAIN, PLAIN, 1, n, 0, alpha, x, x, beta, y);
        // SAFETY: the factors are empty, and the row is the elements of `y`.
        unsafe { self.run(T::GEMM, arguments) }
    }

    /// Like [`Self::gemv`], for a band matrix.
    ///
    /// # Errors
    /// If the lengths do not fit the matrix, or its storage lacks the main diagonal or is not
    /// column-major.
    #[doc = reference!("level-2", "gbmv")]
    #[doc(alias = "rocblas_sgbmv")]
    pub fn gbmv<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: Banded<impl Into<Matrices<'a, T>>>,
        x: impl Into<Vectors<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        let (band, x, y) = (a.stored.into(), x.into(), y.into());
        routine("gbmv", &[band.layout, x.layout, y.layout], || {
            let [diagonals, n] = band.layout.shape;
            require(a.below < diagonals, "the band must hold the main diagonal")?;
            let lengths = swap_if(a.transform.transposed, y.layout.len(), x.layout.len());
            require(lengths == (a.rows, n), RULE)?;
            if x.layout.len() == 0 {
                return self.scale_only([alpha, beta], x, y);
            }
            let lda = band.layout.lead().ok_or_else(|| unsuitable(BAND_ORDER))?;
            #[rustfmt::skip]
            let arguments = (
                a.transform.operation::<T>()?, a.rows, n,
                a.below, diagonals - 1 - a.below,
                alpha.factor(), band.matrix(lda), x.vector()?, beta.factor(), y.vector()?,
            );
            // SAFETY: the band has these diagonals and columns, and the vectors agree with it.
            unsafe { self.run(T::GBMV, arguments) }
        })
    }

    /// `y = alpha a x + beta y`, for a symmetric matrix in any [`Square`] storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is a band or packed.
    #[doc = reference!("level-2", "symv")]
    #[doc(alias = "rocblas_ssymv", alias = "sbmv", alias = "spmv")]
    pub fn symv<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: Symmetric<impl Square<T, Shared<'a>>>,
        x: impl Into<Vectors<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (stored, factors) = (a.stored.into_stored(), [alpha.into(), beta.into()]);
        self.mirrored_product::<T, false>(factors, stored, a.upper, x.into(), y.into())
    }

    /// `y = alpha a x + beta y`, for a Hermitian matrix in any [`Square`] storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is not column-major.
    #[doc = reference!("level-2", "hemv")]
    #[doc(alias = "rocblas_chemv", alias = "hbmv", alias = "hpmv")]
    pub fn hemv<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: Hermitian<impl Square<T, Shared<'a>>>,
        x: impl Into<Vectors<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (stored, factors) = (a.stored.into_stored(), [alpha.into(), beta.into()]);
        self.mirrored_product::<T, true>(factors, stored, a.upper, x.into(), y.into())
    }

    fn mirrored_product<T: Field, const HERMITIAN: bool>(
        &self,
        [alpha, beta]: [Scalar<'_, T>; 2],
        a: Stored<T, Shared<'_>>,
        upper: bool,
        x: Vectors<'_, T>,
        y: VectorsMut<'_, T>,
    ) -> Result<()> {
        let name = if HERMITIAN { "hemv" } else { "symv" };
        routine(name, &[a.layout(), x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            a.check_order(n)?;
            let tables = match HERMITIAN {
                true => (T::HEMV, Some(T::HEMV_BAND), Some(T::HEMV_PACKED)),
                false => (T::SYMV, T::SYMV_BAND, T::SYMV_PACKED),
            };
            let half = if upper { Half::Upper } else { Half::Lower };
            let (upper, lda) = a.plan_half(upper, HERMITIAN)?;
            // BLAS starts a vector that runs backwards at its last element.
            let backwards = [x.layout, y.layout].map(|it| it.strides[0].min(0).unsigned_abs());
            let (fill, alpha, beta) = (fill(upper), alpha.factor(), beta.factor());
            let (matrix, x, y) = (a.argument(lda)?, x.vector()?, y.vector()?);
            let vendor = |table, order: usize| {
                let [in_x, in_y] = backwards.map(|step| step * (n - order));
                let (x, y) = (x.skip(in_x), y.skip(in_y));
                // SAFETY: the table is for this storage, which holds a matrix of order `n`. Only
                // full storage is given a lower order, with the vectors' first elements.
                unsafe { self.run(table, (fill, order, alpha, matrix, x, beta, y)) }
            };
            match &a {
                Stored::Full(_) => {
                    let operands = (alpha, beta, matrix, x, y).roles();
                    let vendor = |order| vendor(tables.0, order);
                    // SAFETY: the matrix and the vectors have the order `n`.
                    unsafe { self.symv_with_own_border::<T>((n, half), operands, vendor) }
                }
                Stored::Band(band) => {
                    let arguments = (fill, n, band.layout.len() - 1, alpha, matrix, x, beta, y);
                    // SAFETY: the band has these diagonals, and it and the vectors have the order `n`.
                    unsafe { self.run(offered::<T, _>(tables.1)?, arguments) }
                }
                Stored::Packed(_) => vendor(offered::<T, _>(tables.2)?, n),
            }
        })
    }
}
