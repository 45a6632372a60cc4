//! Level 3 routines with a symmetric or Hermitian matrix.

use hip::Result;

use crate::gemm::Product;
use crate::layout::{CONJUGABLE, Layout, PLAIN, SAME_ORDER, orient, require, routine, swap_if};
use crate::signature::{Syr2k, Syrk};
use crate::structure::{fill, mirror, plan_half};
use crate::sys::rocblas_operation;
use crate::triangular::check_sided;
use crate::{Blas, Field, Hermitian, Matrices, MatricesMut, Number, Scalar, Side, Symmetric};

/// Plans adding products of `a` and `b` to a triangle of `c`. It gives whether the call computes
/// the transpose, the inputs' operation, and the three leading dimensions.
fn plan_update<T: Number>(
    [a, b, c]: [Layout; 3],
    hermitian: bool,
) -> Result<(bool, rocblas_operation, [usize; 3])> {
    require(
        b.shape == a.shape && c.shape == [a.len(); 2],
        "n x k inputs need an n x n output",
    )?;
    orient(SAME_ORDER, |flip| {
        let (mut a, mut b, ldc) = (a, b, c.transpose_if(flip).lead()?);
        // The transpose of a Hermitian update is the update by the conjugates.
        a.conjugate ^= flip && hermitian && T::COMPLEX;
        b.conjugate ^= flip && hermitian && T::COMPLEX;
        let plan = |it| Some((flip, it, [a.lead_for(it)?, b.lead_for(it)?, ldc]));
        plan(PLAIN).or_else(|| plan(mirror::<T>(hermitian)))
    })
}

impl Blas {
    /// `c = alpha a b + beta c`, or `alpha b a` from the right, for a symmetric `a`.
    ///
    /// # Errors
    /// If the shapes do not agree, or `b` and `c` are stored in different orders.
    #[doc = reference!("level-3", "symm")]
    #[doc(alias = "rocblas_ssymm")]
    pub fn symm<'a, T: Field>(
        &self,
        side: Side,
        alpha: impl Into<Scalar<'a, T>>,
        a: Symmetric<impl Into<Matrices<'a, T>>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (factors, a) = ([alpha.into(), beta.into()], (a.stored.into(), a.upper));
        self.half_product::<T, false>(side, factors, a, b.into(), c.into())
    }

    /// `c = alpha a b + beta c`, or `alpha b a` from the right, for a Hermitian `a`.
    ///
    /// # Errors
    /// If the shapes do not agree, or `b`, `c` and a complex `a` are not all in one order.
    #[doc = reference!("level-3", "hemm")]
    #[doc(alias = "rocblas_chemm")]
    pub fn hemm<'a, T: Field>(
        &self,
        side: Side,
        alpha: impl Into<Scalar<'a, T>>,
        a: Hermitian<impl Into<Matrices<'a, T>>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (factors, a) = ([alpha.into(), beta.into()], (a.stored.into(), a.upper));
        self.half_product::<T, true>(side, factors, a, b.into(), c.into())
    }

    fn half_product<T: Field, const HERMITIAN: bool>(
        &self,
        side: Side,
        [alpha, beta]: [Scalar<'_, T>; 2],
        (a, upper): (Matrices<'_, T>, bool),
        b: Matrices<'_, T>,
        c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let (name, table) = match HERMITIAN {
            true => ("hemm", T::HEMM),
            false => ("symm", T::SYMM),
        };
        let layouts = [a.layout, b.layout, c.layout];
        routine(name, &layouts, || {
            check_sided(side, &layouts)?;
            let (flip, (upper, lda), ldb, ldc) = orient(SAME_ORDER, |flip| {
                let [a, b, c] = layouts.map(|it| it.transpose_if(flip));
                let half = plan_half(a, upper != flip, mirror::<T>(HERMITIAN))?;
                Some((flip, half, b.lead()?, c.lead()?))
            })?;
            let results = (c.layout.count, c.layout.transpose_if(flip).shape);
            let (bytes, whole) = (ldc.saturating_mul(size_of::<T>()), Some(side.axis(flip)));
            let mut parts = self.backend().parts(results, bytes, whole);
            parts.try_for_each(|part| {
                #[rustfmt::skip]
                let arguments = (
                    side.argument(flip), fill(upper), part.shape[0], part.shape[1],
                    alpha.factor(), a.matrix(lda), b.matrix(ldb).skip(part.offset(ldb)),
                    beta.factor(), c.matrix(ldc).skip(part.offset(ldc)),
                );
                // SAFETY: the part is within `b` and `c`, and whole along the axis that `a` meets.
                unsafe { self.run(table, arguments) }
            })
        })
    }

    /// `c = alpha a aᵀ + beta c`.
    ///
    /// # Errors
    /// Unless the shapes are n×k and n×n, and each matrix has contiguous rows or columns.
    #[doc = reference!("level-3", "syrk")]
    #[doc(alias = "rocblas_ssyrk")]
    pub fn syrk<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_k::<T, _, false>("syrk", T::SYRK, factors, a.into(), c)
    }

    /// `c = alpha a aᴴ + beta c`.
    ///
    /// # Errors
    /// As for [`Self::syrk`]. A complex `a` must also be a matrix in the order of `c`, or the
    /// adjoint of one.
    #[doc = reference!("level-3", "herk")]
    #[doc(alias = "rocblas_cherk")]
    pub fn herk<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        a: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_k::<T, _, true>("herk", T::HERK, factors, a.into(), c)
    }

    /// `c = alpha a bᵀ + alpha b aᵀ + beta c`.
    ///
    /// # Errors
    /// Unless `a` and `b` are n×k and in one order, and `c` is n×n.
    #[doc = reference!("level-3", "syr2k")]
    #[doc(alias = "rocblas_ssyr2k")]
    pub fn syr2k<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_2k::<T, _, false>("syr2k", T::SYR2K, factors, (a.into(), b.into()), c)
    }

    /// `c = alpha a bᴴ + conj(alpha) b aᴴ + beta c`.
    ///
    /// # Errors
    /// As for [`Self::syr2k`] and [`Self::herk`].
    #[doc = reference!("level-3", "her2k")]
    #[doc(alias = "rocblas_cher2k")]
    pub fn her2k<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_2k::<T, _, true>("her2k", T::HER2K, factors, (a.into(), b.into()), c)
    }

    /// `c = alpha a bᵀ + beta c`, for a product that is known to be symmetric.
    ///
    /// # Errors
    /// As for [`Self::syr2k`].
    #[doc = reference!("level-3", "syrkx")]
    #[doc(alias = "rocblas_ssyrkx")]
    pub fn syrkx<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_2k::<T, _, false>("syrkx", T::SYRKX, factors, (a.into(), b.into()), c)
    }

    /// `c = alpha a bᴴ + beta c`, for a product that is known to be Hermitian.
    ///
    /// # Errors
    /// As for [`Self::syr2k`] and [`Self::herk`].
    #[doc = reference!("level-3", "herkx")]
    #[doc(alias = "rocblas_cherkx")]
    pub fn herkx<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (factors, c) = ((alpha.into(), beta.into()), (c.stored.into(), c.upper));
        self.rank_2k::<T, _, true>("herkx", T::HERKX, factors, (a.into(), b.into()), c)
    }

    fn rank_k<T: Field, F: Number, const HERMITIAN: bool>(
        &self,
        name: &str,
        table: Syrk<F, T>,
        (alpha, beta): (Scalar<'_, F>, Scalar<'_, F>),
        a: Matrices<'_, T>,
        (c, upper): (MatricesMut<'_, T>, bool),
    ) -> Result<()> {
        routine(name, &[a.layout, c.layout], || {
            let (flip, op, [lda, _, ldc]) =
                plan_update::<T>([a.layout, a.layout, c.layout], HERMITIAN)?;
            let (fill, [n, k]) = (fill(upper != flip), a.layout.shape);
            let (a, c) = (a.matrix(lda), c.matrix(ldc));
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(table, (fill, op, n, k, alpha.factor(), a, beta.factor(), c)) }
        })
    }

    fn rank_2k<T: Field, F: Number, const HERMITIAN: bool>(
        &self,
        name: &str,
        table: Syr2k<F, T>,
        (alpha, beta): (Scalar<'_, T>, Scalar<'_, F>),
        (a, b): (Matrices<'_, T>, Matrices<'_, T>),
        (c, upper): (MatricesMut<'_, T>, bool),
    ) -> Result<()> {
        let layouts = [a.layout, b.layout, c.layout];
        routine(name, &layouts, || {
            let (flip, op, [lda, ldb, ldc]) = plan_update::<T>(layouts, HERMITIAN)?;
            let (fill, [n, k]) = (fill(upper != flip), a.layout.shape);
            let ((a, b), c) = (swap_if(flip, a.matrix(lda), b.matrix(ldb)), c.matrix(ldc));
            let arguments = (fill, op, n, k, alpha.factor(), a, b, beta.factor(), c);
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(table, arguments) }
        })
    }

    /// Like [`Self::gemm`], but it computes and writes only one triangle of `c`.
    ///
    /// # Errors
    /// Unless the shapes are n×k, k×n and n×n; or for the adjoint of a complex matrix in another
    /// order than `c`.
    #[doc = reference!("extension", "gemmt")]
    #[doc(alias = "rocblas_sgemmt")]
    pub fn gemmt<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (alpha, beta, upper) = (alpha.into(), beta.into(), c.upper);
        let (a, b, c) = (a.into(), b.into(), c.stored.into());
        let layouts = [a.layout, b.layout, c.layout];
        routine("gemmt", &layouts, || {
            Product::check_shapes(&layouts)?;
            let product = orient(CONJUGABLE, |flip| Product::plan(flip, &layouts))?;
            let ([op_a, op_b], [m, n, k]) = (product.operations, product.sizes);
            require(m == n, "the output must be square")?;
            let (a, b, c) = product.arguments(&a, &b, &c);
            let (fill, alpha, beta) = (fill(upper != product.flip), alpha.factor(), beta.factor());
            let arguments = (fill, op_a, op_b, n, k, alpha, a, b, beta, c);
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(T::GEMMT, arguments) }
        })
    }
}
