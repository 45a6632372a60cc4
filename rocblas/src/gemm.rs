//! The general matrix product.

use hip::{Batch, Order, Result};

use crate::call::{Argument, extra, host, option, size};
use crate::element::sealed::Number as _;
use crate::layout::{CONTIGUOUS, Items, Layout, PLAIN, orient, require, routine, swap_if};
use crate::sys::rocblas_operation;
use crate::table::offered;
use crate::{Blas, Matrices, MatricesMut, Multiply, Number, Scalar};

/// The most columns of `c` in one call. GEMM's kernels take at least 8 in each row of their grid,
/// and some GPUs drop the rows after the 65,535th.
pub const MOST_COLUMNS: usize = 8 * 65_520;

/// A product `c = a b` as a column-major routine computes it.
pub(crate) struct Product {
    /// Whether it computes the transpose, from the factors in the other order.
    pub(crate) flip: bool,
    pub(crate) operations: [rocblas_operation; 2],
    /// m, n and k, after the flip.
    pub(crate) sizes: [usize; 3],
    leads: [usize; 3],
}

impl Product {
    #[inline]
    pub(crate) fn check_shapes([a, b, c]: &[Layout; 3]) -> Result<()> {
        require(
            a.shape[1] == b.shape[0] && c.shape == [a.shape[0], b.shape[1]],
            "they must be m x k, k x n and m x n",
        )
    }

    #[inline]
    pub(crate) fn plan(flip: bool, [a, b, c]: &[Layout; 3]) -> Option<Self> {
        let c = c.transpose_if(flip);
        let ldc = c.lead()?;
        let (op_a, lda) = a.transpose_if(flip).operation()?;
        let (op_b, ldb) = b.transpose_if(flip).operation()?;
        Some(Self {
            flip,
            operations: swap_if(flip, op_a, op_b).into(),
            sizes: [c.shape[0], c.shape[1], a.shape[1]],
            leads: [lda, ldb, ldc],
        })
    }

    /// The left factor, the right factor and the output.
    #[inline]
    pub(crate) fn arguments<'r, T: Number, C: Number>(
        &self,
        a: &'r mut Matrices<'_, T>,
        b: &'r mut Matrices<'_, T>,
        c: &'r mut MatricesMut<'_, C>,
    ) -> [Argument<'r>; 3] {
        let (left, right) = swap_if(self.flip, a.matrix(self.leads[0]), b.matrix(self.leads[1]));
        [left, right, c.matrix(self.leads[2])]
    }
}

impl Blas {
    /// `c = alpha a b + beta c`, for any mix of layouts.
    ///
    /// Pass `a.t()` for a transpose and [`adjoint(&a)`](crate::adjoint) for a conjugate one. If
    /// `beta` is zero, `c` is not read. [`Multiply`] lists the element types.
    ///
    /// BLAS can conjugate only as it transposes. So the adjoint of a matrix that is stored in
    /// another order than `c` is copied first, which allocates.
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
        let (mut a, mut b, mut c) = (a.into(), b.into(), c.into());
        let (factors, layouts) = ([alpha.into(), beta.into()], [a.layout, b.layout, c.layout]);
        routine("gemm", &layouts, || {
            Product::check_shapes(&layouts)?;
            match Product::plan(false, &layouts).or_else(|| Product::plan(true, &layouts)) {
                Some(product) => self.multiply(&product, factors, &mut a, &mut b, &mut c),
                None => self.multiply_copies(factors, a, b, c),
            }
        })
    }

    /// `product` was planned for these operands, whose shapes agree.
    #[inline]
    fn multiply<T: Multiply<C>, C: Number>(
        &self,
        product: &Product,
        [mut alpha, mut beta]: [Scalar<'_, T::Factor>; 2],
        a: &mut Matrices<'_, T>,
        b: &mut Matrices<'_, T>,
        c: &mut MatricesMut<'_, C>,
    ) -> Result<()> {
        let ([op_a, op_b], [m, n, k]) = (product.operations, product.sizes);
        let ldb = product.leads[usize::from(!product.flip)];
        let (across_b, across_c) = (if op_b == PLAIN { ldb } else { 1 }, product.leads[2]);
        // An empty product is one call too, which checks the factors.
        let end = if m == 0 || c.layout.count == 0 {
            1
        } else {
            n.max(1)
        };
        (0..end).step_by(MOST_COLUMNS).try_for_each(|first| {
            let [a, b, c] = product.arguments(a, b, c);
            let (b, c) = (b.skip(first * across_b), c.skip(first * across_c));
            #[rustfmt::skip]
            let arguments = &mut [
                option(op_a), option(op_b), size(m), size(MOST_COLUMNS.min(n - first)), size(k),
                alpha.argument(), a, b, beta.argument(), c, Argument::Output, Argument::Count,
                extra(T::Factor::DATATYPE), extra(0), extra(0), extra(0),
            ];
            // SAFETY: these are columns of the operands, with their own leading dimensions.
            unsafe { self.run(&T::GEMM, arguments) }
        })
    }

    #[cold]
    fn multiply_copies<T: Multiply<C>, C: Number>(
        &self,
        factors: [Scalar<'_, T::Factor>; 2],
        a: Matrices<'_, T>,
        b: Matrices<'_, T>,
        mut c: MatricesMut<'_, C>,
    ) -> Result<()> {
        factors.iter().try_for_each(Scalar::check)?;
        let (mut copy_a, mut copy_b) = (None, None);
        let mut a = self.without_conjugate::<T, C>(a, &mut copy_a)?;
        let mut b = self.without_conjugate::<T, C>(b, &mut copy_b)?;
        let layouts = [a.layout, b.layout, c.layout];
        let product = orient(CONTIGUOUS, |flip| Product::plan(flip, &layouts))?;
        self.multiply(&product, factors, &mut a, &mut b, &mut c)
    }

    /// The same matrices, copied into `copy` if they are the conjugate of what is stored.
    pub(crate) fn without_conjugate<'c, T: Multiply<C>, C>(
        &self,
        mut a: Matrices<'c, T>,
        copy: &'c mut Option<Batch<T>>,
    ) -> Result<Matrices<'c, T>> {
        let layout = a.layout;
        if !layout.conjugate {
            return Ok(a);
        }
        let table = offered::<T>(&T::CONJUGATE)?;
        let (flip, (operation, lda)) = orient(CONTIGUOUS, |flip| {
            Some((flip, layout.transpose_if(flip).operation()?))
        })?;
        let [m, n] = layout.transpose_if(flip).shape;
        let zeros = Batch::zeros_with_order(self.stream(), [layout.count, n, m], Order::RowMajor)?;
        let copy = copy.insert(if flip { zeros } else { zeros.transpose() });
        let mut c = MatricesMut::from(&mut *copy);
        let (mut one, mut zero) = (T::ONE, T::default());
        #[rustfmt::skip]
        let arguments = &mut [
            option(operation), option(operation), size(m), size(n),
            host(&mut one), a.matrix(lda), host(&mut zero), Argument::Again, c.matrix(m.max(1)),
        ];
        // SAFETY: the copy is dense and has the operand's shape.
        unsafe { self.run(table, arguments) }?;
        Ok(match layout.items {
            Items::One => copy.matrix(0)?.into(),
            _ => copy.view().into(),
        })
    }
}
