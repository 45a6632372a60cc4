//! Products that go to a new array.

use hip::{Order, Result, Tensor, TensorView};

use crate::{Blas, Matrices, MatricesMut, Multiply, Number, Vectors, VectorsMut};

impl Blas {
    /// `alpha a b`, in a new row-major array that is never zeroed. See [`Self::gemm`].
    ///
    /// The result is a matrix or a batch, as `a` is. To multiply one matrix by a batch,
    /// [`broadcast`](hip::Strided::broadcast) it.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let a = hip::Matrix::from_slice(&stream, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let c = rocblas::Blas::new(&stream)?.gemm_new(1.0, &a, a.t())?;
    /// assert_eq!(stream.download(&c)?, [5.0, 11.0, 11.0, 25.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::gemm`], and if memory runs out.
    #[doc(alias = "matmul", alias = "bmm")]
    pub fn gemm_new<'a, T: Multiply<C>, C: Number, const N: usize>(
        &self,
        alpha: T::Factor,
        a: impl Into<TensorView<'a, T, N>>,
        b: impl Into<Matrices<'a, T>>,
    ) -> Result<Tensor<C, N>>
    where
        for<'v> TensorView<'v, T, N>: Into<Matrices<'v, T>>,
        for<'v> &'v mut Tensor<C, N>: Into<MatricesMut<'v, C>>,
    {
        let (a, b): (TensorView<'_, T, N>, Matrices<'_, T>) = (a.into(), b.into());
        let mut shape = a.shape();
        shape[N - 1] = b.layout.shape[1];
        // SAFETY: with a beta of zero, `gemm` reads no element of `c` and writes each one, even if
        // the sums have no terms. If it fails, `c` is dropped.
        let mut c = unsafe { Tensor::uninit(self.stream(), shape, Order::RowMajor) }?;
        self.gemm::<T, C>(alpha, a, b, T::Factor::default(), &mut c)?;
        Ok(c)
    }

    /// `alpha a x`, in a new array that is never zeroed. See [`Self::gemv`].
    ///
    /// The result is a vector, or a batch of them in the rows of a matrix, as `x` is.
    ///
    /// # Errors
    /// As for [`Self::gemv`], and if memory runs out.
    pub fn gemv_new<'a, T: Multiply<C>, C: Number, const N: usize>(
        &self,
        alpha: T::Factor,
        a: impl Into<Matrices<'a, T>>,
        x: impl Into<TensorView<'a, T, N>>,
    ) -> Result<Tensor<C, N>>
    where
        for<'v> TensorView<'v, T, N>: Into<Vectors<'v, T>>,
        for<'v> &'v mut Tensor<C, N>: Into<VectorsMut<'v, C>>,
    {
        let (a, x): (Matrices<'_, T>, TensorView<'_, T, N>) = (a.into(), x.into());
        let mut shape = x.shape();
        shape[N - 1] = a.layout.shape[0];
        // SAFETY: with a beta of zero, `gemv` reads no element of `y` and writes each one, even if
        // the sums have no terms. If it fails, `y` is dropped.
        let mut y = unsafe { Tensor::uninit(self.stream(), shape, Order::RowMajor) }?;
        self.gemv::<T, C>(alpha, a, x, T::Factor::default(), &mut y)?;
        Ok(y)
    }
}
