//! rocSOLVER on the host.

mod direct;
mod operand;
mod orthogonal;
mod spectral;

use std::ffi::c_char;

use rocblas_sys::rocblas_status;
use rocm_core::Export;

use crate::entry::put_text;
use crate::rocblas::Result;
use direct::{getrf, getrf_64, getrs, potrf, potrs};
use orthogonal::{gels, geqrf, orgqr, ormqr};
use spectral::{gesvd, syevd};

const VERSION: &str = "3.32.0";

/// Exports each generic function or closure under each of the names before it.
macro_rules! families {
    ($($($name:ident)+ => $body:expr;)*) => {
        entries!(rocsolver_sys: $($($name = $body,)+)*)
    };
}

pub(crate) fn exports() -> Vec<Export> {
    // A routine on one matrix is a batch of one, with strides of zero.
    let routines = families! {
        rocsolver_sgetrf rocsolver_dgetrf rocsolver_cgetrf rocsolver_zgetrf =>
            |raw, m, n, a, lda, pivots, info| getrf(raw, m, n, a, lda, 0, pivots, 0, info, 1);
        rocsolver_sgetrf_strided_batched rocsolver_dgetrf_strided_batched
            rocsolver_cgetrf_strided_batched rocsolver_zgetrf_strided_batched => getrf;
        rocsolver_sgetrf_strided_batched_64 rocsolver_dgetrf_strided_batched_64
            rocsolver_cgetrf_strided_batched_64 rocsolver_zgetrf_strided_batched_64 => getrf_64;
        rocsolver_sgetrs rocsolver_dgetrs rocsolver_cgetrs rocsolver_zgetrs =>
            |raw, operation, n, sides, a, lda, pivots, b, ldb|
                getrs(raw, operation, n, sides, a, lda, 0, pivots, 0, b, ldb, 0, 1);
        rocsolver_sgetrs_strided_batched rocsolver_dgetrs_strided_batched
            rocsolver_cgetrs_strided_batched rocsolver_zgetrs_strided_batched => getrs;
        rocsolver_spotrf rocsolver_dpotrf rocsolver_cpotrf rocsolver_zpotrf =>
            |raw, fill, n, a, lda, info| potrf(raw, fill, n, a, lda, 0, info, 1);
        rocsolver_spotrf_strided_batched rocsolver_dpotrf_strided_batched
            rocsolver_cpotrf_strided_batched rocsolver_zpotrf_strided_batched => potrf;
        rocsolver_spotrs rocsolver_dpotrs rocsolver_cpotrs rocsolver_zpotrs =>
            |raw, fill, n, sides, a, lda, b, ldb|
                potrs(raw, fill, n, sides, a, lda, 0, b, ldb, 0, 1);
        rocsolver_spotrs_strided_batched rocsolver_dpotrs_strided_batched
            rocsolver_cpotrs_strided_batched rocsolver_zpotrs_strided_batched => potrs;
        rocsolver_sgeqrf rocsolver_dgeqrf rocsolver_cgeqrf rocsolver_zgeqrf =>
            |raw, m, n, a, lda, tau| geqrf(raw, m, n, a, lda, 0, tau, 0, 1);
        rocsolver_sgeqrf_strided_batched rocsolver_dgeqrf_strided_batched
            rocsolver_cgeqrf_strided_batched rocsolver_zgeqrf_strided_batched => geqrf;
        rocsolver_sgels rocsolver_dgels rocsolver_cgels rocsolver_zgels =>
            |raw, operation, m, n, sides, a, lda, b, ldb, info|
                gels(raw, operation, m, n, sides, a, lda, 0, b, ldb, 0, info, 1);
        rocsolver_sgels_strided_batched rocsolver_dgels_strided_batched
            rocsolver_cgels_strided_batched rocsolver_zgels_strided_batched => gels;
        rocsolver_sgesvd rocsolver_dgesvd rocsolver_cgesvd rocsolver_zgesvd =>
            |raw, left, right, m, n, a, lda, s, u, ldu, v, ldv, e, mode, info|
                gesvd(raw, left, right, m, n, a, lda, 0, s, 0, u, ldu, 0, v, ldv, 0, e, 0, mode,
                    info, 1);
        rocsolver_sgesvd_strided_batched rocsolver_dgesvd_strided_batched
            rocsolver_cgesvd_strided_batched rocsolver_zgesvd_strided_batched => gesvd;
        rocsolver_ssyevd rocsolver_dsyevd rocsolver_cheevd rocsolver_zheevd =>
            |raw, job, fill, n, a, lda, d, e, info|
                syevd(raw, job, fill, n, a, lda, 0, d, 0, e, 0, info, 1);
        rocsolver_ssyevd_strided_batched rocsolver_dsyevd_strided_batched
            rocsolver_cheevd_strided_batched rocsolver_zheevd_strided_batched => syevd;
        rocsolver_sorgqr rocsolver_dorgqr rocsolver_cungqr rocsolver_zungqr => orgqr;
        rocsolver_sormqr rocsolver_dormqr rocsolver_cunmqr rocsolver_zunmqr => ormqr;
    };
    let version = entries!(rocsolver_sys: rocsolver_get_version_string);
    [routines, version].concat()
}

unsafe fn rocsolver_get_version_string(out: *mut c_char, capacity: usize) -> Result {
    if !out.is_null() && capacity <= VERSION.len() {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    // SAFETY: the caller passes a buffer of that capacity.
    Ok(unsafe { put_text(out, capacity, VERSION) }?)
}
