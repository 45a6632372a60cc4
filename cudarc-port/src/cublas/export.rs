//! The signatures of the generic routines, from which `result` and `sys` name one for each type.

use super::types::{Result, cublasStatus_t};

/// What a raw function returns: a `Result` in `result`, and a status in `sys`.
pub(super) trait Outcome {
    fn of(result: Result) -> Self;
}

impl Outcome for Result {
    fn of(result: Result) -> Self {
        result
    }
}

impl Outcome for cublasStatus_t {
    fn of(result: Result) -> Self {
        result.map_or_else(|error| error.0, |()| Self::CUBLAS_STATUS_SUCCESS)
    }
}

/// Declares the functions of a table, whose rows are `routine: name<type>, name<type>;`.
macro_rules! export {
    ($outcome:ty { $($routine:ident: $($name:ident<$T:ty>),*;)* }) => {
        $($($crate::cublas::export::signature!($routine, $T, $name -> $outcome);)*)*
    };
    ($name:ident -> $outcome:ty = $module:ident::$routine:ident, $doc:literal,
     $($argument:ident: $type:ty),*) => {
        #[doc = $doc]
        ///
        /// # Safety
        /// The handle is null or alive. Each pointer is valid for the sizes and types given, until
        /// the work is done. Factors and results are where the pointer mode says.
        #[allow(clippy::too_many_arguments, reason = "the signatures are cuBLAS's")]
        pub unsafe fn $name(handle: cublasHandle_t, $($argument: $type),*) -> $outcome {
            // SAFETY: the caller's promise.
            let result = unsafe { $crate::cublas::$module::$routine(handle, $($argument),*) };
            $crate::cublas::export::Outcome::of(result)
        }
    };
}

/// Gives [`export`] the arguments of a routine that follow its handle.
macro_rules! signature {
    (asum, $T:ty, $($head:tt)*) => { export!($($head)* = routines::asum,
        "The sum of the magnitudes of `x`.",
        n: c_int, x: *const $T, incx: c_int, result: *mut $T);
    };
    (nrm2, $T:ty, $($head:tt)*) => { export!($($head)* = routines::nrm2,
        "The Euclidean length of `x`.",
        n: c_int, x: *const $T, incx: c_int, result: *mut $T);
    };
    (dot, $T:ty, $($head:tt)*) => { export!($($head)* = routines::dot,
        "The dot product of `x` and `y`.",
        n: c_int, x: *const $T, incx: c_int, y: *const $T, incy: c_int, result: *mut $T);
    };
    (scal, $T:ty, $($head:tt)*) => { export!($($head)* = routines::scal,
        "`x = alpha x`.",
        n: c_int, alpha: *const $T, x: *mut $T, incx: c_int);
    };
    (axpy, $T:ty, $($head:tt)*) => { export!($($head)* = routines::axpy,
        "`y = alpha x + y`.",
        n: c_int, alpha: *const $T, x: *const $T, incx: c_int, y: *mut $T, incy: c_int);
    };
    (copy, $T:ty, $($head:tt)*) => { export!($($head)* = routines::copy,
        "`y = x`.",
        n: c_int, x: *const $T, incx: c_int, y: *mut $T, incy: c_int);
    };
    (gemv, $T:ty, $($head:tt)*) => { export!($($head)* = routines::gemv,
        "`y = alpha op(a) x + beta y`.",
        trans: cublasOperation_t, m: c_int, n: c_int, alpha: *const $T, a: *const $T, lda: c_int,
        x: *const $T, incx: c_int, beta: *const $T, y: *mut $T, incy: c_int);
    };
    (syrk, $T:ty, $($head:tt)*) => { export!($($head)* = routines::syrk,
        "`c = alpha op(a) op(a)ᵀ + beta c`, in one triangle of `c`.",
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: c_int, k: c_int, alpha: *const $T,
        a: *const $T, lda: c_int, beta: *const $T, c: *mut $T, ldc: c_int);
    };
    (trsm, $T:ty, $($head:tt)*) => { export!($($head)* = routines::trsm,
        "`b = alpha op(a)⁻¹ b`, or `b = alpha b op(a)⁻¹` from the right, for a triangular `a`.",
        side: cublasSideMode_t, uplo: cublasFillMode_t, trans: cublasOperation_t,
        diag: cublasDiagType_t, m: c_int, n: c_int, alpha: *const $T, a: *const $T, lda: c_int,
        b: *mut $T, ldb: c_int);
    };
    (geam, $T:ty, $($head:tt)*) => { export!($($head)* = routines::geam,
        "`c = alpha op(a) + beta op(b)`. An input may be `c` itself, with the same layout.",
        transa: cublasOperation_t, transb: cublasOperation_t, m: c_int, n: c_int, alpha: *const $T,
        a: *const $T, lda: c_int, beta: *const $T, b: *const $T, ldb: c_int,
        c: *mut $T, ldc: c_int);
    };
    (dgmm, $T:ty, $($head:tt)*) => { export!($($head)* = routines::dgmm,
        "`c = diag(x) a`, or `c = a diag(x)` from the right. `a` may be `c`, with the same layout.",
        mode: cublasSideMode_t, m: c_int, n: c_int, a: *const $T, lda: c_int,
        x: *const $T, incx: c_int, c: *mut $T, ldc: c_int);
    };
    (gemm, $T:ty, $($head:tt)*) => { export!($($head)* = gemm::gemm,
        "`c = alpha op(a) op(b) + beta c`.",
        transa: cublasOperation_t, transb: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const $T, a: *const $T, lda: c_int, b: *const $T, ldb: c_int,
        beta: *const $T, c: *mut $T, ldc: c_int);
    };
    (gemm_strided_batched, $T:ty, $($head:tt)*) => { export!($($head)* = gemm::gemm_strided_batched,
        "`c = alpha op(a) op(b) + beta c` for each of `batch_size` sets of matrices.",
        transa: cublasOperation_t, transb: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const $T, a: *const $T, lda: c_int, stride_a: c_longlong,
        b: *const $T, ldb: c_int, stride_b: c_longlong,
        beta: *const $T, c: *mut $T, ldc: c_int, stride_c: c_longlong, batch_size: c_int);
    };
    (gemm_ex, $T:ty, $($head:tt)*) => { export!($($head)* = gemm::gemm_ex,
        "`c = alpha op(a) op(b) + beta c`, for the types that it is given.",
        transa: cublasOperation_t, transb: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const $T, a: *const $T, a_type: cudaDataType, lda: c_int,
        b: *const $T, b_type: cudaDataType, ldb: c_int,
        beta: *const $T, c: *mut $T, c_type: cudaDataType, ldc: c_int,
        compute_type: cublasComputeType_t, algo: cublasGemmAlgo_t);
    };
    (gemm_strided_batched_ex, $T:ty, $($head:tt)*) => {
        export!($($head)* = gemm::gemm_strided_batched_ex,
        "`c = alpha op(a) op(b) + beta c` for each of `batch_count` sets, of the types given.",
        transa: cublasOperation_t, transb: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const $T, a: *const $T, a_type: cudaDataType, lda: c_int, stride_a: c_longlong,
        b: *const $T, b_type: cudaDataType, ldb: c_int, stride_b: c_longlong,
        beta: *const $T, c: *mut $T, c_type: cudaDataType, ldc: c_int, stride_c: c_longlong,
        batch_count: c_int, compute_type: cublasComputeType_t, algo: cublasGemmAlgo_t);
    };
}

pub(super) use {export, signature};
