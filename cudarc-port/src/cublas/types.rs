//! cuBLAS's C types, apart from the handle.
#![expect(non_camel_case_types, reason = "the names are CUDA's")]

pub use crate::blas_types::{
    cublasComputeType_t, cublasStatus_t, cudaDataType_t, cudaDataType_t as cudaDataType,
};

pub(super) type Result<T = ()> = std::result::Result<T, crate::blas_types::CublasError>;
/// What a [`cudaStream_t`] points to.
pub type CUstream_st = hip::sys::ihipStream_t;
/// A HIP stream.
pub type cudaStream_t = *mut CUstream_st;

crate::status::c_enums! {
    /// What is done to a matrix before it is multiplied.
    cublasOperation_t: u32 { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2 }
    /// The side that a matrix is applied from.
    cublasSideMode_t: u32 { CUBLAS_SIDE_LEFT = 0, CUBLAS_SIDE_RIGHT = 1 }
    /// The part of a square matrix that counts.
    cublasFillMode_t: u32 {
        CUBLAS_FILL_MODE_LOWER = 0,
        CUBLAS_FILL_MODE_UPPER = 1,
        CUBLAS_FILL_MODE_FULL = 2,
    }
    /// Whether a triangle's diagonal is read, or taken to be ones.
    cublasDiagType_t: u32 { CUBLAS_DIAG_NON_UNIT = 0, CUBLAS_DIAG_UNIT = 1 }
    /// Where the scalars of a raw call are.
    cublasPointerMode_t: u32 { CUBLAS_POINTER_MODE_HOST = 0, CUBLAS_POINTER_MODE_DEVICE = 1 }
    /// The precision that is allowed. A routine always gets it in full.
    cublasMath_t: u32 {
        CUBLAS_DEFAULT_MATH = 0,
        CUBLAS_TENSOR_OP_MATH = 1,
        CUBLAS_PEDANTIC_MATH = 2,
        CUBLAS_TF32_TENSOR_OP_MATH = 3,
        CUBLAS_FP32_EMULATED_BF16X9_MATH = 4,
        CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH = 8,
        CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
    }
    /// The choice of algorithm. rocBLAS makes its own.
    cublasGemmAlgo_t: i32 { CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 }
}

impl cublasGemmAlgo_t {
    /// The same as [`Self::CUBLAS_GEMM_DFALT`].
    pub const CUBLAS_GEMM_DEFAULT: Self = Self::CUBLAS_GEMM_DFALT;
}
