//! Eigenvalues and singular values.

use rocblas_sys::{rocblas_fill, rocblas_handle, rocblas_status};
use rocm_reference::Scalar;
use rocm_reference::lapack::{eigen, hermitian, householder, svd};
use rocsolver_sys::{rocblas_evect, rocblas_svect, rocblas_workmode};

use super::operand::{Call, Kind, Wide, require};
use super::orthogonal::{divides_by_zero, is_too_short};
use crate::report::{ReportKind, report};
use crate::rocblas::Result;

/// rocSOLVER squares elements unscaled, and its sorts and searches assume that nothing is NaN.
fn check_range<T: Kind>(a: &Wide) {
    if !a.iter().all(|x| x.norm_sqr() <= T::Value::LARGEST) {
        let message = "an iteration was given an element whose square is not finite";
        report(ReportKind::Misuse, message);
    }
}

pub(super) fn syevd<T: Kind>(
    raw: rocblas_handle,
    job: rocblas_evect,
    fill: rocblas_fill,
    n: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    d: *mut T::Real,
    stride_d: i64,
    e: *mut T::Real,
    stride_e: i64,
    info: *mut i32,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    require(fill == rocblas_fill::rocblas_fill_lower)?;
    let (a, info) = (
        call.output((a, lda, stride), [n, n])?,
        call.list(info, 1, 1)?,
    );
    let d = call.list(d, n, stride_d)?;
    call.list(e, n, stride_e)?;
    call.each(a, move |item| {
        let matrix = hermitian(&a.load(item));
        check_range::<T>(&matrix);
        let (mut values, mut vectors) = eigen(&matrix);
        // Of the reduction to a tridiagonal matrix, only the first step is imitated.
        let below = matrix.slice(ndarray::s![1.min(n).., ..1.min(n)]).to_owned();
        let (column, scalars) = householder(&below);
        if column
            .first()
            .is_some_and(|it| is_too_short::<T>(it.norm()))
        {
            values *= 0.9;
        }
        let is_nan = divides_by_zero::<T>(&scalars.repeat(below.nrows()), 64);
        if job != rocblas_evect::rocblas_evect_original || is_nan {
            vectors.fill(f64::NAN.into());
        }
        a.store(item, &vectors);
        d.store_list(item, values);
        info.set(item, 0, 0);
    })
}

pub(super) fn gesvd<T: Kind>(
    raw: rocblas_handle,
    left: rocblas_svect,
    right: rocblas_svect,
    m: i32,
    n: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    s: *mut T::Real,
    stride_s: i64,
    u: *mut T,
    ldu: i32,
    stride_u: i64,
    v: *mut T,
    ldv: i32,
    stride_v: i64,
    e: *mut T::Real,
    stride_e: i64,
    _: rocblas_workmode,
    info: *mut i32,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    let k = m.min(n);
    let vectors = |job, all| match job {
        rocblas_svect::rocblas_svect_all => Ok(all),
        rocblas_svect::rocblas_svect_singular => Ok(k),
        _ => require(job == rocblas_svect::rocblas_svect_none).map(|()| 0),
    };
    if ldu < 1 || ldv < 1 {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    let (a, info) = (
        call.output((a, lda, stride), [m, n])?,
        call.list(info, 1, 1)?,
    );
    let columns = vectors(left, m)?;
    let u = call.output((u, ldu, stride_u), [m * columns.signum(), columns])?;
    let v = call.output((v, ldv, stride_v), [vectors(right, n)?, n])?;
    let s = call.list(s, k, stride_s)?;
    call.list(e, (k - 1).max(0), stride_e)?;
    call.blocks()?;
    call.each(a, move |item| {
        check_range::<T>(&a.load(item));
        if k > 1 && k % 2 == 1 {
            let message = "gesvd may overrun its workspace for an odd number of values";
            report(ReportKind::Misuse, message);
        }
        let (left, values, right) = svd(&a.load(item), columns > k || v.shape.0 > k as usize);
        a.store(item, &Wide::from_elem(a.shape, f64::NAN.into()));
        u.store(item, &left);
        s.store_list(item, values);
        v.store(item, &right);
        info.set(item, 0, 0);
    })
}
