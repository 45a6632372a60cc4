//! What cuBLAS and cuBLASLt share.
#![expect(non_camel_case_types, reason = "the names are CUDA's")]

use hip::storage::Storage;
use hip::{Element, Span, Strided};

use crate::status::{Class, c_enums, error_type, size, status_result};

c_enums! {
    /// A call's status.
    cublasStatus_t: u32 {
        CUBLAS_STATUS_SUCCESS = 0,
        CUBLAS_STATUS_NOT_INITIALIZED = 1,
        CUBLAS_STATUS_ALLOC_FAILED = 3,
        CUBLAS_STATUS_INVALID_VALUE = 7,
        CUBLAS_STATUS_ARCH_MISMATCH = 8,
        CUBLAS_STATUS_MAPPING_ERROR = 11,
        CUBLAS_STATUS_EXECUTION_FAILED = 13,
        CUBLAS_STATUS_INTERNAL_ERROR = 14,
        CUBLAS_STATUS_NOT_SUPPORTED = 15,
        CUBLAS_STATUS_LICENSE_ERROR = 16,
    }
    /// The type of a matrix's elements.
    cudaDataType_t: u32 {
        CUDA_R_32F = 0,
        CUDA_R_64F = 1,
        CUDA_R_16F = 2,
        CUDA_R_8I = 3,
        CUDA_C_32F = 4,
        CUDA_C_64F = 5,
        CUDA_R_32I = 10,
        CUDA_R_16BF = 14,
    }
    /// The type that a product is summed in. One that allows less precision gets it in full.
    cublasComputeType_t: u32 {
        CUBLAS_COMPUTE_16F = 64,
        CUBLAS_COMPUTE_16F_PEDANTIC = 65,
        CUBLAS_COMPUTE_32F = 68,
        CUBLAS_COMPUTE_32F_PEDANTIC = 69,
        CUBLAS_COMPUTE_64F = 70,
        CUBLAS_COMPUTE_64F_PEDANTIC = 71,
        CUBLAS_COMPUTE_32I = 72,
        CUBLAS_COMPUTE_32I_PEDANTIC = 73,
        CUBLAS_COMPUTE_32F_FAST_16F = 74,
        CUBLAS_COMPUTE_32F_FAST_16BF = 75,
        CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
    }
}

error_type!(
    CublasError(cublasStatus_t),
    |error| match Class::of(error) {
        _ if error.kind() == hip::ErrorKind::MissingKernels =>
            cublasStatus_t::CUBLAS_STATUS_ARCH_MISMATCH,
        Class::Absent => cublasStatus_t::CUBLAS_STATUS_NOT_INITIALIZED,
        Class::Invalid => cublasStatus_t::CUBLAS_STATUS_INVALID_VALUE,
        Class::Memory => cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED,
        Class::Unsupported => cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED,
        Class::Other => cublasStatus_t::CUBLAS_STATUS_EXECUTION_FAILED,
    }
);
status_result!(cublasStatus_t => CublasError);

/// Column-major matrices, as BLAS describes an operand.
#[derive(Clone, Copy)]
pub(crate) struct Matrices {
    /// The shape of each, after any transpose.
    pub(crate) shape: [usize; 2],
    pub(crate) transposed: bool,
    pub(crate) lead: i64,
    pub(crate) stride: i64,
}

impl Matrices {
    /// Lays `count` of them over `memory`, or says why they do not fit. `name` is the operand's.
    pub(crate) fn over<T: Element, S: Storage>(
        self,
        name: &str,
        count: usize,
        memory: Span<T, S>,
    ) -> hip::Result<Strided<T, S, 3>> {
        let lay = || {
            let [rows, columns] = self.shape;
            let lead = size(self.lead, "the leading dimension")?.cast_signed();
            let stride = size(if count > 1 { self.stride } else { 0 }, "the stride")?.cast_signed();
            let strides = if self.transposed {
                [stride, lead, 1]
            } else {
                [stride, 1, lead]
            };
            Strided::with_strides(memory, [count, rows, columns], strides)
        };
        lay().map_err(|error| error.context(format_args!("operand {name}")))
    }
}
