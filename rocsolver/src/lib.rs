//! Safe dense solvers on AMD's rocSOLVER.
//!
//! A [`Solver`] makes [`Lu`], [`Cholesky`] and [`Qr`] factorisations, solves least-squares
//! problems, and finds eigenvalues and singular values. Each routine takes one matrix or a batch,
//! of any layout and any [`Number`] type, and leaves its inputs as they were.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! use hip::{Device, ErrorKind, Matrix};
//!
//! let stream = Device::best()?.new_stream()?;
//! let solver = rocsolver::Solver::new(&stream)?;
//! let a = Matrix::from_slice(&stream, [2, 2], &[1.0f64, 3.0, 2.0, 2.0])?;
//! let (b, mut x) = (stream.upload(&[7.0, 6.0])?, stream.zeros(2)?);
//!
//! let lu = solver.lu(&a)?;
//! lu.solve(&b, &mut x)?;
//! assert_eq!(stream.download(&x)?, [1.0, 2.0]);
//! assert_eq!(lu.determinant()?.value(), -4.0);
//!
//! let error = solver.cholesky(&a).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::NotPositiveDefinite { batch: 0, order: 2 });
//! # Ok(()) }
//! ```
//!
//! # Errors
//!
//! Besides its own errors, a routine gives these, and has then written to none of its outputs.
//!
//! | kind | when |
//! | --- | --- |
//! | `ShapeMismatch` | the shapes or the numbers of matrices do not fit |
//! | `InvalidArgument` | a matrix that is to be factorised holds NaN or infinity |
//! | `Overflow` | an operand has 2³¹ elements or more, or a factor is beyond the range of its type |
//! | `Capture` | during graph capture, for a routine that waits, and for [`Qr`]'s |
//! | `WrongDevice`, `OutOfMemory` | as elsewhere |

/// A section of documentation that links to a routine in rocSOLVER's reference.
macro_rules! reference {
    ($name:literal) => {
        concat!(
            "\n# Reference\n[`",
            $name,
            "`](https://rocm.docs.amd.com/projects/rocSOLVER/en/latest/",
            "reference/lapack.html#rocsolver-type-",
            $name,
            ")"
        )
    };
}

mod cholesky;
mod defects;
mod dense;
mod determinant;
mod eigen;
mod element;
mod handle;
mod least_squares;
mod lu;
mod operand;
mod pivots;
mod qr;
mod range;
mod shape;
mod svd;

pub use cholesky::Cholesky;
pub use determinant::Determinant;
pub use element::Number;
pub use handle::{Solver, version};
pub use hip;
pub use lu::Lu;
pub use operand::{Input, Output};
pub use qr::Qr;
pub use rocblas;
pub use rocsolver_sys as sys;
