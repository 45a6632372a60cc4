//! The general matrix product.

use hip::Result;

use crate::call::{Argument, extra, option, size};
use crate::element::sealed::Number as _;
use crate::layout::{orient, require, routine};
use crate::{Blas, Matrices, MatricesMut, Multiply, Number, Scalar};

impl Blas {
    /// `c = alpha a b + beta c`, for any mix of layouts.
    ///
    /// Pass `a.t()` for a transpose and [`adjoint(&a)`](crate::adjoint) for a conjugate one. If
    /// `beta` is zero, `c` is not read. [`Multiply`] lists the element types.
    ///
    /// The output cannot be an input:
    ///
    /// ```compile_fail,E0502
    /// fn square(blas: &rocblas::Blas, a: &mut hip::Matrix<f32>) -> hip::Result<()> {
    ///     blas.gemm(1.0, a.view(), a.view(), 0.0, a.view_mut())
    /// }
    /// ```
    ///
    /// # Errors
    /// Unless the shapes are m×k, k×n and m×n, and each matrix has contiguous rows or columns.
    #[doc(alias = "rocblas_sgemm", alias = "rocblas_gemm_ex")]
    pub fn gemm<'a, T: Multiply<C>, C: Number>(
        &self,
        alpha: impl Into<Scalar<'a, T::Factor>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Factor>>,
        c: impl Into<MatricesMut<'a, C>>,
    ) -> Result<()> {
        let (mut alpha, mut beta) = (alpha.into(), beta.into());
        let (mut a, mut b, mut c) = (a.into(), b.into(), c.into());
        routine("gemm", &[a.layout, b.layout, c.layout], || {
            let ([m, k], [inner, n]) = (a.layout.shape, b.layout.shape);
            require(
                k == inner && c.layout.shape == [m, n],
                "they must be m x k, k x n and m x n",
            )?;
            let (flip, (op_a, lda), (op_b, ldb), ldc) =
                orient("matrices with contiguous rows or columns", |flip| {
                    let ldc = c.layout.transpose_if(flip).lead()?;
                    let a = a.layout.transpose_if(flip).operation()?;
                    Some((flip, a, b.layout.transpose_if(flip).operation()?, ldc))
                })?;
            let (mut left, mut right) = ((op_a, m, a.matrix(lda)), (op_b, n, b.matrix(ldb)));
            if flip {
                std::mem::swap(&mut left, &mut right);
            }
            #[rustfmt::skip]
            let arguments = &mut [
                option(left.0), option(right.0), size(left.1), size(right.1), size(k),
                alpha.argument(), left.2, right.2, beta.argument(), c.matrix(ldc),
                Argument::Again, Argument::Count,
                extra(T::Factor::DATATYPE), extra(0), extra(0), extra(0),
            ];
            // SAFETY: the sizes and leading dimensions are the operands' own.
            unsafe { self.run(&T::GEMM, arguments) }
        })
    }
}
