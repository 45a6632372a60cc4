//! The safe layer. Its product is `unsafe` in cudarc, and so here, but it checks every size.

use std::any::Any;
use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Arc;

use half::{bf16, f16};
use hip::interop::Lock;
use hip::{Slice, TensorView, TensorViewMut};
use hipblaslt::{BlasLt, Float, Plan};

use super::result::CublasError;
use super::sys;
use crate::blas_types::Matrices;
use crate::driver::{CudaStream, DevicePtr, DevicePtrMut, input, output};
use crate::status::WithStatus;
use crate::status::{size, unsupported};

/// How many plans a handle keeps.
const PLANS: usize = 1024;

/// hipBLASLt on one stream. It keeps the plans of its latest products.
#[derive(Debug)]
pub struct CudaBlasLT {
    inner: BlasLt,
    /// `Plan`s, the last used first.
    plans: Lock<VecDeque<Box<dyn Any + Send>>>,
    stream: Arc<CudaStream>,
}

/// A function that is applied to each element of the result.
#[derive(Clone, Debug)]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// GELU, by its tanh approximation.
    Gelu,
}

/// `c = act(alpha op(a) op(b) + beta c + bias)`, for column-major matrices, where `c` is m×n.
#[derive(Clone, Copy, Debug)]
pub struct MatmulConfig {
    /// Whether `op` transposes `a`.
    pub transa: bool,
    /// Whether `op` transposes `b`.
    pub transb: bool,
    /// Must be false.
    pub transc: bool,
    /// The rows of `c`.
    pub m: u64,
    /// The columns of `c`.
    pub n: u64,
    /// The columns of `op(a)`, and the rows of `op(b)`.
    pub k: u64,
    /// The factor of the product.
    pub alpha: f32,
    /// The step between columns of `a`.
    pub lda: i64,
    /// The step between columns of `b`.
    pub ldb: i64,
    /// The factor of the old result.
    pub beta: f32,
    /// The step between columns of `c`.
    pub ldc: i64,
    /// The step from one `a` of a batch to the next.
    pub stride_a: Option<i64>,
    /// The step from one `b` of a batch to the next.
    pub stride_b: Option<i64>,
    /// The step from one `c` of a batch to the next.
    pub stride_c: Option<i64>,
    /// The step between the biases of a batch.
    pub stride_bias: Option<i64>,
    /// The number of products; one if `None`, or if no matrix has a stride.
    pub batch_size: Option<c_int>,
}

impl CudaBlasLT {
    /// Creates a handle whose products run on `stream`.
    pub fn new(stream: Arc<CudaStream>) -> Result<Self, CublasError> {
        Ok(Self {
            inner: BlasLt::new(stream.as_hip()).status()?,
            plans: Lock::new("the hipBLASLt handle", VecDeque::new()),
            stream,
        })
    }

    /// The same handle as one of the `hipblaslt` crate.
    pub fn from_hipblaslt(inner: BlasLt) -> hip::Result<Self> {
        let stream = CudaStream::from_hip(inner.stream())?;
        Ok(Self {
            inner,
            plans: Lock::new("the hipBLASLt handle", VecDeque::new()),
            stream,
        })
    }

    /// The same handle in the `hipblaslt` crate.
    pub fn as_hipblaslt(&self) -> &BlasLt {
        &self.inner
    }

    fn run<'a, T: Float, const N: usize>(
        &self,
        config: &MatmulConfig,
        (a, b, c): (
            TensorView<'a, T, N>,
            TensorView<'a, T, N>,
            TensorViewMut<'a, T, N>,
        ),
        bias: Option<Slice<'a, T>>,
        activation: Option<&Activation>,
    ) -> hip::Result<()> {
        let mut product = hipblaslt::Matmul::new(a, b, c)
            .alpha(config.alpha)
            .accumulate(config.beta);
        if let Some(bias) = bias {
            product = product.row_bias(bias);
        }
        product = match activation {
            Some(Activation::Relu) => product.activation(hipblaslt::Activation::Relu),
            Some(Activation::Gelu) => product.activation(hipblaslt::Activation::Gelu),
            None => product,
        };
        let mut plans = self.plans.lock()?;
        let fits = |plan: &Plan<T, T, T>| plan.accepts(&product);
        let known = plans
            .iter()
            .position(|plan| plan.downcast_ref().is_some_and(fits));
        let plan = match known.and_then(|index| plans.remove(index)?.downcast().ok()) {
            Some(plan) => plan,
            None => Box::new(self.inner.plan(&product)?),
        };
        let queued = Plan::<T, T, T>::run(&plan, product);
        plans.truncate(PLANS - 1);
        plans.push_front(plan);
        queued
    }

    fn multiply<T: Float, I: DevicePtr<T>>(
        &self,
        config: &MatmulConfig,
        (a, b, c): (&I, &I, &mut impl DevicePtrMut<T>),
        bias: Option<&I>,
        activation: Option<&Activation>,
    ) -> hip::Result<()> {
        if config.transc {
            return Err(unsupported("the result cannot be transposed")
                .with_hint("swap and transpose a and b"));
        }
        let (m, n, k) = (
            size(config.m, "m")?,
            size(config.n, "n")?,
            size(config.k, "k")?,
        );
        let strides = config.stride_a.or(config.stride_b).or(config.stride_c);
        let count = size(
            strides.and(config.batch_size).unwrap_or(1),
            "the batch size",
        )?;
        let layout = |shape, transposed, lead, stride: Option<i64>| Matrices {
            shape,
            transposed,
            lead,
            stride: stride.unwrap_or(0),
        };
        let stream = &*self.stream;
        let (a, b, mut c) = (input(a, stream)?, input(b, stream)?, output(c, stream)?);
        let a = layout([m, k], config.transa, config.lda, config.stride_a).over(
            "a",
            count,
            a.get::<T>()?,
        )?;
        let b = layout([k, n], config.transb, config.ldb, config.stride_b).over(
            "b",
            count,
            b.get::<T>()?,
        )?;
        let mut c = layout([m, n], false, config.ldc, config.stride_c).over(
            "c",
            count,
            c.get_mut::<T>()?,
        )?;

        let bias = bias.map(|bias| input(bias, stream)).transpose()?;
        let bias = bias.as_ref().map(|bias| bias.get::<T>()).transpose()?;
        let step = size(
            bias.and(config.stride_bias).unwrap_or(0),
            "the bias's stride",
        )?;
        let bias_of = |index: usize| {
            let start = index.saturating_mul(step);
            let part = bias.map(|bias| bias.slice(start..start.saturating_add(m)));
            part.transpose().map_err(|error| error.context("the bias"))
        };
        let last_bias = bias_of(count.saturating_sub(1))?;
        if count != 1 && step == 0 {
            return self.run(config, (a, b, c), last_bias, activation);
        }
        (0..count).try_for_each(|index| {
            let operands = (a.matrix(index)?, b.matrix(index)?, c.matrix_mut(index)?);
            self.run(config, operands, bias_of(index)?, activation)
        })
    }
}

/// What the products of all element types share.
pub trait MatmulShared {
    /// The stream that they run on.
    fn stream(&self) -> &Arc<CudaStream>;
}

impl MatmulShared for CudaBlasLT {
    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

/// Products of matrices of `f16`, `bf16` or `f32`, summed in `f32`.
pub trait Matmul<T>: MatmulShared {
    /// The name of `T` in C.
    fn matrix_type() -> sys::cudaDataType;

    /// The name of the sums' type in C.
    fn compute_type() -> sys::cublasComputeType_t {
        sys::cublasComputeType_t::CUBLAS_COMPUTE_32F
    }

    /// Queues a product, or a batch. `bias` has an element for each row of `c`.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn matmul<I: DevicePtr<T>, O: DevicePtrMut<T>>(
        &self,
        cfg: MatmulConfig,
        a: &I,
        b: &I,
        c: &mut O,
        bias: Option<&I>,
        act: Option<&Activation>,
    ) -> Result<(), CublasError>;
}

macro_rules! elements {
    ($($type:ty: $name:ident),*) => {$(
        impl Matmul<$type> for CudaBlasLT {
            fn matrix_type() -> sys::cudaDataType {
                sys::cudaDataType::$name
            }

            unsafe fn matmul<I: DevicePtr<$type>, O: DevicePtrMut<$type>>(
                &self,
                cfg: MatmulConfig,
                a: &I,
                b: &I,
                c: &mut O,
                bias: Option<&I>,
                act: Option<&Activation>,
            ) -> Result<(), CublasError> {
                logged(&cfg, self.multiply(&cfg, (a, b, c), bias, act))
            }
        }
    )*};
}

elements!(f32: CUDA_R_32F, f16: CUDA_R_16F, bf16: CUDA_R_16BF);

fn logged(config: &MatmulConfig, queued: hip::Result<()>) -> Result<(), CublasError> {
    sys::log(
        if queued.is_ok() { 2 } else { 1 },
        format_args!("{config:?}: {queued:?}"),
    );
    queued.status()
}
