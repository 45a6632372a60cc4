//! The layers of a neural network, and their gradients.
//!
//! Images have the axes batch, channel, then space, whatever their strides. A gradient takes `dy`,
//! the gradient of a loss by the layer's output, and what the forward pass gave.
//!
//! ```
//! use ndarray::array;
//! use rocm_reference::{assert_close, nn};
//!
//! let x = array![[[1.0f32, 2.0, 3.0]]];
//! let difference = array![[[-1.0, 1.0]]];
//! let expected = nn::Convolution::new(1).forward(&x, &difference);
//! assert_close(&array![[[1.0f32, 1.0]]], &expected);
//! ```
//!
//! The bounds follow each rounding through the textbook formula. They let convolutions, norms and
//! reductions accumulate in [`Scalar::Accumulator`], and all else work in the element type, with
//! functions as accurate as OpenCL requires. They do not cover Winograd's or FFT convolution, whose
//! errors spread between neighbours. Complex elements count as their real parts.

mod activation;
mod bounded;
mod convolution;
mod norm;
mod pooling;
mod softmax;
mod tensor;
mod window;

pub use activation::{Activation, dropout};
pub use convolution::Convolution;
pub use norm::{Norm, NormGradients, Normalized};
pub use pooling::{Pooling, PoolingMode};
pub use softmax::Softmax;
pub use tensor::{Combination, Reduction};

#[cfg(doc)]
use crate::Scalar;
