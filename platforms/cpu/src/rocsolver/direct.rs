//! LU and Cholesky.

use num_complex::Complex64;
use rocblas_sys::{rocblas_fill, rocblas_handle, rocblas_operation};
use rocm_reference::Scalar;
use rocm_reference::lapack::{adjoint, cholesky, lu, substitute};

use super::operand::{Call, Kind, first_zero, require};
use crate::report::{ReportKind, report};
use crate::rocblas::Result;

pub(super) fn getrf<T: Kind>(
    raw: rocblas_handle,
    m: i32,
    n: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    pivots: *mut i32,
    stride_p: i64,
    info: *mut i32,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    eliminate(&call, [m, n], (a, lda, stride), (pivots, stride_p), info)
}

pub(super) fn getrf_64<T: Kind>(
    raw: rocblas_handle,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    stride: i64,
    pivots: *mut i64,
    stride_p: i64,
    info: *mut i64,
    count: i64,
) -> Result {
    // A size beyond 32 bits is refused like a negative one.
    let [m, n, lda, count] = [m, n, lda, count].map(|size| i32::try_from(size).unwrap_or(-1));
    let call = Call::new(raw, count)?;
    eliminate(&call, [m, n], (a, lda, stride), (pivots, stride_p), info)
}

fn eliminate<T: Kind, I: From<i32> + Copy + 'static>(
    call: &Call,
    [m, n]: [i32; 2],
    a: (*mut T, i32, i64),
    (pivots, stride_p): (*mut I, i64),
    info: *mut I,
) -> Result {
    require(m == n)?;
    let a = call.output(a, [n, n])?;
    let (pivots, info) = (call.list(pivots, n, stride_p)?, call.list(info, 1, 1)?);
    call.each(a, move |item| {
        let (packed, swaps) = lu(&a.load(item));
        a.store(item, &packed);
        // rocSOLVER's 32-bit kernel for panels can miss a row whose number ends in the bits of the
        // last pivot's. It would take the next best, which is imitated as a zero.
        let is_missed = |&step: &usize| {
            let (last, row) = (swaps[step - 1], swaps[step]);
            let is_hidden = row != last && row % (last + 1).next_power_of_two() == last;
            is_hidden
                && last >= step
                && packed[(step, step)].norm() <= packed[(step - 1, step - 1)].norm()
        };
        let missed = (1..swaps.len())
            .find(is_missed)
            .filter(|_| size_of::<I>() == 4);
        for (step, row) in swaps.into_iter().enumerate() {
            pivots.set(item, step, I::from(row as i32 + 1));
        }
        let code = missed.map_or(first_zero(&a.load(item)), |step| step as i32 + 1);
        info.set(item, 0, I::from(code));
    })
}

pub(super) fn getrs<T: Kind>(
    raw: rocblas_handle,
    operation: rocblas_operation,
    n: i32,
    sides: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    pivots: *const i32,
    stride_p: i64,
    b: *mut T,
    ldb: i32,
    stride_b: i64,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    require(operation == rocblas_operation::rocblas_operation_none)?;
    let a = call.input((a, lda, stride), [n, n])?;
    let pivots = call.input((pivots.cast_mut(), n, stride_p), [n, 1])?;
    let b = call.output((b, ldb, stride_b), [n, sides])?;
    call.each(b, move |item| {
        let (upper, mut x) = (a.load(item), b.load(item));
        for step in 0..x.nrows() {
            let row = pivots.get(item, step);
            if !(1..=n).contains(&row) {
                let message = format_args!("pivot {row} is not one of {n} rows");
                return report(ReportKind::Misuse, message);
            }
            (0..x.ncols()).for_each(|j| x.swap((step, j), (row as usize - 1, j)));
        }
        let mut lower = upper.clone();
        lower.diag_mut().fill(Complex64::ONE);
        substitute(&lower, true, &mut x);
        substitute(&upper, false, &mut x);
        // rocSOLVER multiplies by the reciprocals of the pivots.
        if (upper.diag().iter()).any(|it| it.norm() * T::Value::LARGEST < 1.0) {
            x.fill(f64::NAN.into());
        }
        b.store(item, &x);
    })
}

pub(super) fn potrf<T: Kind>(
    raw: rocblas_handle,
    fill: rocblas_fill,
    n: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    info: *mut i32,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    require(fill == rocblas_fill::rocblas_fill_lower)?;
    let (a, info) = (
        call.output((a, lda, stride), [n, n])?,
        call.list(info, 1, 1)?,
    );
    call.each(a, move |item| {
        let mut matrix = a.load(item);
        match cholesky(&matrix) {
            Ok(factor) => {
                for (at, &value) in factor.indexed_iter().filter(|((i, j), _)| i >= j) {
                    matrix[at] = value;
                }
                a.store(item, &matrix);
                info.set(item, 0, 0);
            }
            Err(order) => info.set(item, 0, order as i32),
        }
    })
}

pub(super) fn potrs<T: Kind>(
    raw: rocblas_handle,
    fill: rocblas_fill,
    n: i32,
    sides: i32,
    a: *mut T,
    lda: i32,
    stride: i64,
    b: *mut T,
    ldb: i32,
    stride_b: i64,
    count: i32,
) -> Result {
    let call = Call::new(raw, count)?;
    require(fill == rocblas_fill::rocblas_fill_lower)?;
    let a = call.input((a, lda, stride), [n, n])?;
    let b = call.output((b, ldb, stride_b), [n, sides])?;
    call.each(b, move |item| {
        let (lower, mut x) = (a.load(item), b.load(item));
        substitute(&lower, true, &mut x);
        substitute(&adjoint(&lower), false, &mut x);
        b.store(item, &x);
    })
}
