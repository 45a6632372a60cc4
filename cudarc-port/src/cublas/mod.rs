//! Dense linear algebra, on the `rocblas` crate.

mod export;
mod gemm;
mod grouped;
mod handle;
mod operand;
pub mod result;
mod routines;
pub mod safe;
pub mod sys;
mod types;

pub use safe::*;
