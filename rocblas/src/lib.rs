//! Safe dense linear algebra on AMD's rocBLAS.
//!
//! A [`Blas`] queues routines on a stream. Shapes and layouts come from the operands, and one
//! method serves every element type, for single operands and for batches.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! use hip::{Device, Matrix};
//!
//! let stream = Device::best()?.new_stream()?;
//! let blas = rocblas::Blas::new(&stream)?;
//! let a = Matrix::from_slice(&stream, [2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut c = Matrix::<f32>::zeros(&stream, 2, 2)?;
//!
//! blas.gemm(1.0, &a, a.t(), 0.0, &mut c)?;
//! assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
//! # Ok(()) }
//! ```

mod call;
mod element;
mod gemm;
mod handle;
mod kernels;
mod layout;
mod operand;
mod scalar;
mod table;

pub use element::{Multiply, Number};
pub use handle::Blas;
pub use kernels::{KernelFiles, check_kernels};
pub use operand::{Matrices, MatricesMut, Operand, Vectors, VectorsMut, adjoint};
pub use rocblas_sys as sys;
pub use scalar::Scalar;
