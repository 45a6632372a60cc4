//! Safe neural-network layers and their gradients, with convolutions from AMD's MIOpen.
//!
//! A [`Dnn`] runs layers on one stream. A [`Convolution`] runs only as a [`Plan`], which is slow to
//! make and quick to run.
//!
//! ```
//! use hip::Tensor;
//! use miopen::{Activation, Convolution, Dnn, Layout};
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let stream = hip::Device::best()?.new_stream()?;
//! let dnn = Dnn::new(&stream)?;
//! let image = Tensor::from_slice(&stream, [1, 1, 1, 4], &[1.0f32, 3.0, 2.0, 5.0])?;
//! let filter = Tensor::from_slice(&stream, [1, 1, 1, 2], &[-1.0, 1.0])?;
//!
//! let edges = Convolution::new(image.shape(), filter.shape());
//! let mut steps = Layout::ChannelsFirst.zeros(&stream, edges.output_shape()?)?;
//! let mut rises = Layout::ChannelsFirst.zeros(&stream, steps.shape())?;
//! edges.forward(&dnn)?.run(&image, &filter, &mut steps)?;
//! dnn.activate(Activation::Relu, &steps, &mut rises)?;
//!
//! assert_eq!(stream.download(&rises)?, [2.0, 0.0, 3.0]);
//! # Ok(()) }
//! ```
//!
//! Operands are [`hip::Tensor`]s and views. An image's axes are always batch, channel, then space;
//! its strides are its [`Layout`]. An operand that a kernel cannot take as it is goes through a copy.
//! A gradient takes `dy`, the gradient of the loss by the layer's output.
//!
//! The other layers are kernels of this crate, which compute in `f32` or wider and round once.
//! Everything here is refused during graph capture.

mod activation;
mod algorithm;
mod combine;
mod convolution;
mod defects;
mod descriptor;
mod dropout;
mod handle;
mod kernel;
mod layout;
mod norm;
mod operand;
mod pooling;
mod reduce;
mod shape;
mod softmax;

pub use activation::Activation;
pub use algorithm::Algorithm;
pub use combine::Combination;
pub use convolution::{Convolution, FusedPlan, Plan, Search};
pub use dropout::DropoutMask;
pub use handle::{Dnn, version};
pub use hip;
#[doc(no_inline)]
pub use hip::element::Compact as Number;
pub use layout::Layout;
pub use miopen_sys as sys;
pub use norm::{Running, Statistics};
pub use pooling::{Pooling, PoolingIndices, PoolingMode};
pub use reduce::Reduction;
pub use softmax::Softmax;
