//! Products of raw pointers, for any mix of types.
#![expect(clippy::too_many_arguments, reason = "the signatures are cuBLAS's")]

use std::ffi::{c_int, c_longlong, c_void};

use hip::interop::refuse_during_capture;
use hip::{Buffer, ErrorKind, call};
use rocblas::MOST_ITEMS;
use rocblas::sys::{
    self as raw, rocblas_datatype as Type, rocblas_gemm_algo, rocblas_operation,
    rocblas_pointer_mode,
};

use super::handle::{cublasHandle_t, state};
use super::operand::check_lead;
use super::types::{cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType};
use crate::blas_types::CublasError;
use crate::status::{WithStatus, size};

fn bytes(of: cudaDataType) -> usize {
    use cudaDataType::*;
    match of {
        CUDA_R_8I => 1,
        CUDA_R_16F | CUDA_R_16BF => 2,
        CUDA_R_32I | CUDA_R_32F => 4,
        CUDA_R_64F | CUDA_C_32F => 8,
        CUDA_C_64F => 16,
    }
}

fn operation(operation: cublasOperation_t) -> rocblas_operation {
    match operation {
        cublasOperation_t::CUBLAS_OP_N => rocblas_operation::rocblas_operation_none,
        cublasOperation_t::CUBLAS_OP_T => rocblas_operation::rocblas_operation_transpose,
        cublasOperation_t::CUBLAS_OP_C => rocblas_operation::rocblas_operation_conjugate_transpose,
    }
}

fn element(of: cudaDataType) -> Type {
    match of {
        cudaDataType::CUDA_R_8I => Type::rocblas_datatype_i8_r,
        cudaDataType::CUDA_R_32I => Type::rocblas_datatype_i32_r,
        cudaDataType::CUDA_R_16F => Type::rocblas_datatype_f16_r,
        cudaDataType::CUDA_R_16BF => Type::rocblas_datatype_bf16_r,
        cudaDataType::CUDA_R_32F => Type::rocblas_datatype_f32_r,
        cudaDataType::CUDA_R_64F => Type::rocblas_datatype_f64_r,
        cudaDataType::CUDA_C_32F => Type::rocblas_datatype_f32_c,
        cudaDataType::CUDA_C_64F => Type::rocblas_datatype_f64_c,
    }
}

/// The type of the sums and the scalars, for a result of type `c`.
fn scalar(compute: cublasComputeType_t, c: cudaDataType) -> cudaDataType {
    use cublasComputeType_t::*;
    match compute {
        _ if matches!(c, cudaDataType::CUDA_C_32F | cudaDataType::CUDA_C_64F) => c,
        CUBLAS_COMPUTE_16F | CUBLAS_COMPUTE_16F_PEDANTIC => cudaDataType::CUDA_R_16F,
        CUBLAS_COMPUTE_64F | CUBLAS_COMPUTE_64F_PEDANTIC => cudaDataType::CUDA_R_64F,
        CUBLAS_COMPUTE_32I | CUBLAS_COMPUTE_32I_PEDANTIC => cudaDataType::CUDA_R_32I,
        _ => cudaDataType::CUDA_R_32F,
    }
}

/// `c = alpha a b + beta c` for each of `batch_count` sets of matrices.
///
/// # Safety
/// The handle is null or alive. Each pointer is valid for the sizes and types given, until the
/// work is done.
#[rustfmt::skip]
pub unsafe fn gemm_strided_batched_ex(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t,
    m: c_int, n: c_int, k: c_int, alpha: *const c_void,
    a: *const c_void, a_type: cudaDataType, lda: c_int, stride_a: c_longlong,
    b: *const c_void, b_type: cudaDataType, ldb: c_int, stride_b: c_longlong, beta: *const c_void,
    c: *mut c_void, c_type: cudaDataType, ldc: c_int, stride_c: c_longlong,
    batch_count: c_int, compute_type: cublasComputeType_t, _algo: cublasGemmAlgo_t,
) -> Result<(), CublasError> {
    // SAFETY: the caller's promise.
    let state = unsafe { state(handle) }?;
    let (sums, output) = (element(scalar(compute_type, c_type)), element(c_type));
    let on_device = state.scalars_are_on_device();
    if on_device {
        refuse_during_capture("a product with scalars on the device").status()?;
    }
    let sized = |value: c_int| size(value, "a size").status();
    let (shape, count) = ([sized(m)?, sized(n)?], sized(batch_count)?);
    check_lead("a", [shape[0], sized(k)?], transa, lda).status()?;
    check_lead("b", [sized(k)?, shape[1]], transb, ldb).status()?;
    check_lead("c", shape, cublasOperation_t::CUBLAS_OP_N, ldc).status()?;
    let (leads, lead_c) = ([sized(lda)?, sized(ldb)?], sized(ldc)?);
    let (blas, operations) = (&state.blas, [operation(transa), operation(transb)]);
    // The left factor is `a` or a copy of it, with its own operation, leading dimension and stride.
    let in_parts = |a: *const c_void, op_a, lda: usize, stride_a: i64, copy: Option<&Buffer<u8>>| {
        let parts = || blas.backend().parts((count, shape), lead_c * bytes(c_type), None);
        let items = (0..count.max(1)).step_by(MOST_ITEMS);
        items.flat_map(|item| parts().map(move |part| (item, part))).try_for_each(|(item, part)| {
            let [in_a, in_b] = part.input_offsets([op_a, operations[1]], [lda, leads[1]]);
            let offset = |of, stride: i64, within: usize| {
                let elements = (stride as usize).wrapping_mul(item).wrapping_add(within);
                elements.wrapping_mul(bytes(of))
            };
            let a = a.wrapping_byte_add(offset(a_type, stride_a, in_a));
            let b = b.wrapping_byte_add(offset(b_type, stride_b, in_b));
            let c = c.wrapping_byte_add(offset(c_type, stride_c, part.offset(lead_c)));
            let [rows, columns] = part.shape.map(|len| len as c_int);
            let items = MOST_ITEMS.min(count - item) as c_int;
            // SAFETY: the caller's promise, for these of the items, rows and columns. The handle
            // goes back to the host's pointer mode.
            let multiply = |handle| unsafe {
                let set_mode = |mode| match on_device {
                    true => call!(raw::rocblas_set_pointer_mode(handle, mode)),
                    false => Ok(()),
                };
                set_mode(rocblas_pointer_mode::rocblas_pointer_mode_device)?;
                let queued = call!(raw::rocblas_gemm_strided_batched_ex(
                    handle, op_a, operations[1], rows, columns, k, alpha,
                    a, element(a_type), lda as c_int, stride_a, b, element(b_type), ldb, stride_b,
                    beta, c, output, ldc, stride_c, c, output, ldc, stride_c,
                    items, sums, rocblas_gemm_algo::rocblas_gemm_algo_standard, 0, 0,
                ));
                queued.and(set_mode(rocblas_pointer_mode::rocblas_pointer_mode_host))
            };
            let queue = |workspace| blas.with_raw(workspace, |work, handle| {
                copy.map(|copy| work.read(copy)).transpose()?;
                multiply(handle)
            });
            match queue(0) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    blas.workspace_bytes(multiply).and_then(queue)
                }
                queued => queued,
            }
        })
    };
    // A product with no terms, or with an `a` that rocBLAS will refuse or ignore, needs no copy.
    let has_terms = m.min(n).min(k).min(batch_count) > 0 && !a.is_null();
    if !(has_terms && blas.backend().over_reads(bytes(a_type), operations)) {
        return in_parts(a, operations[0], leads[0], stride_a, None).status();
    }
    let (inner, transposed) = (sized(k)?, rocblas_operation::rocblas_operation_transpose);
    let with_copy = |copy: &Buffer<u8>| {
        in_parts(copy.as_raw().cast(), transposed, inner, i64::from(m) * i64::from(k), Some(copy))
    };
    let (from, layout) = ((a.cast(), stride_a as isize), (leads[0], bytes(a_type)));
    // SAFETY: the caller's promise. Only 1- and 2-byte matrices that are not transposed are over-read.
    unsafe { blas.with_transposed_raw(from, [count, shape[0], inner], layout, with_copy) }.status()
}

/// `c = alpha a b + beta c`.
///
/// # Safety
/// As for [`gemm_strided_batched_ex`].
#[rustfmt::skip]
pub unsafe fn gemm_ex(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t,
    m: c_int, n: c_int, k: c_int, alpha: *const c_void,
    a: *const c_void, a_type: cudaDataType, lda: c_int,
    b: *const c_void, b_type: cudaDataType, ldb: c_int, beta: *const c_void,
    c: *mut c_void, c_type: cudaDataType, ldc: c_int,
    compute_type: cublasComputeType_t, algo: cublasGemmAlgo_t,
) -> Result<(), CublasError> {
    // SAFETY: the caller's promise.
    unsafe {
        gemm_strided_batched_ex(
            handle, transa, transb, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta,
            c, c_type, ldc, 0, 1, compute_type, algo,
        )
    }
}

/// An element type with a product of its own, whose factors have the same type.
pub(super) trait Typed {
    const DATA: cudaDataType;
    const COMPUTE: cublasComputeType_t;
}

macro_rules! typed {
    ($($type:ty: $data:ident, $compute:ident;)*) => {$(
        impl Typed for $type {
            const DATA: cudaDataType = cudaDataType::$data;
            const COMPUTE: cublasComputeType_t = cublasComputeType_t::$compute;
        }
    )*};
}

typed! {
    half::f16: CUDA_R_16F, CUBLAS_COMPUTE_16F;
    f32: CUDA_R_32F, CUBLAS_COMPUTE_32F;
    f64: CUDA_R_64F, CUBLAS_COMPUTE_64F;
}

/// # Safety
/// As for [`gemm_strided_batched_ex`].
#[rustfmt::skip]
pub(super) unsafe fn gemm_strided_batched<T: Typed>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t,
    m: c_int, n: c_int, k: c_int, alpha: *const T,
    a: *const T, lda: c_int, stride_a: c_longlong, b: *const T, ldb: c_int, stride_b: c_longlong,
    beta: *const T, c: *mut T, ldc: c_int, stride_c: c_longlong, batch_size: c_int,
) -> Result<(), CublasError> {
    // SAFETY: the caller's promise. `T::DATA` names `T`, as does `T::COMPUTE` for the factors.
    unsafe {
        gemm_strided_batched_ex(
            handle, transa, transb, m, n, k, alpha.cast(), a.cast(), T::DATA, lda, stride_a,
            b.cast(), T::DATA, ldb, stride_b, beta.cast(), c.cast(), T::DATA, ldc, stride_c,
            batch_size, T::COMPUTE, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )
    }
}

/// # Safety
/// As for [`gemm_strided_batched_ex`].
#[rustfmt::skip]
pub(super) unsafe fn gemm<T: Typed>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t,
    m: c_int, n: c_int, k: c_int, alpha: *const T, a: *const T, lda: c_int, b: *const T, ldb: c_int,
    beta: *const T, c: *mut T, ldc: c_int,
) -> Result<(), CublasError> {
    // SAFETY: the caller's promise.
    unsafe {
        gemm_strided_batched(
            handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
        )
    }
}
