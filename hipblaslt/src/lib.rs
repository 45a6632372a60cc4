//! Safe matrix products with fused epilogues and small floats, on AMD's hipBLASLt.
//!
//! A [`Matmul`] names the operands of one product. [`BlasLt::plan`] picks a kernel for their types
//! and layouts, and the [`Plan`] then runs any product that has the same ones. An [`MxPlan`]
//! multiplies block-scaled FP8, FP6 and FP4 matrices.
//!
//! ```
//! use hip::Matrix;
//! use hipblaslt::{Activation, BlasLt, Matmul};
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let stream = hip::Device::best()?.new_stream()?;
//! let x = Matrix::from_slice(&stream, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
//! let weights = Matrix::from_slice(&stream, [2, 2], &[1.0f32, 1.0, 1.0, -1.0])?;
//! let bias = stream.upload(&[10.0f32, 0.5])?;
//! let mut y = Matrix::<f32>::zeros(&stream, 2, 2)?;
//!
//! let layer = Matmul::new(&x, weights.t(), &mut y).bias(&bias).activation(Activation::Relu);
//! let plan = BlasLt::new(&stream)?.plan(&layer)?;
//! plan.run(layer)?;
//! assert_eq!(stream.download(&y)?, [13.0, 0.0, 17.0, 0.0]);
//! # Ok(()) }
//! ```

mod defects;
mod descriptor;
mod element;
mod handle;
mod kernels;
mod launch;
mod layout;
mod matmul;
mod mx;
mod plan;
mod problem;
mod support;
mod transform;

pub use element::{Float, Number};
pub use handle::BlasLt;
pub use hip;
pub use hipblaslt_sys as sys;
pub use kernels::{check_kernels, installed_architectures};
pub use launch::Algorithm;
pub use matmul::Matmul;
pub use mx::{MxPath, MxPlan};
pub use plan::Plan;
pub use problem::{Activation, Sums};
