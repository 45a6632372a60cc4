//! The handle, and its descriptions of tensors, filters and convolutions.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::Arc;

use half::{bf16, f16};
use hip::interop::Lock;

use super::engine::Engine;
use super::problem::{Geometry, Window};
use super::safe::Result;
use super::sys::{cudnnConvolutionMode_t, cudnnDataType_t, cudnnMathType_t, cudnnTensorFormat_t};
use crate::driver::CudaStream;
use crate::status::{WithStatus, invalid};

/// A type that a descriptor can name. Convolutions take only the floating-point ones.
pub trait CudnnDataType {
    /// Its name in C.
    const DATA_TYPE: cudnnDataType_t;

    /// The type that alpha and beta have in C.
    type Scalar;

    /// The value as one of those.
    fn into_scaling_parameter(self) -> Self::Scalar;

    /// The value as a factor of a convolution, which a type from another crate cannot be.
    #[doc(hidden)]
    fn cudnn_factor(&self) -> Option<f64> {
        None
    }
}

macro_rules! data_types {
    ($($type:ty: $name:ident, $scalar:ty $(, $factor:ty)?;)*) => {$(
        impl CudnnDataType for $type {
            const DATA_TYPE: cudnnDataType_t = cudnnDataType_t::$name;
            type Scalar = $scalar;

            fn into_scaling_parameter(self) -> $scalar {
                self.into()
            }

            $(fn cudnn_factor(&self) -> Option<$factor> {
                Some((*self).into())
            })?
        }
    )*};
}

data_types! {
    f16: CUDNN_DATA_HALF, f32, f64;
    bf16: CUDNN_DATA_BFLOAT16, f32, f64;
    f32: CUDNN_DATA_FLOAT, f32, f64;
    f64: CUDNN_DATA_DOUBLE, f64, f64;
    i8: CUDNN_DATA_INT8, i8;
    u8: CUDNN_DATA_UINT8, u8;
    i32: CUDNN_DATA_INT32, i32;
    i64: CUDNN_DATA_INT64, i64;
    bool: CUDNN_DATA_BOOLEAN, bool;
}

/// MIOpen on one stream. It keeps the plans of its latest convolutions.
#[derive(Debug)]
pub struct Cudnn {
    pub(super) engine: Lock<Engine>,
    pub(super) stream: Arc<CudaStream>,
}

/// The shape and strides of a tensor of `T`.
#[derive(Debug)]
pub struct TensorDescriptor<T>(pub(super) Geometry, PhantomData<T>);

/// The shape and layout of a filter of `T`.
#[derive(Debug)]
pub struct FilterDescriptor<T>(pub(super) Geometry, PhantomData<T>);

/// The settings of a convolution that sums in `T`, or in `f32` if that is wider. The convolution
/// runs on the stream of the handle that made this.
#[derive(Debug)]
pub struct ConvDescriptor<T> {
    pub(super) window: Window,
    pub(super) handle: Arc<Cudnn>,
    sums: PhantomData<T>,
}

impl Cudnn {
    /// Creates a handle whose convolutions run on `stream`.
    pub fn new(stream: Arc<CudaStream>) -> Result<Arc<Self>> {
        Self::on(stream).map(Arc::new)
    }

    fn on(stream: Arc<CudaStream>) -> Result<Self> {
        let engine = Lock::new("the cuDNN handle", Engine::new(stream.as_hip()).status()?);
        Ok(Self { engine, stream })
    }

    /// Moves to another stream. That drops the plans, so keep a handle for each stream.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn set_stream(&mut self, stream: Arc<CudaStream>) -> Result {
        if stream != self.stream {
            *self = Self::on(stream)?;
        }
        Ok(())
    }

    /// Describes a dense tensor. `dims` is the batch, channels, height and width in any format.
    pub fn create_4d_tensor<T: CudnnDataType>(
        self: &Arc<Self>,
        format: cudnnTensorFormat_t,
        dims: [c_int; 4],
    ) -> Result<TensorDescriptor<T>> {
        let geometry = Geometry::dense(format, &dims).status()?;
        Ok(TensorDescriptor(geometry, PhantomData))
    }

    /// Describes a tensor with strides, in elements.
    pub fn create_4d_tensor_ex<T: CudnnDataType>(
        self: &Arc<Self>,
        dims: [c_int; 4],
        strides: [c_int; 4],
    ) -> Result<TensorDescriptor<T>> {
        self.create_nd_tensor(&dims, &strides)
    }

    /// Describes a tensor of any number of axes. A convolution takes 4 or 5.
    pub fn create_nd_tensor<T: CudnnDataType>(
        self: &Arc<Self>,
        dims: &[c_int],
        strides: &[c_int],
    ) -> Result<TensorDescriptor<T>> {
        let geometry = Geometry::strided(dims, strides).status()?;
        Ok(TensorDescriptor(geometry, PhantomData))
    }

    /// Describes a filter. `dims` is the output channels, the input channels of one group, and
    /// then space, in any format.
    pub fn create_nd_filter<T: CudnnDataType>(
        self: &Arc<Self>,
        format: cudnnTensorFormat_t,
        dims: &[c_int],
    ) -> Result<FilterDescriptor<T>> {
        let geometry = Geometry::dense(format, dims).status()?;
        Ok(FilterDescriptor(geometry, PhantomData))
    }

    /// Describes a filter with one axis of space.
    pub fn create_3d_filter<T: CudnnDataType>(
        self: &Arc<Self>,
        format: cudnnTensorFormat_t,
        dims: [c_int; 3],
    ) -> Result<FilterDescriptor<T>> {
        self.create_nd_filter(format, &dims)
    }

    /// Describes a filter with two axes of space.
    pub fn create_4d_filter<T: CudnnDataType>(
        self: &Arc<Self>,
        format: cudnnTensorFormat_t,
        dims: [c_int; 4],
    ) -> Result<FilterDescriptor<T>> {
        self.create_nd_filter(format, &dims)
    }

    /// Describes a filter with three axes of space.
    pub fn create_5d_filter<T: CudnnDataType>(
        self: &Arc<Self>,
        format: cudnnTensorFormat_t,
        dims: [c_int; 5],
    ) -> Result<FilterDescriptor<T>> {
        self.create_nd_filter(format, &dims)
    }

    /// Describes a convolution over height and width.
    pub fn create_conv2d<T: CudnnDataType>(
        self: &Arc<Self>,
        pad: [c_int; 2],
        stride: [c_int; 2],
        dilation: [c_int; 2],
        mode: cudnnConvolutionMode_t,
    ) -> Result<ConvDescriptor<T>> {
        self.create_convnd(&pad, &stride, &dilation, mode)
    }

    /// Describes a convolution over two or three axes of space.
    pub fn create_convnd<T: CudnnDataType>(
        self: &Arc<Self>,
        pads: &[c_int],
        strides: &[c_int],
        dilations: &[c_int],
        mode: cudnnConvolutionMode_t,
    ) -> Result<ConvDescriptor<T>> {
        Ok(ConvDescriptor {
            window: Window::new(pads, strides, dilations, mode).status()?,
            handle: Arc::clone(self),
            sums: PhantomData,
        })
    }
}

impl<T> ConvDescriptor<T> {
    /// Changes nothing, since no convolution is given less than its full precision.
    pub fn set_math_type(&mut self, _math_type: cudnnMathType_t) -> Result {
        Ok(())
    }

    /// Splits the channels into groups that do not mix.
    pub fn set_group_count(&mut self, group_count: i32) -> Result {
        if group_count < 1 {
            return Err(invalid(format_args!(
                "there cannot be {group_count} groups"
            )))
            .status();
        }
        self.window.groups = group_count as usize;
        Ok(())
    }
}
