//! The safe layer. Its routines are `unsafe` in cudarc, and so here, but they check every size.

use std::ffi::{c_int, c_longlong};
use std::sync::Arc;

use rocblas::{Blas, Multiply, Real};

pub use super::grouped::*;
use super::operand::{PLAIN, matrices, vector};
use super::sys::{self, cublasContext, cublasOperation_t, cublasPointerMode_t};
use super::types::Result;
use crate::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, input, output};
use crate::status::WithStatus;
use crate::status::size;

/// rocBLAS on one stream. Threads can share it.
#[derive(Debug)]
pub struct CudaBlas {
    context: Arc<cublasContext>,
    /// The address of `context`.
    handle: sys::cublasHandle_t,
    stream: Arc<CudaStream>,
}

// SAFETY: `handle` stands for a reference to `context`, which is `Send` and `Sync`.
unsafe impl Send for CudaBlas {}
// SAFETY: as for `Send`.
unsafe impl Sync for CudaBlas {}

impl CudaBlas {
    /// Creates a handle whose routines run on `stream`.
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        Ok(Self::with(Blas::new(stream.as_hip()).status()?, stream))
    }

    fn with(blas: Blas, stream: Arc<CudaStream>) -> Self {
        let context = cublasContext::new(blas);
        Self {
            handle: Arc::as_ptr(&context).cast_mut(),
            context,
            stream,
        }
    }

    /// Takes over a handle of the `rocblas` crate.
    pub fn from_rocblas(blas: Blas) -> hip::Result<Self> {
        let stream = CudaStream::from_hip(blas.stream())?;
        Ok(Self::with(blas, stream))
    }

    /// Lends the same handle in the `rocblas` crate.
    ///
    /// # Errors
    /// Those of `work`. Inside it, `self` is [busy](hip::ErrorKind::Busy).
    pub fn with_rocblas<R, E: From<hip::Error>>(
        &self,
        work: impl FnOnce(&Blas) -> std::result::Result<R, E>,
    ) -> std::result::Result<R, E> {
        work(&self.context.0.lock()?.blas)
    }

    /// The handle for the functions of [`result`](super::result) and [`sys`].
    pub fn handle(&self) -> &sys::cublasHandle_t {
        &self.handle
    }

    /// Moves to another stream. That makes a new rocBLAS handle, so keep one for each stream.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn set_stream(&mut self, stream: Arc<CudaStream>) -> Result {
        self.context
            .0
            .lock()
            .status()?
            .move_to(stream.as_hip())
            .status()?;
        self.stream = stream;
        Ok(())
    }

    /// Says where the scalars of raw calls are. Those of a configuration are always on the host.
    pub fn set_pointer_mode(&self, pointer_mode: cublasPointerMode_t) -> Result {
        self.context.0.lock().status()?.pointer_mode = pointer_mode;
        Ok(())
    }

    /// Where the scalars of raw calls are.
    pub fn get_pointer_mode(&self) -> Result<cublasPointerMode_t> {
        Ok(self.context.0.lock().status()?.pointer_mode)
    }

    pub(super) fn multiply<T: Multiply>(
        &self,
        config: StridedBatchedConfig<T::Factor>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result {
        let (gemm, stream) = (config.gemm, &*self.stream);
        let (m, n, k) = (
            size(gemm.m, "m").status()?,
            size(gemm.n, "n").status()?,
            size(gemm.k, "k").status()?,
        );
        let count = size(config.batch_size, "the batch size").status()?;
        let (a, b, mut c) = (
            input(a, stream).status()?,
            input(b, stream).status()?,
            output(c, stream).status()?,
        );
        let a = matrices([m, k], gemm.transa, gemm.lda, config.stride_a)
            .over("a", count, a.get::<T>().status()?)
            .status()?;
        let b = matrices([k, n], gemm.transb, gemm.ldb, config.stride_b)
            .over("b", count, b.get::<T>().status()?)
            .status()?;
        let mut c = matrices([m, n], PLAIN, gemm.ldc, config.stride_c)
            .over("c", count, c.get_mut::<T>().status()?)
            .status()?;
        self.with_rocblas(|blas| match count {
            1 => blas.gemm::<T, T>(
                gemm.alpha,
                a.matrix(0)?,
                b.matrix(0)?,
                gemm.beta,
                c.matrix_mut(0)?,
            ),
            _ => blas.gemm::<T, T>(gemm.alpha, a, b, gemm.beta, c),
        })
        .status()
    }
}

/// `c = alpha op(a) op(b) + beta c`, for column-major matrices, where `c` is m×n.
#[derive(Clone, Copy, Debug)]
pub struct GemmConfig<T> {
    /// The `op` of `a`.
    pub transa: cublasOperation_t,
    /// The `op` of `b`.
    pub transb: cublasOperation_t,
    /// The rows of `c`.
    pub m: c_int,
    /// The columns of `c`.
    pub n: c_int,
    /// The columns of `op(a)`, and the rows of `op(b)`.
    pub k: c_int,
    /// The factor of the product.
    pub alpha: T,
    /// The step between columns of `a`.
    pub lda: c_int,
    /// The step between columns of `b`.
    pub ldb: c_int,
    /// The factor of the old result.
    pub beta: T,
    /// The step between columns of `c`.
    pub ldc: c_int,
}

/// A product for each of `batch_size` sets of matrices, whose starts are a stride apart.
#[derive(Clone, Copy, Debug)]
pub struct StridedBatchedConfig<T> {
    /// What the products share.
    pub gemm: GemmConfig<T>,
    /// The number of products.
    pub batch_size: c_int,
    /// The step from one `a` of a batch to the next.
    pub stride_a: c_longlong,
    /// The step from one `b` of a batch to the next.
    pub stride_b: c_longlong,
    /// The step from one `c` of a batch to the next.
    pub stride_c: c_longlong,
}

pub(super) fn single<T>(gemm: GemmConfig<T>) -> StridedBatchedConfig<T> {
    StridedBatchedConfig {
        gemm,
        batch_size: 1,
        stride_a: 0,
        stride_b: 0,
        stride_c: 0,
    }
}

/// Products of matrices of `f16`, `bf16`, `f32` or `f64`. The first two are summed in `f32`.
///
/// For complex matrices there is [`CudaBlas::with_rocblas`].
pub trait Gemm<T> {
    /// Queues one product.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn gemm<A: DevicePtr<T>, B: DevicePtr<T>, C: DevicePtrMut<T>>(
        &self,
        cfg: GemmConfig<T>,
        a: &A,
        b: &B,
        c: &mut C,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.gemm_strided_batched(single(cfg), a, b, c) }
    }

    /// Queues a batch of products.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn gemm_strided_batched<A: DevicePtr<T>, B: DevicePtr<T>, C: DevicePtrMut<T>>(
        &self,
        cfg: StridedBatchedConfig<T>,
        a: &A,
        b: &B,
        c: &mut C,
    ) -> Result;
}

// `DeviceRepr` keeps out complex numbers, which `CUBLAS_OP_C` would have to conjugate.
impl<T: DeviceRepr + Multiply<Factor: From<T>>> Gemm<T> for CudaBlas {
    unsafe fn gemm_strided_batched<A: DevicePtr<T>, B: DevicePtr<T>, C: DevicePtrMut<T>>(
        &self,
        cfg: StridedBatchedConfig<T>,
        a: &A,
        b: &B,
        c: &mut C,
    ) -> Result {
        let StridedBatchedConfig {
            gemm,
            batch_size,
            stride_a,
            stride_b,
            stride_c,
        } = cfg;
        let GemmConfig {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            lda,
            ldb,
            beta,
            ldc,
        } = gemm;
        let (alpha, beta) = (alpha.into(), beta.into());
        let gemm = GemmConfig {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            lda,
            ldb,
            beta,
            ldc,
        };
        self.multiply(
            StridedBatchedConfig {
                gemm,
                batch_size,
                stride_a,
                stride_b,
                stride_c,
            },
            a,
            b,
            c,
        )
    }
}

/// `y = alpha op(a) x + beta y`, where `a` is m×n and column-major.
#[derive(Clone, Copy, Debug)]
pub struct GemvConfig<T> {
    /// The `op` of `a`.
    pub trans: cublasOperation_t,
    /// The rows of `a`.
    pub m: c_int,
    /// The columns of `a`.
    pub n: c_int,
    /// The factor of the product.
    pub alpha: T,
    /// The step between columns of `a`.
    pub lda: c_int,
    /// The step between elements of `x`.
    pub incx: c_int,
    /// The factor of the old result.
    pub beta: T,
    /// The step between elements of `y`.
    pub incy: c_int,
}

/// Products of a matrix and a vector, of `f32` or `f64`.
pub trait Gemv<T> {
    /// Queues one.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn gemv<A: DevicePtr<T>, X: DevicePtr<T>, Y: DevicePtrMut<T>>(
        &self,
        cfg: GemvConfig<T>,
        a: &A,
        x: &X,
        y: &mut Y,
    ) -> Result;
}

impl<T: Real> Gemv<T> for CudaBlas {
    unsafe fn gemv<A: DevicePtr<T>, X: DevicePtr<T>, Y: DevicePtrMut<T>>(
        &self,
        cfg: GemvConfig<T>,
        a: &A,
        x: &X,
        y: &mut Y,
    ) -> Result {
        let (m, n, stream) = (
            size(cfg.m, "m").status()?,
            size(cfg.n, "n").status()?,
            &*self.stream,
        );
        let shape = if cfg.trans == PLAIN { [m, n] } else { [n, m] };
        let (a, x, mut y) = (
            input(a, stream).status()?,
            input(x, stream).status()?,
            output(y, stream).status()?,
        );
        let a = matrices(shape, cfg.trans, cfg.lda, 0)
            .over("a", 1, a.get::<T>().status()?)
            .status()?;
        let x = vector("x", x.get::<T>().status()?, shape[1], cfg.incx).status()?;
        let y = vector("y", y.get_mut::<T>().status()?, shape[0], cfg.incy).status()?;
        self.with_rocblas(|blas| blas.gemv::<T, T>(cfg.alpha, a.matrix(0)?, x, cfg.beta, y))
            .status()
    }
}

/// `n` elements that are `incx` apart.
#[derive(Clone, Copy, Debug)]
pub struct AsumConfig {
    /// The number of elements.
    pub n: c_int,
    /// The step between elements of `x`.
    pub incx: c_int,
}

/// Sums of magnitudes, of `f32` or `f64`.
pub trait Asum<T> {
    /// Waits for one. It is 0 unless both numbers of `cfg` are positive.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn asum<X: DevicePtr<T>>(&self, cfg: AsumConfig, x: &X, result: &mut T) -> Result;
}

impl<T: Real> Asum<T> for CudaBlas {
    unsafe fn asum<X: DevicePtr<T>>(&self, cfg: AsumConfig, x: &X, result: &mut T) -> Result {
        let len = if cfg.incx > 0 {
            cfg.n.max(0) as usize
        } else {
            0
        };
        let x = input(x, &self.stream).status()?;
        let x = vector("x", x.get::<T>().status()?, len, cfg.incx.max(1)).status()?;
        *result = self.with_rocblas(|blas| blas.asum::<T>(x)).status()?;
        Ok(())
    }
}
