//! Level 3 routines with a symmetric or Hermitian matrix.

use hip::Result;

use crate::call::{Argument, option, size};
use crate::gemm::Product;
use crate::layout::{CONJUGABLE, PLAIN, SAME_ORDER, orient, require, routine, swap_if};
use crate::structure::{fill, mirror, plan_half};
use crate::table::Table;
use crate::triangular::check_sided;
use crate::{Blas, Field, Hermitian, Matrices, MatricesMut, Number, Scalar, Side, Symmetric};

/// One of the routines that add `a bᵀ` or `a bᴴ` to a triangle.
struct RankUpdate {
    name: &'static str,
    table: Table,
    hermitian: bool,
    upper: bool,
}

impl Blas {
    /// `c = alpha a b + beta c`, or `alpha b a` from the right, for a symmetric `a`.
    ///
    /// # Errors
    /// If the shapes do not agree, or `b` and `c` are stored in different orders.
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
        [mut alpha, mut beta]: [Scalar<'_, T>; 2],
        (mut a, upper): (Matrices<'_, T>, bool),
        mut b: Matrices<'_, T>,
        mut c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let (name, table) = match HERMITIAN {
            true => ("hemm", &T::HEMM),
            false => ("symm", &T::SYMM),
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
            self.backend()
                .parts(results, bytes, whole)
                .try_for_each(|part| {
                    #[rustfmt::skip]
                let arguments = &mut [
                    side.argument(flip), fill(upper), size(part.shape[0]), size(part.shape[1]),
                    alpha.argument(), a.matrix(lda), b.matrix(ldb).skip(part.offset(ldb)),
                    beta.argument(), c.matrix(ldc).skip(part.offset(ldc)),
                ];
                    // SAFETY: the part is within `b` and `c`, and whole along the axis that `a` meets.
                    unsafe { self.run(table, arguments) }
                })
        })
    }

    /// `c = alpha a aᵀ + beta c`.
    ///
    /// # Errors
    /// Unless the shapes are n×k and n×n, and each matrix has contiguous rows or columns.
    #[doc(alias = "rocblas_ssyrk")]
    pub fn syrk<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "syrk",
            table: T::SYRK,
            hermitian: false,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), None, c) }
    }

    /// `c = alpha a aᴴ + beta c`.
    ///
    /// # Errors
    /// As for [`Self::syrk`]. A complex `a` must also be a matrix in the order of `c`, or the
    /// adjoint of one.
    #[doc(alias = "rocblas_cherk")]
    pub fn herk<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        a: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "herk",
            table: T::HERK,
            hermitian: true,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), None, c) }
    }

    /// `c = alpha a bᵀ + alpha b aᵀ + beta c`.
    ///
    /// # Errors
    /// Unless `a` and `b` are n×k and in one order, and `c` is n×n.
    #[doc(alias = "rocblas_ssyr2k")]
    pub fn syr2k<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "syr2k",
            table: T::SYR2K,
            hermitian: false,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), Some(b.into()), c) }
    }

    /// `c = alpha a bᴴ + conj(alpha) b aᴴ + beta c`.
    ///
    /// # Errors
    /// As for [`Self::syr2k`] and [`Self::herk`].
    #[doc(alias = "rocblas_cher2k")]
    pub fn her2k<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "her2k",
            table: T::HER2K,
            hermitian: true,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), Some(b.into()), c) }
    }

    /// `c = alpha a bᵀ + beta c`, for a product that is known to be symmetric.
    ///
    /// # Errors
    /// As for [`Self::syr2k`].
    #[doc(alias = "rocblas_ssyrkx")]
    pub fn syrkx<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "syrkx",
            table: T::SYRKX,
            hermitian: false,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), Some(b.into()), c) }
    }

    /// `c = alpha a bᴴ + beta c`, for a product that is known to be Hermitian.
    ///
    /// # Errors
    /// As for [`Self::syr2k`] and [`Self::herk`].
    #[doc(alias = "rocblas_cherkx")]
    pub fn herkx<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Real>>,
        c: Hermitian<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let update = RankUpdate {
            name: "herkx",
            table: T::HERKX,
            hermitian: true,
            upper: c.upper,
        };
        let (factors, c) = ((alpha.into(), beta.into()), c.stored.into());
        // SAFETY: the table is for these factors and inputs.
        unsafe { self.rank_update(&update, factors, a.into(), Some(b.into()), c) }
    }

    /// # Safety
    /// The table is of a routine with these factors and as many inputs.
    unsafe fn rank_update<T: Field, Alpha: Number, Beta: Number>(
        &self,
        update: &RankUpdate,
        (mut alpha, mut beta): (Scalar<'_, Alpha>, Scalar<'_, Beta>),
        mut a: Matrices<'_, T>,
        mut b: Option<Matrices<'_, T>>,
        mut c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let inputs = [a.layout, b.as_ref().map_or(a.layout, |b| b.layout)];
        let layouts = [inputs[0], inputs[1], c.layout];
        routine(update.name, &layouts[usize::from(b.is_none())..], || {
            let [n, k] = a.layout.shape;
            require(
                inputs[1].shape == [n, k] && c.layout.shape == [n, n],
                "n x k inputs need an n x n output",
            )?;
            let (flip, operation, [lda, ldb], ldc) = orient(SAME_ORDER, |flip| {
                let ldc = c.layout.transpose_if(flip).lead()?;
                // The transpose of a Hermitian update is the update by the conjugates.
                let [mut a, mut b] = inputs;
                a.conjugate ^= flip && update.hermitian && T::IS_COMPLEX;
                b.conjugate ^= flip && update.hermitian && T::IS_COMPLEX;
                let plan = |it| Some((flip, it, [a.lead_for(it)?, b.lead_for(it)?], ldc));
                plan(PLAIN).or_else(|| plan(mirror::<T>(update.hermitian)))
            })?;
            let b = b.as_mut().map_or(Argument::Absent, |b| b.matrix(ldb));
            let (a, b) = swap_if(flip, a.matrix(lda), b);
            #[rustfmt::skip]
            let arguments = &mut [
                fill(update.upper != flip), option(operation), size(n), size(k),
                alpha.argument(), a, b, beta.argument(), c.matrix(ldc),
            ];
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(&update.table, arguments) }
        })
    }

    /// Like [`Self::gemm`], but it computes and writes only one triangle of `c`.
    ///
    /// # Errors
    /// Unless the shapes are n×k, k×n and n×n; or for the adjoint of a complex matrix in another
    /// order than `c`.
    #[doc(alias = "rocblas_sgemmt")]
    pub fn gemmt<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: Symmetric<impl Into<MatricesMut<'a, T>>>,
    ) -> Result<()> {
        let (mut alpha, mut beta, upper) = (alpha.into(), beta.into(), c.upper);
        let (mut a, mut b, mut c) = (a.into(), b.into(), c.stored.into());
        let layouts = [a.layout, b.layout, c.layout];
        routine("gemmt", &layouts, || {
            Product::check_shapes(&layouts)?;
            let product = orient(CONJUGABLE, |flip| Product::plan(flip, &layouts))?;
            let ([op_a, op_b], [m, n, k]) = (product.operations, product.sizes);
            require(m == n, "the output must be square")?;
            let [a, b, c] = product.arguments(&mut a, &mut b, &mut c);
            #[rustfmt::skip]
            let arguments = &mut [
                fill(upper != product.flip), option(op_a), option(op_b), size(n), size(k),
                alpha.argument(), a, b, beta.argument(), c,
            ];
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(&T::GEMMT, arguments) }
        })
    }
}
