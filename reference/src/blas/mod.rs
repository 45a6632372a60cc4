//! Dense linear algebra.

mod gemm;

pub use gemm::{gemm, gemm_in};
