//! cuBLAS's library, status and enumerations.

use std::ffi::{c_int, c_uint, c_void};

use hip_sys::hipStream_t;
use rocblas_sys::{rocblas_datatype, rocblas_operation, rocblas_status};

use super::Outcome;
use crate::cuda::{SharedLibrary, functions};

pub(super) static CUBLAS: SharedLibrary = SharedLibrary::new(
    "cuBLAS",
    &[(13, "libcublas.so.13"), (12, "libcublas.so.12")],
);

pub(super) type cublasHandle_t = *mut c_void;

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct cublasStatus_t(pub(super) c_uint);

impl cublasStatus_t {
    pub(super) const NOT_SUPPORTED: Self = Self(15);

    /// rocBLAS's code for a failure.
    #[inline]
    pub(super) fn check(self) -> Outcome {
        Err(match self.0 {
            0 => return Ok(()),
            3 => rocblas_status::rocblas_status_memory_error,
            7 => rocblas_status::rocblas_status_invalid_value,
            8 => rocblas_status::rocblas_status_arch_mismatch,
            15 => rocblas_status::rocblas_status_not_implemented,
            _ => rocblas_status::rocblas_status_internal_error,
        })
    }
}

functions! {
    CUBLAS -> cublasStatus_t, missing cublasStatus_t::NOT_SUPPORTED;
    fn cublasGetProperty(property: c_uint, value: *mut c_int);
    fn cublasCreate_v2(handle: *mut cublasHandle_t);
    fn cublasDestroy_v2(handle: cublasHandle_t);
    fn cublasSetStream_v2(handle: cublasHandle_t, stream: hipStream_t);
    fn cublasSetPointerMode_v2(handle: cublasHandle_t, mode: c_uint);
    fn cublasSetMathMode(handle: cublasHandle_t, mode: c_uint);
    fn cublasSetAtomicsMode(handle: cublasHandle_t, mode: c_uint);
    fn cublasGemmStridedBatchedEx_64(
        handle: cublasHandle_t, op_a: c_uint, op_b: c_uint, m: i64, n: i64, k: i64,
        alpha: *const c_void,
        a: *const c_void, a_type: c_uint, lda: i64, stride_a: i64,
        b: *const c_void, b_type: c_uint, ldb: i64, stride_b: i64,
        beta: *const c_void,
        c: *mut c_void, c_type: c_uint, ldc: i64, stride_c: i64,
        count: i64, compute_type: c_uint, algorithm: c_int,
    );
    fn cublasSetWorkspace_v2(handle: cublasHandle_t, address: *mut c_void, bytes: usize);
}

/// Declares a trait that gives cuBLAS's version of one routine for `Self` and the index type `I`.
///
/// The head names the trait and an alias of the function's pointer type, generic over those two.
/// Each row is a type with its functions for 32-bit and for 64-bit indices.
macro_rules! routines {
    ($family:ident: $signature:ident { $($type:ty => $narrow:ident, $wide:ident;)* }) => {
        trait $family<I>: Copy {
            fn routine() -> $crate::rocblas::Outcome<$signature<Self, I>>;
        }
        $(
            routines!(@row $family $signature $type, i32, $narrow);
            routines!(@row $family $signature $type, i64, $wide);
        )*
    };
    (@row $family:ident $signature:ident $type:ty, $index:ty, $name:ident) => {
        impl $family<$index> for $type {
            #[inline]
            fn routine() -> $crate::rocblas::Outcome<$signature<Self, $index>> {
                static SYMBOL: $crate::cuda::Symbol =
                    $crate::cuda::Symbol::new(&$crate::rocblas::cublas::CUBLAS, stringify!($name));
                // SAFETY: the table gives the C signature.
                unsafe { SYMBOL.get() }
                    .ok_or(rocblas_sys::rocblas_status::rocblas_status_not_implemented)
            }
        }
    };
}
pub(super) use routines;

/// The `cublasOperation_t` of an operation.
#[inline]
pub(super) fn operation(operation: rocblas_operation) -> Outcome<c_uint> {
    match operation {
        rocblas_operation::rocblas_operation_none => Ok(0),
        rocblas_operation::rocblas_operation_transpose => Ok(1),
        rocblas_operation::rocblas_operation_conjugate_transpose => Ok(2),
        _ => Err(rocblas_status::rocblas_status_invalid_value),
    }
}

/// The `cudaDataType` of a type.
#[inline]
pub(super) fn data_type(data_type: rocblas_datatype) -> Outcome<c_uint> {
    match data_type {
        rocblas_datatype::rocblas_datatype_f32_r => Ok(0),
        rocblas_datatype::rocblas_datatype_f64_r => Ok(1),
        rocblas_datatype::rocblas_datatype_f16_r => Ok(2),
        rocblas_datatype::rocblas_datatype_i8_r => Ok(3),
        rocblas_datatype::rocblas_datatype_f32_c => Ok(4),
        rocblas_datatype::rocblas_datatype_f64_c => Ok(5),
        rocblas_datatype::rocblas_datatype_i32_r => Ok(10),
        rocblas_datatype::rocblas_datatype_bf16_r => Ok(14),
        _ => Err(rocblas_status::rocblas_status_not_implemented),
    }
}

/// The `cublasComputeType_t` of a type, and the size of a scalar of it.
#[inline]
pub(super) fn compute_type(compute_type: rocblas_datatype) -> Outcome<(c_uint, usize)> {
    match compute_type {
        rocblas_datatype::rocblas_datatype_f16_r => Ok((64, 2)),
        rocblas_datatype::rocblas_datatype_f32_r => Ok((68, 4)),
        rocblas_datatype::rocblas_datatype_f32_c => Ok((68, 8)),
        rocblas_datatype::rocblas_datatype_f64_r => Ok((70, 8)),
        rocblas_datatype::rocblas_datatype_f64_c => Ok((70, 16)),
        rocblas_datatype::rocblas_datatype_i32_r => Ok((72, 4)),
        _ => Err(rocblas_status::rocblas_status_not_implemented),
    }
}
