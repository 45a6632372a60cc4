//! cuBLAS's C types, and its most used functions.
//!
//! Take their pointers from `device_ptr`, and keep its guards over the call. The error that a
//! status's `result` method gives has its cause.
#![expect(non_snake_case, reason = "the names are CUDA's")]

use std::ffi::{c_int, c_longlong, c_void};

use half::f16;

use super::export::{Outcome, export};
use super::handle::{create_handle, destroy_handle, set_stream, state, write_result};
pub use super::handle::{cublasContext, cublasHandle_t};
pub use super::types::*;
use crate::status::WithStatus;

export!(cublasStatus_t {
    asum: cublasSasum_v2<f32>, cublasDasum_v2<f64>;
    nrm2: cublasSnrm2_v2<f32>, cublasDnrm2_v2<f64>;
    dot: cublasSdot_v2<f32>, cublasDdot_v2<f64>;
    scal: cublasSscal_v2<f32>, cublasDscal_v2<f64>;
    axpy: cublasSaxpy_v2<f32>, cublasDaxpy_v2<f64>;
    copy: cublasScopy_v2<f32>, cublasDcopy_v2<f64>;
    gemv: cublasSgemv_v2<f32>, cublasDgemv_v2<f64>;
    syrk: cublasSsyrk_v2<f32>, cublasDsyrk_v2<f64>;
    trsm: cublasStrsm_v2<f32>, cublasDtrsm_v2<f64>;
    geam: cublasSgeam<f32>, cublasDgeam<f64>;
    dgmm: cublasSdgmm<f32>, cublasDdgmm<f64>;
    gemm: cublasHgemm<f16>, cublasSgemm_v2<f32>, cublasDgemm_v2<f64>;
    gemm_strided_batched: cublasHgemmStridedBatched<f16>,
        cublasSgemmStridedBatched<f32>, cublasDgemmStridedBatched<f64>;
    gemm_ex: cublasGemmEx<c_void>;
    gemm_strided_batched_ex: cublasGemmStridedBatchedEx<c_void>;
});

/// Declares the functions on the handle itself.
macro_rules! settings {
    ($($(#[$meta:meta])* $name:ident($($argument:ident: $type:ty),*) = $body:expr;)*) => {$(
        $(#[$meta])*
        ///
        /// # Safety
        /// The handle is null or alive, and the address of a result is null or writable. What
        /// [`result`](super::result) asks for the same job holds too.
        pub unsafe fn $name($($argument: $type),*) -> cublasStatus_t {
            // SAFETY: the caller's promise.
            Outcome::of(unsafe { $body })
        }
    )*};
}

settings! {
    /// Does what [`create_handle`] does.
    cublasCreate_v2(handle: *mut cublasHandle_t) = write_result(handle, create_handle);
    /// Does what [`destroy_handle`] does.
    cublasDestroy_v2(handle: cublasHandle_t) = destroy_handle(handle);
    /// Does what [`set_stream`] does.
    cublasSetStream_v2(handle: cublasHandle_t, stream: cudaStream_t) = set_stream(handle, stream);
    /// Gives the stream that the handle's routines run on.
    cublasGetStream_v2(handle: cublasHandle_t, stream: *mut cudaStream_t) =
        write_result(stream, || state(handle)?.raw_stream().status());
    /// Says where factors and results are.
    cublasSetPointerMode_v2(handle: cublasHandle_t, mode: cublasPointerMode_t) =
        state(handle).map(|mut state| state.pointer_mode = mode);
    /// Gives where factors and results are.
    cublasGetPointerMode_v2(handle: cublasHandle_t, mode: *mut cublasPointerMode_t) =
        write_result(mode, || Ok(state(handle)?.pointer_mode));
    /// Keeps a mode, which changes no result.
    cublasSetMathMode(handle: cublasHandle_t, mode: cublasMath_t) =
        state(handle).map(|mut state| state.math_mode = mode);
    /// Gives the mode that was set last.
    cublasGetMathMode(handle: cublasHandle_t, mode: *mut cublasMath_t) =
        write_result(mode, || Ok(state(handle)?.math_mode));
}
