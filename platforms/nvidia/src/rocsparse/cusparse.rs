//! cuSPARSE's library, status and enumerations.

use std::ffi::{c_int, c_uint, c_void};

use hip_sys::hipStream_t;
use rocsparse_sys::{rocsparse_datatype, rocsparse_operation};

use super::{INVALID_VALUE, NOT_IMPLEMENTED, Outcome, Status};
use crate::cuda::{SharedLibrary, functions};

pub(super) static CUSPARSE: SharedLibrary =
    SharedLibrary::new("cuSPARSE", &[(12, "libcusparse.so.12")]);

/// A handle, a descriptor or an array.
pub(super) type Raw = *mut c_void;
/// A descriptor that is only read, or a factor.
pub(super) type Ref = *const c_void;

pub(super) const COLUMN_MAJOR: c_int = 1;
pub(super) const ROW_MAJOR: c_int = 2;

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct cusparseStatus_t(c_uint);

impl cusparseStatus_t {
    /// rocSPARSE's code for a failure.
    #[inline]
    pub(super) fn check(self) -> Outcome {
        match self.0 {
            0 => Ok(()),
            2 | 11 => Err(Status::rocsparse_status_memory_error),
            3 => Err(INVALID_VALUE),
            4 | 8 | 10 => Err(NOT_IMPLEMENTED),
            _ => Err(Status::rocsparse_status_internal_error),
        }
    }
}

pub(super) fn operation(operation: rocsparse_operation) -> Outcome<c_int> {
    match operation {
        rocsparse_operation::rocsparse_operation_none => Ok(0),
        rocsparse_operation::rocsparse_operation_transpose => Ok(1),
        rocsparse_operation::rocsparse_operation_conjugate_transpose => Ok(2),
        _ => Err(INVALID_VALUE),
    }
}

pub(super) fn datatype(datatype: rocsparse_datatype) -> Outcome<c_int> {
    match datatype {
        rocsparse_datatype::rocsparse_datatype_f32_r => Ok(0),
        rocsparse_datatype::rocsparse_datatype_f64_r => Ok(1),
        rocsparse_datatype::rocsparse_datatype_f16_r => Ok(2),
        rocsparse_datatype::rocsparse_datatype_f32_c => Ok(4),
        rocsparse_datatype::rocsparse_datatype_f64_c => Ok(5),
        _ => Err(NOT_IMPLEMENTED),
    }
}

// Index types, index bases, and the attributes of a triangle have rocSPARSE's values.
functions! {
    CUSPARSE -> cusparseStatus_t, missing cusparseStatus_t(10);
    fn cusparseCreate(out: *mut Raw);
    fn cusparseDestroy(handle: Raw);
    fn cusparseSetStream(handle: Raw, stream: hipStream_t);

    fn cusparseCreateDnVec(out: *mut Raw, len: i64, values: Raw, datatype: c_int);
    fn cusparseDnVecSetValues(vector: Raw, values: Raw);
    fn cusparseDestroyDnVec(vector: Ref);
    fn cusparseCreateDnMat(out: *mut Raw, m: i64, n: i64, leading: i64, values: Raw, datatype: c_int, order: c_int);
    fn cusparseDnMatSetValues(matrix: Raw, values: Raw);
    fn cusparseDestroyDnMat(matrix: Ref);
    fn cusparseCreateSpVec(
        out: *mut Raw, len: i64, count: i64, indices: Raw, values: Raw, index: c_uint, base: c_uint,
        datatype: c_int,
    );
    fn cusparseDestroySpVec(vector: Ref);

    fn cusparseCreateCsr(
        out: *mut Raw, m: i64, n: i64, count: i64, offsets: Raw, columns: Raw, values: Raw,
        offset: c_uint, index: c_uint, base: c_uint, datatype: c_int,
    );
    fn cusparseCreateCsc(
        out: *mut Raw, m: i64, n: i64, count: i64, offsets: Raw, rows: Raw, values: Raw,
        offset: c_uint, index: c_uint, base: c_uint, datatype: c_int,
    );
    fn cusparseCreateCoo(
        out: *mut Raw, m: i64, n: i64, count: i64, rows: Raw, columns: Raw, values: Raw,
        index: c_uint, base: c_uint, datatype: c_int,
    );
    fn cusparseCreateBsr(
        out: *mut Raw, m: i64, n: i64, blocks: i64, height: i64, width: i64, offsets: Raw,
        columns: Raw, values: Raw, offset: c_uint, index: c_uint, base: c_uint, datatype: c_int,
        order: c_int,
    );
    fn cusparseCreateSlicedEll(
        out: *mut Raw, m: i64, n: i64, count: i64, slots: i64, slice: i64, offsets: Raw,
        columns: Raw, values: Raw, offset: c_uint, index: c_uint, base: c_uint, datatype: c_int,
    );
    fn cusparseDestroySpMat(matrix: Ref);
    fn cusparseSpMatSetValues(matrix: Raw, values: Raw);
    fn cusparseCsrSetPointers(matrix: Raw, offsets: Raw, columns: Raw, values: Raw);
    fn cusparseSpMatGetSize(matrix: Ref, m: *mut i64, n: *mut i64, count: *mut i64);
    fn cusparseSpMatSetAttribute(matrix: Raw, attribute: c_uint, value: Ref, bytes: usize);

    fn cusparseAxpby(handle: Raw, alpha: Ref, x: Ref, beta: Ref, y: Raw);
    fn cusparseGather(handle: Raw, y: Ref, x: Raw);
    fn cusparseScatter(handle: Raw, x: Ref, y: Raw);
    fn cusparseRot(handle: Raw, c: Ref, s: Ref, x: Raw, y: Raw);
    fn cusparseSpVV_bufferSize(handle: Raw, of_x: c_int, x: Ref, y: Ref, sum: Ref, compute: c_int, bytes: *mut usize);
    fn cusparseSpVV(handle: Raw, of_x: c_int, x: Ref, y: Ref, sum: Raw, compute: c_int, buffer: Raw);

    fn cusparseSpMV_bufferSize(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, x: Ref, beta: Ref, y: Raw, compute: c_int,
        algorithm: c_int, bytes: *mut usize,
    );
    fn cusparseSpMV_preprocess(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, x: Ref, beta: Ref, y: Raw, compute: c_int,
        algorithm: c_int, buffer: Raw,
    );
    fn cusparseSpMV(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, x: Ref, beta: Ref, y: Raw, compute: c_int,
        algorithm: c_int, buffer: Raw,
    );
    fn cusparseSpMM_bufferSize(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, bytes: *mut usize,
    );
    fn cusparseSpMM(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, buffer: Raw,
    );
    fn cusparseSDDMM_bufferSize(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, bytes: *mut usize,
    );
    fn cusparseSDDMM_preprocess(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, buffer: Raw,
    );
    fn cusparseSDDMM(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, buffer: Raw,
    );

    fn cusparseSpGEMM_createDescr(out: *mut Raw);
    fn cusparseSpGEMM_destroyDescr(state: Raw);
    fn cusparseSpGEMM_workEstimation(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, state: Raw, bytes: *mut usize, buffer: Raw,
    );
    fn cusparseSpGEMM_compute(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, state: Raw, bytes: *mut usize, buffer: Raw,
    );
    fn cusparseSpGEMM_copy(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, beta: Ref, c: Raw,
        compute: c_int, algorithm: c_int, state: Raw,
    );

    fn cusparseSpSV_createDescr(out: *mut Raw);
    fn cusparseSpSV_destroyDescr(state: Raw);
    fn cusparseSpSV_bufferSize(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw, bytes: *mut usize,
    );
    fn cusparseSpSV_analysis(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw, buffer: Raw,
    );
    fn cusparseSpSV_updateMatrix(handle: Raw, state: Raw, values: Raw, part: c_int);
    fn cusparseSpSV_solve(
        handle: Raw, of_a: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw,
    );

    fn cusparseSpSM_createDescr(out: *mut Raw);
    fn cusparseSpSM_destroyDescr(state: Raw);
    fn cusparseSpSM_bufferSize(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw, bytes: *mut usize,
    );
    fn cusparseSpSM_analysis(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw, buffer: Raw,
    );
    fn cusparseSpSM_updateMatrix(handle: Raw, state: Raw, values: Raw, part: c_int);
    fn cusparseSpSM_solve(
        handle: Raw, of_a: c_int, of_b: c_int, alpha: Ref, a: Ref, b: Ref, x: Raw, compute: c_int,
        algorithm: c_int, state: Raw,
    );
}
