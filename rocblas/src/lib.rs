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
//!
//! - An [`Operand`] is one vector or matrix, a strided batch, or a list of separate ones.
//! - [`Symmetric`], [`Hermitian`] and [`Triangular`] name the half of a matrix that counts, which
//!   may be stored as a [`Band`] or [`Packed`]. [`Banded`] is a general band matrix.
//! - A [`Scalar`] such as alpha is a number, or one element on the device.
//! - [`Field`], [`Real`], [`Float`] and [`Multiply`] say which element types a routine takes.
//!
//! Every routine checks its operands before it queues anything. Beyond the errors that it lists,
//! it fails if an operand is on another device, if batches differ in length, or if rocBLAS has no
//! kernels for the GPU.
//!
//! The `half` feature adds `f16` and `bf16`.

/// A section of documentation that links to a routine on a page of rocBLAS's reference.
macro_rules! reference {
    ($page:literal, $name:literal) => {
        concat!(
            "\n# Reference\n[`rocblas_X",
            $name,
            "`](https://rocm.docs.amd.com/projects/rocBLAS/en/",
            "latest/reference/",
            $page,
            ".html#rocblas-x",
            $name,
            "-batched-strided-batched)"
        )
    };
}

#[expect(missing_debug_implementations, reason = "its types are not exported")]
mod argument;
#[expect(missing_debug_implementations, reason = "its types are not exported")]
mod call;
mod defects;
mod element;
mod extensions;
mod fresh;
mod gemm;
mod handle;
mod kernels;
mod layout;
mod level1;
mod level2;
mod level3;
mod modes;
mod operand;
mod reduce;
mod rotate;
mod scalar;
mod signature;
mod structure;
#[expect(missing_debug_implementations, reason = "its types are not exported")]
mod table;
mod triangular;
mod update;

pub use element::{Field, Float, Multiply, Number, Real};
pub use handle::{Blas, version};
pub use hip;
pub use kernels::{check_kernels, installed_architectures};
pub use modes::MathMode;
pub use operand::{Matrices, MatricesMut, Operand, Vectors, VectorsMut, adjoint};
pub use rocblas_sys as sys;
pub use scalar::Scalar;
pub use structure::{Band, Banded, Hermitian, Packed, Side, Square, Symmetric, Triangular};

// For the cudarc port, and no part of the interface.
#[doc(hidden)]
pub use defects::MOST_ITEMS;
