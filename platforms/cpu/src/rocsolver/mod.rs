//! rocSOLVER on the host.

mod direct;
mod operand;
mod orthogonal;
mod spectral;

use std::ffi::c_char;

use rocblas_sys::{rocblas_double_complex, rocblas_float_complex, rocblas_status};
use rocm_core::{Export, exports};

use crate::entry::{entry, put_text};

const VERSION: &str = "3.32.0";

/// Exports a generic function under the names of its four element types.
macro_rules! family {
    ($($module:ident::$function:ident: $s:ident $d:ident $c:ident $z:ident;)*) => {
        exports!(rocsolver_sys: $(
            $s = $module::$function::<f32>,
            $d = $module::$function::<f64>,
            $c = $module::$function::<rocblas_float_complex>,
            $z = $module::$function::<rocblas_double_complex>,
        )*)
    };
}

pub(crate) fn exports() -> Vec<Export> {
    let routines = family! {
        direct::getrf: rocsolver_sgetrf rocsolver_dgetrf rocsolver_cgetrf rocsolver_zgetrf;
        direct::getrf_batch: rocsolver_sgetrf_strided_batched rocsolver_dgetrf_strided_batched
            rocsolver_cgetrf_strided_batched rocsolver_zgetrf_strided_batched;
        direct::getrf_batch_64: rocsolver_sgetrf_strided_batched_64
            rocsolver_dgetrf_strided_batched_64 rocsolver_cgetrf_strided_batched_64
            rocsolver_zgetrf_strided_batched_64;
        direct::getrs: rocsolver_sgetrs rocsolver_dgetrs rocsolver_cgetrs rocsolver_zgetrs;
        direct::getrs_batch: rocsolver_sgetrs_strided_batched rocsolver_dgetrs_strided_batched
            rocsolver_cgetrs_strided_batched rocsolver_zgetrs_strided_batched;
        direct::potrf: rocsolver_spotrf rocsolver_dpotrf rocsolver_cpotrf rocsolver_zpotrf;
        direct::potrf_batch: rocsolver_spotrf_strided_batched rocsolver_dpotrf_strided_batched
            rocsolver_cpotrf_strided_batched rocsolver_zpotrf_strided_batched;
        direct::potrs: rocsolver_spotrs rocsolver_dpotrs rocsolver_cpotrs rocsolver_zpotrs;
        direct::potrs_batch: rocsolver_spotrs_strided_batched rocsolver_dpotrs_strided_batched
            rocsolver_cpotrs_strided_batched rocsolver_zpotrs_strided_batched;
        orthogonal::geqrf: rocsolver_sgeqrf rocsolver_dgeqrf rocsolver_cgeqrf rocsolver_zgeqrf;
        orthogonal::geqrf_batch: rocsolver_sgeqrf_strided_batched rocsolver_dgeqrf_strided_batched
            rocsolver_cgeqrf_strided_batched rocsolver_zgeqrf_strided_batched;
        orthogonal::gels: rocsolver_sgels rocsolver_dgels rocsolver_cgels rocsolver_zgels;
        orthogonal::gels_batch: rocsolver_sgels_strided_batched rocsolver_dgels_strided_batched
            rocsolver_cgels_strided_batched rocsolver_zgels_strided_batched;
        spectral::gesvd: rocsolver_sgesvd rocsolver_dgesvd rocsolver_cgesvd rocsolver_zgesvd;
        spectral::gesvd_batch: rocsolver_sgesvd_strided_batched rocsolver_dgesvd_strided_batched
            rocsolver_cgesvd_strided_batched rocsolver_zgesvd_strided_batched;
        spectral::syevd: rocsolver_ssyevd rocsolver_dsyevd rocsolver_cheevd rocsolver_zheevd;
        spectral::syevd_batch: rocsolver_ssyevd_strided_batched rocsolver_dsyevd_strided_batched
            rocsolver_cheevd_strided_batched rocsolver_zheevd_strided_batched;
        orthogonal::orgqr: rocsolver_sorgqr rocsolver_dorgqr rocsolver_cungqr rocsolver_zungqr;
        orthogonal::ormqr: rocsolver_sormqr rocsolver_dormqr rocsolver_cunmqr rocsolver_zunmqr;
    };
    [
        routines,
        exports!(rocsolver_sys: rocsolver_get_version_string),
    ]
    .concat()
}

unsafe extern "C" fn rocsolver_get_version_string(
    out: *mut c_char,
    capacity: usize,
) -> rocblas_status {
    entry("rocsolver_get_version_string", || {
        if !out.is_null() && capacity <= VERSION.len() {
            return Err(rocblas_status::rocblas_status_invalid_size);
        }
        // SAFETY: the caller passes a buffer of that capacity.
        Ok(unsafe { put_text(out, capacity, VERSION) }?)
    })
}
