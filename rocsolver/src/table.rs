//! rocSOLVER's entry points for one element type.

use rocm_core::Function;

use crate::sys::{
    rocblas_diagonal as Diagonal, rocblas_evect as Evect, rocblas_fill as Fill, rocblas_handle,
    rocblas_operation as Op, rocblas_side as Side, rocblas_status, rocblas_svect as Svect,
    rocblas_workmode as Mode,
};

macro_rules! routine {
    ($($argument:ty),*) => {
        &'static Function<unsafe extern "C" fn(rocblas_handle, $($argument),*) -> rocblas_status>
    };
}

/// The routines on elements of the C type `C`, whose parts are of type `R`. Those on one matrix
/// are tuned apart from those on a batch.
#[expect(missing_debug_implementations, reason = "users cannot name it")]
pub struct Table<C: 'static, R: 'static> {
    pub getrf: routine!(i32, i32, *mut C, i32, *mut i32, *mut i32),
    pub getrf_batch: routine!(i32, i32, *mut C, i32, i64, *mut i32, i64, *mut i32, i32),
    pub getrf_batch_64: routine!(i64, i64, *mut C, i64, i64, *mut i64, i64, *mut i64, i64),
    pub getrs: routine!(Op, i32, i32, *mut C, i32, *const i32, *mut C, i32),
    pub getrs_batch: routine!(
        Op,
        i32,
        i32,
        *mut C,
        i32,
        i64,
        *const i32,
        i64,
        *mut C,
        i32,
        i64,
        i32
    ),
    pub potrf: routine!(Fill, i32, *mut C, i32, *mut i32),
    pub potrf_batch: routine!(Fill, i32, *mut C, i32, i64, *mut i32, i32),
    pub potrs: routine!(Fill, i32, i32, *mut C, i32, *mut C, i32),
    pub potrs_batch: routine!(Fill, i32, i32, *mut C, i32, i64, *mut C, i32, i64, i32),
    /// These two are rocBLAS's.
    pub trsm_batch: routine!(
        Side,
        Fill,
        Op,
        Diagonal,
        i32,
        i32,
        *const C,
        *const C,
        i32,
        i64,
        *mut C,
        i32,
        i64,
        i32
    ),
    pub herk_batch: routine!(
        Fill,
        Op,
        i32,
        i32,
        *const R,
        *const C,
        i32,
        i64,
        *const R,
        *mut C,
        i32,
        i64,
        i32
    ),
    pub geqrf: routine!(i32, i32, *mut C, i32, *mut C),
    pub geqrf_batch: routine!(i32, i32, *mut C, i32, i64, *mut C, i64, i32),
    pub orgqr: routine!(i32, i32, i32, *mut C, i32, *mut C),
    pub ormqr: routine!(Side, Op, i32, i32, i32, *mut C, i32, *mut C, *mut C, i32),
    pub gels: routine!(Op, i32, i32, i32, *mut C, i32, *mut C, i32, *mut i32),
    pub gels_batch: routine!(
        Op,
        i32,
        i32,
        i32,
        *mut C,
        i32,
        i64,
        *mut C,
        i32,
        i64,
        *mut i32,
        i32
    ),
    pub syevd: routine!(Evect, Fill, i32, *mut C, i32, *mut R, *mut R, *mut i32),
    pub syevd_batch: routine!(
        Evect,
        Fill,
        i32,
        *mut C,
        i32,
        i64,
        *mut R,
        i64,
        *mut R,
        i64,
        *mut i32,
        i32
    ),
    pub gesvd: routine!(
        Svect,
        Svect,
        i32,
        i32,
        *mut C,
        i32,
        *mut R,
        *mut C,
        i32,
        *mut C,
        i32,
        *mut R,
        Mode,
        *mut i32
    ),
    pub gesvd_batch: routine!(
        Svect,
        Svect,
        i32,
        i32,
        *mut C,
        i32,
        i64,
        *mut R,
        i64,
        *mut C,
        i32,
        i64,
        *mut C,
        i32,
        i64,
        *mut R,
        i64,
        Mode,
        *mut i32,
        i32
    ),
}

macro_rules! table {
    ($letter:ident $orgqr:ident $ormqr:ident $syevd:ident $herk:ident) => {
        pastey::paste! {
            Table {
                getrf: &sys::[<rocsolver_ $letter getrf>],
                getrf_batch: &sys::[<rocsolver_ $letter getrf _strided_batched>],
                getrf_batch_64: &sys::[<rocsolver_ $letter getrf _strided_batched_64>],
                getrs: &sys::[<rocsolver_ $letter getrs>],
                getrs_batch: &sys::[<rocsolver_ $letter getrs _strided_batched>],
                potrf: &sys::[<rocsolver_ $letter potrf>],
                potrf_batch: &sys::[<rocsolver_ $letter potrf _strided_batched>],
                potrs: &sys::[<rocsolver_ $letter potrs>],
                potrs_batch: &sys::[<rocsolver_ $letter potrs _strided_batched>],
                trsm_batch: &rocblas::sys::[<rocblas_ $letter trsm _strided_batched>],
                herk_batch: &rocblas::sys::[<rocblas_ $letter $herk _strided_batched>],
                geqrf: &sys::[<rocsolver_ $letter geqrf>],
                geqrf_batch: &sys::[<rocsolver_ $letter geqrf _strided_batched>],
                orgqr: &sys::[<rocsolver_ $letter $orgqr>],
                ormqr: &sys::[<rocsolver_ $letter $ormqr>],
                gels: &sys::[<rocsolver_ $letter gels>],
                gels_batch: &sys::[<rocsolver_ $letter gels _strided_batched>],
                syevd: &sys::[<rocsolver_ $letter $syevd>],
                syevd_batch: &sys::[<rocsolver_ $letter $syevd _strided_batched>],
                gesvd: &sys::[<rocsolver_ $letter gesvd>],
                gesvd_batch: &sys::[<rocsolver_ $letter gesvd _strided_batched>],
            }
        }
    };
}

pub(crate) use table;
