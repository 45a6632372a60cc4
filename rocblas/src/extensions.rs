//! Sums of matrices, diagonal products, and products over the minimum.

use hip::Result;

use crate::gemm::Product;
use crate::layout::{CONJUGABLE, CONTIGUOUS, SAME_ORDER, orient, require, routine, swap_if};
use crate::sys::rocblas_geam_ex_operation as Semiring;
use crate::{Blas, Field, Matrices, MatricesMut, Real, Scalar, Side, Vectors};

impl Blas {
    /// `c = alpha a + beta b`, for any mix of layouts. An input whose factor is zero is not read.
    ///
    /// # Errors
    /// If the shapes differ, or for the adjoint of a complex matrix in another order than `c`.
    #[doc = reference!("extension", "geam")]
    #[doc(alias = "rocblas_sgeam")]
    pub fn geam<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        let (a, b, c) = (a.into(), b.into(), c.into());
        let layouts = [a.layout, b.layout, c.layout];
        routine("geam", &layouts, || {
            require(
                [a.layout.shape, b.layout.shape] == [c.layout.shape; 2],
                "they must be equal",
            )?;
            let ([m, n], (op_a, lda), (op_b, ldb), ldc) = orient(CONJUGABLE, |flip| {
                let [a, b, c] = layouts.map(|it| it.transpose_if(flip));
                Some((c.shape, a.operation()?, b.operation()?, c.lead()?))
            })?;
            // If only alpha is zero, rocBLAS counts the elements in 32 bits. For beta it does not.
            let ((op_a, alpha, a), (op_b, beta, b)) = swap_if(
                alpha.is_zero_on_host(),
                (op_a, alpha.factor(), a.matrix(lda)),
                (op_b, beta.factor(), b.matrix(ldb)),
            );
            let arguments = (op_a, op_b, m, n, alpha, a, beta, b, c.matrix(ldc));
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(T::GEAM, arguments) }
        })
    }

    /// `c = diag(x) a`, which scales the rows, or `c = a diag(x)` from the right.
    ///
    /// # Errors
    /// If the sizes do not agree, or `a` and `c` are stored in different orders.
    #[doc = reference!("extension", "dgmm")]
    #[doc(alias = "rocblas_sdgmm")]
    pub fn dgmm<'a, T: Field>(
        &self,
        side: Side,
        x: impl Into<Vectors<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let (x, a, c) = (x.into(), a.into(), c.into());
        routine("dgmm", &[x.layout, a.layout, c.layout], || {
            require(
                a.layout.shape == c.layout.shape && x.layout.len() == side.meets(&a.layout),
                "the vector must fit that side of the matrices, which have one shape",
            )?;
            let (flip, [m, n], lda, ldc) = orient(SAME_ORDER, |flip| {
                let [a, c] = [a.layout, c.layout].map(|it| it.transpose_if(flip));
                Some((flip, c.shape, a.lead()?, c.lead()?))
            })?;
            let (a, c) = (a.matrix(lda), c.matrix(ldc));
            let arguments = (side.argument(flip), m, n, a, x.vector()?, c);
            // SAFETY: the sizes are those of the stored matrices, and the vector agrees with them.
            unsafe { self.run(T::DGMM, arguments) }
        })
    }

    /// `c[i, j] = min(beta c[i, j], min over l of alpha (a[i, l] + b[l, j]))`: a step of a search
    /// for shortest paths. Each minimum is that of [`f64::min`], which passes over a NaN.
    ///
    /// # Errors
    /// As for [`Self::gemm`], and if a size does not fit 32 bits.
    #[doc(alias = "rocblas_geam_ex")]
    pub fn min_plus<'a, T: Real>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let kind = ("min_plus", Semiring::rocblas_geam_ex_operation_min_plus);
        let factors = [alpha.into(), beta.into()];
        self.semiring(kind, factors, a.into(), b.into(), c.into())
    }

    /// `c[i, j] = beta c[i, j] + sum over l of min(alpha a[i, l], alpha b[l, j])`. Each minimum is that
    /// of [`f64::min`], which passes over a NaN.
    ///
    /// # Errors
    /// As for [`Self::gemm`], and if a size does not fit 32 bits.
    #[doc(alias = "rocblas_geam_ex")]
    pub fn plus_min<'a, T: Real>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        let kind = ("plus_min", Semiring::rocblas_geam_ex_operation_plus_min);
        let factors = [alpha.into(), beta.into()];
        self.semiring(kind, factors, a.into(), b.into(), c.into())
    }

    fn semiring<'a, T: Real>(
        &self,
        (name, semiring): (&str, Semiring),
        [alpha, beta]: [Scalar<'_, T>; 2],
        a: Matrices<'a, T>,
        b: Matrices<'a, T>,
        c: MatricesMut<'_, T>,
    ) -> Result<()> {
        let layouts = [a.layout, b.layout, c.layout];
        routine(name, &layouts, || {
            Product::check_shapes(&layouts)?;
            let product = orient(CONTIGUOUS, |flip| Product::plan(flip, &layouts))?;
            if semiring == Semiring::rocblas_geam_ex_operation_min_plus && size_of::<T>() == 8 {
                // SAFETY: the shapes have been checked.
                return unsafe { self.own_min_plus(product.flip, [alpha, beta], (a, b), c) };
            }
            let ([op_a, op_b], [m, n, k]) = (product.operations, product.sizes);
            let (a, b, c) = product.arguments(&a, &b, &c);
            let (alpha, beta) = (alpha.factor(), beta.factor());
            let arguments = (op_a, op_b, m, n, k, alpha, a, b, beta, c, semiring);
            // SAFETY: the sizes are those of the stored matrices.
            unsafe { self.run(T::SEMIRING, arguments) }
        })
    }
}
