//! Safe sparse linear algebra on AMD's rocSPARSE.
//!
//! A [`SparseMatrix`] is a [`Structure`], which is validated once and never changes, and values,
//! which you can write. [`Sparse`] analyses a structure and gives a plan, which runs often.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! use rocsparse::{CsrMatrix, Operation, Sparse};
//!
//! let stream = hip::Device::best()?.new_stream()?;
//! let entries = [(1, 2, 3.0), (0, 0, 1.0), (0, 1, 2.0)];
//! let a = CsrMatrix::<f64>::from_triplets(&stream, [2, 3], entries)?;
//! let (x, mut y) = (stream.upload(&[1.0, 10.0, 100.0])?, stream.zeros(2)?);
//!
//! let plan = Sparse::new(&stream)?.plan_spmv(Operation::Plain, &a)?;
//! plan.run(1.0, &a, &x, 0.0, &mut y)?;
//! assert_eq!(stream.download(&y)?, [21.0, 300.0]);
//! # Ok(()) }
//! ```
//!
//! The `sprs` feature adds conversions from and to the types of that crate.

mod combine;
mod convert;
mod defects;
mod dense;
mod descriptor;
mod element;
pub mod format;
mod handle;
mod kernel;
mod matrix;
mod operation;
mod plan;
mod source;
mod structure;
mod vector;
#[cfg(feature = "sprs")]
mod with_sprs;

pub use element::{Index, Number, Real, Value};
pub use handle::Sparse;
pub use hip;
pub use matrix::{BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, EllMatrix, SparseMatrix};
pub use operation::{Diagonal, Operation, Triangle};
pub use plan::{FactorPlan, SddmmPlan, SpmmPlan, SpmvPlan, SpsmPlan, SpsvPlan, TridiagonalPlan};
pub use rocsparse_sys as sys;
pub use source::Source;
#[cfg(feature = "sprs")]
pub use sprs;
pub use structure::Structure;
pub use vector::SparseVector;
