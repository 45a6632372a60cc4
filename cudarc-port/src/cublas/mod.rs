//! Dense linear algebra, on the `rocblas` crate.

mod grouped;
pub mod result;
pub mod safe;

pub use safe::*;

/// cuBLAS's C types.
pub mod sys {
    #![expect(non_camel_case_types, reason = "the names are CUDA's")]

    use hip::interop::Lock;

    pub use crate::blas_types::{
        cublasComputeType_t, cublasStatus_t, cudaDataType_t, cudaDataType_t as cudaDataType,
    };

    /// A handle, for the functions of [`result`](super::result). No C library knows it.
    pub type cublasHandle_t = *mut cublasContext;

    /// What a [`cublasHandle_t`] points to.
    #[derive(Debug)]
    pub struct cublasContext(pub(super) Lock<State>);

    #[derive(Debug)]
    pub(super) struct State {
        pub(super) blas: rocblas::Blas,
        pub(super) pointer_mode: cublasPointerMode_t,
    }

    crate::status::c_enums! {
        /// What is done to a matrix before it is multiplied.
        cublasOperation_t: u32 { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2 }
        /// Where the scalars of a raw call are.
        cublasPointerMode_t: u32 { CUBLAS_POINTER_MODE_HOST = 0, CUBLAS_POINTER_MODE_DEVICE = 1 }
        /// The choice of algorithm. rocBLAS makes its own.
        cublasGemmAlgo_t: i32 { CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 }
    }

    impl cublasGemmAlgo_t {
        /// The same as [`Self::CUBLAS_GEMM_DFALT`].
        pub const CUBLAS_GEMM_DEFAULT: Self = Self::CUBLAS_GEMM_DFALT;
    }
}
