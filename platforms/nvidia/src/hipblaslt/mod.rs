//! hipBLASLt on cuBLASLt. Handles and transform descriptors are cuBLASLt's own.

mod cublaslt;
mod descriptor;
mod matmul;

use std::ffi::{c_int, c_void};

use hipblaslt_sys::{
    hipStream_t, hipblasLtHandle_t, hipblasLtMatrixLayout_t, hipblasLtMatrixTransformDesc_t,
    hipblasStatus_t as Status,
};
use rocm_core::{Export, Result};

use crate::cuda::context;
use cublaslt::*;
use descriptor::Layout;

/// The result of a step of a hipBLASLt function.
type Outcome<T = ()> = Result<T, Status>;

const INVALID: Status = Status::HIPBLAS_STATUS_INVALID_VALUE;
const UNSUPPORTED: Status = Status::HIPBLAS_STATUS_NOT_SUPPORTED;

pointers!(INVALID);

/// The functions of hipBLASLt that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    CUBLASLT.open()?;
    let own = entries!(hipblaslt_sys:
        hipblasLtCreate, hipblasLtDestroy, hipblasLtGetVersion, hipblasLtMatrixTransform,
    );
    Ok([own, descriptor::exports(), matmul::exports()].concat())
}

unsafe fn hipblasLtCreate(out: *mut hipblasLtHandle_t) -> Outcome {
    context::current_device().or(Err(Status::HIPBLAS_STATUS_NOT_INITIALIZED))?;
    // SAFETY: the contract is the same.
    unsafe { cublasLtCreate(out) }.check()
}

unsafe fn hipblasLtDestroy(handle: hipblasLtHandle_t) -> Outcome {
    // SAFETY: the contract is the same.
    unsafe { cublasLtDestroy(handle) }.check()
}

unsafe fn hipblasLtGetVersion(_: hipblasLtHandle_t, out: *mut c_int) -> Outcome {
    // SAFETY: the caller passes a place for the number, which is that of ROCm 7.0's 1.0.0.
    unsafe { put(out, 100_000) }
}

unsafe fn hipblasLtMatrixTransform(
    handle: hipblasLtHandle_t,
    how: hipblasLtMatrixTransformDesc_t,
    alpha: *const c_void,
    a: *const c_void,
    of_a: hipblasLtMatrixLayout_t,
    beta: *const c_void,
    b: *const c_void,
    of_b: hipblasLtMatrixLayout_t,
    c: *mut c_void,
    of_c: hipblasLtMatrixLayout_t,
    stream: hipStream_t,
) -> Outcome {
    // SAFETY: each layout is null or live, and the rest of the contract is the same.
    unsafe {
        let [of_a, of_b, of_c] =
            [of_a, of_b, of_c].map(|it| Layout::get(it).map_or(std::ptr::null_mut(), |it| it.own));
        cublasLtMatrixTransform(
            handle,
            how.cast(),
            alpha,
            a,
            of_a,
            beta,
            b,
            of_b,
            c,
            of_c,
            stream,
        )
        .check()
    }
}
