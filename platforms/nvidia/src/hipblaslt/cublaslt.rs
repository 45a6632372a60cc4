//! cuBLASLt's library, status and structures.

use std::ffi::{c_int, c_uint, c_void};

use hipblaslt_sys::{hipStream_t, hipblasStatus_t as Status};

use super::{INVALID, Outcome, UNSUPPORTED};
use crate::cuda::{SharedLibrary, functions};

pub(super) static CUBLASLT: SharedLibrary = SharedLibrary::new(
    "cuBLASLt",
    &[(13, "libcublasLt.so.13"), (12, "libcublasLt.so.12")],
);

/// A handle or descriptor.
pub(super) type Object = *mut c_void;
pub(super) type Algorithm = [u64; 8];

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Found {
    pub algorithm: Algorithm,
    pub workspace: usize,
    pub state: cublasLtStatus,
    pub waves: f32,
    reserved: [c_int; 4],
}

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy, Default)]
pub(crate) struct cublasLtStatus(c_uint);

impl cublasLtStatus {
    #[inline]
    pub(super) fn check(self) -> Outcome {
        match self.0 {
            0 => Ok(()),
            1 => Err(Status::HIPBLAS_STATUS_NOT_INITIALIZED),
            3 => Err(Status::HIPBLAS_STATUS_ALLOC_FAILED),
            7 => Err(INVALID),
            8 | 15 => Err(UNSUPPORTED),
            13 => Err(Status::HIPBLAS_STATUS_EXECUTION_FAILED),
            _ => Err(Status::HIPBLAS_STATUS_INTERNAL_ERROR),
        }
    }
}

functions! {
    CUBLASLT -> cublasLtStatus, missing cublasLtStatus(15);
    fn cublasLtCreate(out: *mut Object);
    fn cublasLtDestroy(handle: Object);
    fn cublasLtMatrixLayoutCreate(out: *mut Object, element: c_uint, rows: u64, columns: u64, lead: i64);
    fn cublasLtMatrixLayoutSetAttribute(it: Object, attribute: c_uint, value: *const c_void, len: usize);
    fn cublasLtMatrixLayoutDestroy(it: Object);
    fn cublasLtMatmulDescCreate(out: *mut Object, compute: c_uint, scalar: c_uint);
    fn cublasLtMatmulDescSetAttribute(it: Object, attribute: c_uint, value: *const c_void, len: usize);
    fn cublasLtMatmulDescDestroy(it: Object);
    fn cublasLtMatmulPreferenceCreate(out: *mut Object);
    fn cublasLtMatmulPreferenceSetAttribute(it: Object, attribute: c_uint, value: *const c_void, len: usize);
    fn cublasLtMatmulPreferenceDestroy(it: Object);
    fn cublasLtMatrixTransformDescCreate(out: *mut Object, scalar: c_uint);
    fn cublasLtMatrixTransformDescSetAttribute(it: Object, attribute: c_uint, value: *const c_void, len: usize);
    fn cublasLtMatrixTransformDescDestroy(it: Object);
    fn cublasLtMatmulAlgoGetHeuristic(
        handle: Object, operation: Object, a: Object, b: Object, c: Object, d: Object,
        preference: Object, wanted: c_int, results: *mut Found, found: *mut c_int,
    );
    fn cublasLtMatmul(
        handle: Object, operation: Object, alpha: *const c_void, a: *const c_void, of_a: Object,
        b: *const c_void, of_b: Object, beta: *const c_void, c: *const c_void, of_c: Object,
        d: *mut c_void, of_d: Object, algorithm: *const Algorithm, workspace: *mut c_void,
        workspace_bytes: usize, stream: hipStream_t,
    );
    fn cublasLtMatrixTransform(
        handle: Object, how: Object, alpha: *const c_void, a: *const c_void, of_a: Object,
        beta: *const c_void, b: *const c_void, of_b: Object, c: *mut c_void, of_c: Object,
        stream: hipStream_t,
    );
}

/// One of the `SetAttribute` functions.
pub(super) type Setter = unsafe fn(Object, c_uint, *const c_void, usize) -> cublasLtStatus;

/// # Safety
/// `it` is a live object of the kind that `setter` takes.
pub(super) unsafe fn set<T>(setter: Setter, it: Object, attribute: c_uint, value: T) -> Outcome {
    // SAFETY: the caller's promise, and `value` has that size.
    unsafe { setter(it, attribute, (&raw const value).cast(), size_of::<T>()) }.check()
}
