//! Routines on raw pointers. Take those from `device_ptr`, and keep its guards over the call.

use std::ffi::{c_int, c_longlong};

use half::f16;

use super::export::export;
pub use super::gemm::{gemm_ex, gemm_strided_batched_ex};
use super::handle::cublasHandle_t;
pub use super::handle::{create_handle, destroy_handle, set_stream};
use super::types::cublasOperation_t;
pub use crate::blas_types::CublasError;

export!(Result<(), CublasError> {
    asum: sasum<f32>, dasum<f64>;
    gemv: sgemv<f32>, dgemv<f64>;
    gemm: hgemm<f16>, sgemm<f32>, dgemm<f64>;
    gemm_strided_batched:
        hgemm_strided_batched<f16>, sgemm_strided_batched<f32>, dgemm_strided_batched<f64>;
});
