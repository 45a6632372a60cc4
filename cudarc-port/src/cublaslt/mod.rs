//! Products with a bias and an activation, on the `hipblaslt` crate.

pub mod safe;
pub mod sys;

pub use safe::*;

/// cuBLASLt's error type.
pub mod result {
    pub use crate::blas_types::CublasError;
}
