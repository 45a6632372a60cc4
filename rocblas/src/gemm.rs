//! The general matrix product.

use hip::{Batch, Buffer, Order, Result, Strided};

use crate::argument::{Arguments, Factor, In, Out};
use crate::call::Plan;
use crate::layout::{
    CONTIGUOUS, Items, Layout, PLAIN, TRANSPOSE, orient, require, routine, swap_if,
};
use crate::sys::rocblas_operation;
use crate::table::offered;
use crate::{Blas, Matrices, MatricesMut, Multiply, Number, Scalar};

/// A product `c = a b` as a column-major routine computes it.
#[derive(Clone, Copy)]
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
        a: &'r Matrices<'_, T>,
        b: &'r Matrices<'_, T>,
        c: &'r MatricesMut<'_, C>,
    ) -> (In<'r, T>, In<'r, T>, Out<'r, C>) {
        let (left, right) = swap_if(self.flip, a.matrix(self.leads[0]), b.matrix(self.leads[1]));
        (left, right, c.matrix(self.leads[2]))
    }
}

impl Blas {
    /// `c = alpha a b + beta c`, for any mix of layouts.
    ///
    /// Pass `a.t()` for a transpose and [`adjoint(&a)`](crate::adjoint) for a conjugate one. An operand
    /// whose factor is zero is not read. [`Multiply`] lists the element types.
    ///
    /// BLAS can conjugate only as it transposes. So the adjoint of a matrix that is stored in
    /// another order than `c` is copied first, which allocates.
    ///
    /// The output cannot be an input.
    ///
    /// # Errors
    /// Unless the shapes are m×k, k×n and m×n, and each matrix has contiguous rows or columns.
    #[doc = reference!("level-3", "gemm")]
    #[doc(alias = "rocblas_sgemm", alias = "rocblas_gemm_ex")]
    pub fn gemm<'a, T: Multiply<C>, C: Number>(
        &self,
        alpha: impl Into<Scalar<'a, T::Factor>>,
        a: impl Into<Matrices<'a, T>>,
        b: impl Into<Matrices<'a, T>>,
        beta: impl Into<Scalar<'a, T::Factor>>,
        c: impl Into<MatricesMut<'a, C>>,
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        let (factors, layouts) = ([alpha.into(), beta.into()], [a.layout, b.layout, c.layout]);
        routine("gemm", &layouts, || {
            Product::check_shapes(&layouts)?;
            match Product::plan(false, &layouts).or_else(|| Product::plan(true, &layouts)) {
                Some(product) => self.multiply(&product, factors, &a, &b, &c),
                None => self.multiply_copies(factors, a, b, c),
            }
        })
    }

    /// `product` was planned for these operands, whose shapes agree.
    #[inline]
    fn multiply<T: Multiply<C>, C: Number>(
        &self,
        product: &Product,
        factors: [Scalar<'_, T::Factor>; 2],
        a: &Matrices<'_, T>,
        b: &Matrices<'_, T>,
        c: &MatricesMut<'_, C>,
    ) -> Result<()> {
        let has_terms = c.layout.count > 0 && !product.sizes.contains(&0);
        match has_terms
            && self
                .backend()
                .over_reads(size_of::<T>(), product.operations)
        {
            true => self.multiply_along_k(*product, factors, a, b, c),
            false => self.multiply_parts(product, factors, a, b, c),
        }
    }

    /// Multiplies with a copy of the smaller input that is contiguous along k.
    fn multiply_along_k<T: Multiply<C>, C: Number>(
        &self,
        mut product: Product,
        factors: [Scalar<'_, T::Factor>; 2],
        a: &Matrices<'_, T>,
        b: &Matrices<'_, T>,
        c: &MatricesMut<'_, C>,
    ) -> Result<()> {
        let [alpha, beta] = factors.each_ref().map(Scalar::factor);
        Plan::new(&(alpha, beta, a.array(), b.array(), c.array()).roles())?;
        let ([m, n], k) = (c.layout.shape, product.sizes[2]);
        let shapes = [[a.layout.count, m, k], [b.layout.count, n, k]];
        let [of_a, of_b] = shapes.map(|[count, rows, _]| count.saturating_mul(rows));
        let copied = usize::from(of_b < of_a);
        let (shape, lead) = (
            shapes[copied],
            std::mem::replace(&mut product.leads[copied], k),
        );
        let side = copied ^ usize::from(product.flip);
        product.operations[side] = [TRANSPOSE, PLAIN][side];
        let with_copy = |from: &Matrices<'_, T>, other: &Matrices<'_, T>, factors| {
            let items = from.layout.items;
            let multiply = |bytes: &Buffer<u8>| {
                let batch = Strided::new(bytes.as_slice().cast::<T>()?, shape, Order::RowMajor)?;
                let copy: Matrices<'_, T> = match items {
                    Items::One => batch.matrix(0)?.into(),
                    _ => batch.into(),
                };
                match copied {
                    0 => self.multiply_parts(&product, factors, &copy, other, c),
                    _ => self.multiply_parts(&product, factors, other, &copy, c),
                }
            };
            // SAFETY: with these operations, both inputs are stored with k columns, `lead` apart.
            // Only elements of 1 or 2 bytes are over-read.
            unsafe { self.with_transposed(from.array().0, shape, (lead, size_of::<T>()), multiply) }
        };
        match copied {
            0 => with_copy(a, b, factors),
            _ => with_copy(b, a, factors),
        }
    }

    #[inline]
    fn multiply_parts<T: Multiply<C>, C: Number>(
        &self,
        product: &Product,
        [alpha, beta]: [Scalar<'_, T::Factor>; 2],
        a: &Matrices<'_, T>,
        b: &Matrices<'_, T>,
        c: &MatricesMut<'_, C>,
    ) -> Result<()> {
        let ([op_a, op_b], [m, n, k]) = (product.operations, product.sizes);
        let [lda, ldb, ldc] = product.leads;
        let (results, bytes) = ((c.layout.count, [m, n]), ldc.saturating_mul(size_of::<C>()));
        let mut parts = self.backend().parts(results, bytes, None);
        parts.try_for_each(|part| {
            let leads = swap_if(product.flip, lda, ldb).into();
            let [in_a, in_b] = part.input_offsets(product.operations, leads);
            let ((a, b, c), [m, n]) = (product.arguments(a, b, c), part.shape);
            let (a, b, c) = (a.skip(in_a), b.skip(in_b), c.skip(part.offset(ldc)));
            let arguments = (op_a, op_b, m, n, k, alpha.factor(), a, b, beta.factor(), c);
            // SAFETY: these are rows and columns of the operands, with their own leading dimensions.
            unsafe { self.run(T::GEMM, arguments) }
        })
    }

    #[cold]
    fn multiply_copies<T: Multiply<C>, C: Number>(
        &self,
        factors: [Scalar<'_, T::Factor>; 2],
        a: Matrices<'_, T>,
        b: Matrices<'_, T>,
        c: MatricesMut<'_, C>,
    ) -> Result<()> {
        factors.iter().try_for_each(Scalar::check)?;
        let (mut copy_a, mut copy_b) = (None, None);
        let a = self.without_conjugate::<T, C>(a, &mut copy_a)?;
        let b = self.without_conjugate::<T, C>(b, &mut copy_b)?;
        let layouts = [a.layout, b.layout, c.layout];
        let product = orient(CONTIGUOUS, |flip| Product::plan(flip, &layouts))?;
        self.multiply(&product, factors, &a, &b, &c)
    }

    /// The same matrices, copied into `copy` if they are the conjugate of what is stored.
    pub(crate) fn without_conjugate<'c, T: Multiply<C>, C>(
        &self,
        a: Matrices<'c, T>,
        copy: &'c mut Option<Batch<T>>,
    ) -> Result<Matrices<'c, T>> {
        let layout = a.layout;
        if !layout.conjugate {
            return Ok(a);
        }
        let table = offered::<T, _>(T::CONJUGATE)?;
        let (flip, (op, lda)) = orient(CONTIGUOUS, |flip| {
            Some((flip, layout.transpose_if(flip).operation()?))
        })?;
        let [m, n] = layout.transpose_if(flip).shape;
        let zeros = Batch::zeros_with_order(self.stream(), [layout.count, n, m], Order::RowMajor)?;
        let copy = copy.insert(if flip { zeros } else { zeros.transpose() });
        let c = MatricesMut::from(&mut *copy);
        let (one, zero) = (T::ONE, T::default());
        let (a, one, zero) = (a.matrix(lda), Factor::host(&one), Factor::host(&zero));
        let arguments = (op, op, m, n, one, a, zero, a, c.matrix(m.max(1)));
        // SAFETY: the copy is dense and has the operand's shape.
        unsafe { self.run(table, arguments) }?;
        Ok(match layout.items {
            Items::One => copy.matrix(0)?.into(),
            _ => copy.view().into(),
        })
    }
}
