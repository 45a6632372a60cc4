//! BLAS's routines on raw pointers, for `f32` and `f64`.
//!
//! Each asks the same of its caller: the handle is null or alive, and each pointer is null or valid
//! for the sizes given, until the work is done. Factors and results are where the pointer mode says.
#![expect(clippy::too_many_arguments, reason = "the signatures are cuBLAS's")]

use std::ffi::c_int;

use hip::SliceMut;
use rocblas::{Real, Side, Symmetric, Triangular};

use super::handle::{State, cublasHandle_t, state, write_result};
use super::operand::{Factor, PLAIN, check_lead, shape};
use super::types::{
    Result, cublasDiagType_t, cublasFillMode_t, cublasOperation_t, cublasSideMode_t,
};
use crate::status::{WithStatus, invalid};

/// # Safety
/// The handle is null or alive.
unsafe fn with(handle: cublasHandle_t, routine: impl FnOnce(&State) -> hip::Result<()>) -> Result {
    // SAFETY: the caller's promise.
    routine(&*unsafe { state(handle) }?).status()
}

/// The length of a level 1 routine's vectors, which is none for a negative `n`.
fn length(n: c_int) -> usize {
    n.max(0) as usize
}

/// The same for a routine of one vector, which also does nothing unless the step is positive.
fn forward_length(n: c_int, step: c_int) -> usize {
    if step > 0 { length(n) } else { 0 }
}

fn side(side: cublasSideMode_t, [m, n]: [usize; 2]) -> (Side, usize) {
    match side {
        cublasSideMode_t::CUBLAS_SIDE_LEFT => (Side::Left, m),
        cublasSideMode_t::CUBLAS_SIDE_RIGHT => (Side::Right, n),
    }
}

fn is_upper(uplo: cublasFillMode_t) -> hip::Result<bool> {
    match uplo {
        cublasFillMode_t::CUBLAS_FILL_MODE_FULL => Err(invalid("uplo must name one triangle")),
        _ => Ok(uplo == cublasFillMode_t::CUBLAS_FILL_MODE_UPPER),
    }
}

/// Puts a number where the pointer mode says.
///
/// # Safety
/// `result` is null, or points to a `T` there.
unsafe fn measure<T: Real>(
    state: &State,
    result: *mut T,
    on_host: impl FnOnce() -> hip::Result<T>,
    on_device: impl FnOnce(SliceMut<'_, T>) -> hip::Result<()>,
) -> hip::Result<()> {
    if !state.scalars_are_on_device() {
        // SAFETY: the caller's promise.
        return Ok(unsafe { write_result(result, || on_host().status()) }?);
    }
    // SAFETY: the caller's promise.
    let mut result = unsafe { state.vector(("result", result), 1, 1) }?;
    on_device(result.get_mut()?.into_slice(hip::Order::RowMajor)?)
}

#[rustfmt::skip]
pub(super) unsafe fn asum<T: Real>(
    handle: cublasHandle_t, n: c_int, x: *const T, incx: c_int, result: *mut T,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let x = state.vector(("x", x), forward_length(n, incx), incx)?;
        let (blas, x) = (&state.blas, x.get()?);
        measure(state, result, || blas.asum::<T>(x), |result| blas.asum_into::<T>(x, result))
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn nrm2<T: Real>(
    handle: cublasHandle_t, n: c_int, x: *const T, incx: c_int, result: *mut T,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let x = state.vector(("x", x), forward_length(n, incx), incx)?;
        let (blas, x) = (&state.blas, x.get()?);
        measure(state, result, || blas.nrm2::<T>(x), |result| blas.nrm2_into::<T>(x, result))
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn dot<T: Real>(
    handle: cublasHandle_t, n: c_int, x: *const T, incx: c_int, y: *const T, incy: c_int,
    result: *mut T,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let x = state.input(("x", x), length(n), incx)?;
        let y = state.input(("y", y), length(n), incy)?;
        let (blas, x, y) = (&state.blas, x.get()?, y.get()?);
        measure(state, result, || blas.dot::<T>(x, y), |result| blas.dot_into::<T>(x, y, result))
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn scal<T: Real>(
    handle: cublasHandle_t, n: c_int, alpha: *const T, x: *mut T, incx: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let mut x = state.vector(("x", x), forward_length(n, incx), incx)?;
        state.blas.scal::<T>(state.factor("alpha", alpha)?.get(), x.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn axpy<T: Real>(
    handle: cublasHandle_t, n: c_int, alpha: *const T, x: *const T, incx: c_int,
    y: *mut T, incy: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let x = state.input(("x", x), length(n), incx)?;
        let mut y = state.vector(("y", y), length(n), incy)?;
        state.blas.axpy::<T>(state.factor("alpha", alpha)?.get(), x.get()?, y.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn copy<T: Real>(
    handle: cublasHandle_t, n: c_int, x: *const T, incx: c_int, y: *mut T, incy: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let x = state.input(("x", x), length(n), incx)?;
        let mut y = state.vector(("y", y), length(n), incy)?;
        state.blas.copy::<T>(x.get()?, y.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn gemv<T: Real>(
    handle: cublasHandle_t, trans: cublasOperation_t, m: c_int, n: c_int, alpha: *const T,
    a: *const T, lda: c_int, x: *const T, incx: c_int, beta: *const T, y: *mut T, incy: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let [m, n] = shape([("m", m), ("n", n)])?;
        let [rows, columns] = if trans == PLAIN { [m, n] } else { [n, m] };
        let a = state.matrix(("a", a), [rows, columns], trans, lda)?;
        if incx == 0 || incy == 0 {
            return Err(invalid(format_args!("incx is {incx} and incy {incy}; neither can be 0")));
        }
        // BLAS leaves `y` as it is when there are no terms, whatever beta is.
        if m == 0 || n == 0 {
            return Ok(());
        }
        let x = state.vector(("x", x), columns, incx)?;
        let mut y = state.vector(("y", y), rows, incy)?;
        let (alpha, beta) = (state.factor("alpha", alpha)?, state.factor("beta", beta)?);
        state.blas.gemv::<T, T>(alpha.get(), a.get()?, x.get()?, beta.get(), y.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn syrk<T: Real>(
    handle: cublasHandle_t, uplo: cublasFillMode_t, trans: cublasOperation_t, n: c_int, k: c_int,
    alpha: *const T, a: *const T, lda: c_int, beta: *const T, c: *mut T, ldc: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let [n, k] = shape([("n", n), ("k", k)])?;
        let a = state.matrix(("a", a), [n, k], trans, lda)?;
        let mut c = state.matrix(("c", c), [n, n], PLAIN, ldc)?;
        let half = if is_upper(uplo)? { Symmetric::upper } else { Symmetric::lower };
        let (alpha, beta) = (state.factor("alpha", alpha)?, state.factor("beta", beta)?);
        state.blas.syrk::<T>(alpha.get(), a.get()?, beta.get(), half(c.get_mut()?))
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn trsm<T: Real>(
    handle: cublasHandle_t, side: cublasSideMode_t, uplo: cublasFillMode_t,
    trans: cublasOperation_t, diag: cublasDiagType_t, m: c_int, n: c_int, alpha: *const T,
    a: *const T, lda: c_int, b: *mut T, ldb: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let shape = shape([("m", m), ("n", n)])?;
        let (side, order) = self::side(side, shape);
        let a = state.matrix(("a", a), [order; 2], PLAIN, lda)?;
        let mut b = state.matrix(("b", b), shape, PLAIN, ldb)?;
        let half = if is_upper(uplo)? { Triangular::upper } else { Triangular::lower };
        let mut a = half(a.get()?);
        if trans != PLAIN {
            a = a.transpose();
        }
        if diag == cublasDiagType_t::CUBLAS_DIAG_UNIT {
            a = a.unit_diagonal();
        }
        state.blas.trsm::<T>(side, state.factor("alpha", alpha)?.get(), a, b.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn geam<T: Real>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t,
    m: c_int, n: c_int, alpha: *const T, a: *const T, lda: c_int,
    beta: *const T, b: *const T, ldb: c_int, c: *mut T, ldc: c_int,
) -> Result {
    // SAFETY: the caller's promise. `c` stands in for an input only with its own layout.
    unsafe { with(handle, |state| {
        let shape = shape([("m", m), ("n", n)])?;
        let mut sum = state.matrix(("c", c), shape, PLAIN, ldc)?;
        let (alpha, beta) = (state.factor("alpha", alpha)?, state.factor("beta", beta)?);
        let input = |name, start: *const T, trans, lead, factor: &Factor<T>| {
            check_lead(name, shape, trans, lead)?;
            // An input whose factor is zero is not read, and so may be null.
            if matches!(factor, Factor::Host(value) if *value == T::default()) {
                return state.matrix(("c", c), shape, PLAIN, ldc);
            }
            if start == c && !start.is_null() && (trans, lead) != (PLAIN, ldc) {
                let message = format_args!("{name} is c, so it needs CUBLAS_OP_N and the same ldc");
                return Err(invalid(message));
            }
            state.matrix((name, start), shape, trans, lead)
        };
        let (a, b) = (input("a", a, transa, lda, &alpha)?, input("b", b, transb, ldb, &beta)?);
        state.blas.geam::<T>(alpha.get(), a.get()?, beta.get(), b.get()?, sum.get_mut()?)
    }) }
}

#[rustfmt::skip]
pub(super) unsafe fn dgmm<T: Real>(
    handle: cublasHandle_t, mode: cublasSideMode_t, m: c_int, n: c_int, a: *const T, lda: c_int,
    x: *const T, incx: c_int, c: *mut T, ldc: c_int,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { with(handle, |state| {
        let shape = shape([("m", m), ("n", n)])?;
        let (side, len) = side(mode, shape);
        let a = state.matrix(("a", a), shape, PLAIN, lda)?;
        let x = state.input(("x", x), len, incx)?;
        let mut c = state.matrix(("c", c), shape, PLAIN, ldc)?;
        state.blas.dgmm::<T>(side, x.get()?, a.get()?, c.get_mut()?)
    }) }
}
