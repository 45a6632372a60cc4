//! QR and least squares.

use ndarray::s;
use num_complex::Complex64;
use rocblas_sys::{rocblas_handle, rocblas_operation, rocblas_side, rocblas_status};
use rocm_reference::Scalar;
use rocm_reference::lapack::{adjoint, householder, reflect, substitute};

use super::operand::{Call, Kind, Wide, first_zero, require};
use crate::rocblas::Result;

/// Whether rocSOLVER's reflection of a column of this norm is not unitary: its square is subnormal.
pub(super) fn is_too_short<T: Kind>(norm: f64) -> bool {
    let least = T::Value::SMALLEST;
    (least.sqrt()..(least / T::Value::UNIT_ROUNDOFF / 1024.0).sqrt()).contains(&norm)
}

/// Whether rocSOLVER makes NaN of these reflections, as it applies them in blocks.
pub(super) fn divides_by_zero<T: Kind>(scalars: &[Complex64], from: usize) -> bool {
    T::Value::IS_COMPLEX && scalars.len() > from && scalars.contains(&Complex64::ZERO)
}

pub(super) fn geqrf<T: Kind>(
    raw: rocblas_handle,
    m: i32,
    n: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    tau: *mut T,
    stride_tau: i64,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    let a = call.output((a, lda, stride), [m, n])?;
    let tau = call.list(tau, m.min(n), stride_tau)?;
    call.each(a, move |item| {
        let (packed, mut scalars) = householder(&a.load(item));
        for (tau, beta) in scalars.iter_mut().zip(packed.diag()) {
            if is_too_short::<T>(beta.norm()) {
                *tau *= 0.9;
            }
        }
        a.store(item, &packed);
        tau.store_list(item, scalars);
    })
}

pub(super) fn orgqr<T: Kind>(
    raw: rocblas_handle,
    m: i32,
    n: i32,
    k: i32,
    a: *mut T,
    lda: i32,
    tau: *mut T,
) -> Result {
    let call = Call::new(raw, 1)?;
    if n > m || k > n {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    let (a, tau) = (call.output((a, lda, 0), [m, n])?, call.list(tau, k, 0)?);
    call.each(a, move |item| {
        let mut q = Wide::zeros(a.shape);
        q.diag_mut().fill(Complex64::ONE);
        reflect(
            &a.load(item),
            &tau.load(item).column(0).to_vec(),
            false,
            &mut q,
        );
        a.store(item, &q);
    })
}

pub(super) fn ormqr<T: Kind>(
    raw: rocblas_handle,
    side: rocblas_side,
    operation: rocblas_operation,
    m: i32,
    n: i32,
    k: i32,
    a: *mut T,
    lda: i32,
    tau: *mut T,
    c: *mut T,
    ldc: i32,
) -> Result {
    let call = Call::new(raw, 1)?;
    let to_adjoint = match T::Value::IS_COMPLEX {
        false => rocblas_operation::rocblas_operation_transpose,
        true => rocblas_operation::rocblas_operation_conjugate_transpose,
    };
    require(side == rocblas_side::rocblas_side_left && operation == to_adjoint)?;
    if k > m {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    // rocSOLVER changes the reflectors while it works, and puts them back.
    let (a, tau) = (call.output((a, lda, 0), [m, k])?, call.list(tau, k, 0)?);
    let c = call.output((c, ldc, 0), [m, n])?;
    call.each(c, move |item| {
        let (mut product, scalars) = (c.load(item), tau.load(item).column(0).to_vec());
        reflect(&a.load(item), &scalars, true, &mut product);
        if divides_by_zero::<T>(&scalars, 64) {
            product.fill(f64::NAN.into());
        }
        c.store(item, &product);
    })
}

pub(super) fn gels<T: Kind>(
    raw: rocblas_handle,
    operation: rocblas_operation,
    m: i32,
    n: i32,
    sides: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    b: *mut T,
    ldb: i32,
    stride_b: i64,
    info: *mut i32,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    require(operation == rocblas_operation::rocblas_operation_none)?;
    let (a, info) = (
        call.output((a, lda, stride), [m, n])?,
        call.list(info, 1, 1)?,
    );
    let b = call.output((b, ldb, stride_b), [m.max(n), sides])?;
    call.each(a, move |item| {
        let (tall, k) = (m >= n, m.min(n) as usize);
        let turned = |matrix: Wide| if tall { matrix } else { adjoint(&matrix) };
        let ((packed, scalars), mut x) = (householder(&turned(a.load(item))), b.load(item));
        let triangle = turned(packed.slice(s![..k, ..]).to_owned());
        if tall {
            reflect(&packed, &scalars, true, &mut x);
            substitute(&triangle, false, &mut x.slice_mut(s![..k, ..]));
        } else {
            substitute(&triangle, true, &mut x.slice_mut(s![..k, ..]));
            x.slice_mut(s![k.., ..]).fill(Complex64::ZERO);
            reflect(&packed, &scalars, false, &mut x);
        }
        info.set(item, 0, first_zero(&triangle));
        a.store(item, &turned(packed));
        b.store(item, &x);
    })
}
