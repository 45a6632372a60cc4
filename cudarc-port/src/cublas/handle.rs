//! What a raw handle points to, and the calls that make and change one.

use std::sync::Arc;

use hip::interop::{Lock, LockGuard, is_capturing, output};
use hip::{Stream, call};
use rocblas::Blas;

use super::types::{Result, cublasMath_t, cublasPointerMode_t, cublasStatus_t, cudaStream_t};
use crate::blas_types::CublasError;
use crate::driver::CudaContext;
use crate::status::{WithStatus, invalid, unsupported};

/// A handle, for the functions of [`sys`](super::sys) and [`result`](super::result). No C library
/// knows it.
#[expect(non_camel_case_types, reason = "the name is CUDA's")]
pub type cublasHandle_t = *mut cublasContext;

/// What a [`cublasHandle_t`] points to.
#[derive(Debug)]
#[expect(non_camel_case_types, reason = "the name is CUDA's")]
pub struct cublasContext(pub(super) Lock<State>);

#[derive(Debug)]
pub(super) struct State {
    pub(super) blas: Blas,
    pub(super) pointer_mode: cublasPointerMode_t,
    pub(super) math_mode: cublasMath_t,
}

impl cublasContext {
    pub(super) fn new(blas: Blas) -> Arc<Self> {
        let state = State {
            blas,
            pointer_mode: cublasPointerMode_t::CUBLAS_POINTER_MODE_HOST,
            math_mode: cublasMath_t::CUBLAS_DEFAULT_MATH,
        };
        Arc::new(Self(Lock::new("the rocBLAS handle", state)))
    }
}

impl State {
    pub(super) fn move_to(&mut self, stream: &Stream) -> hip::Result<()> {
        if stream.id() != self.blas.stream().id() {
            self.blas = Blas::new(stream)?;
        }
        Ok(())
    }

    /// The HIP stream that the handle's work goes to. During capture that is the recording stream.
    pub(super) fn raw_stream(&self) -> hip::Result<cudaStream_t> {
        match is_capturing() {
            true => Ok(self.blas.stream().submit()?.raw_stream()),
            false => Ok(self.blas.stream().as_raw()),
        }
    }
}

/// Takes the handle for one call.
///
/// # Safety
/// It is null, or alive for `'a`.
pub(super) unsafe fn state<'a>(handle: cublasHandle_t) -> Result<LockGuard<'a, State>> {
    // SAFETY: the caller's promise.
    let context = unsafe { handle.as_ref() }.ok_or_else(|| {
        let status = cublasStatus_t::CUBLAS_STATUS_NOT_INITIALIZED;
        CublasError::new(status, invalid("the handle is null"))
    })?;
    context.0.lock().status()
}

/// Fails for a pointer that no operand can have.
pub(super) fn check_pointer<T>(name: &str, pointer: *const T) -> hip::Result<()> {
    match pointer.is_null() || !pointer.is_aligned() {
        true => Err(invalid(format_args!(
            "{name} is {pointer:p}, which is null or misaligned"
        ))),
        false => Ok(()),
    }
}

/// Writes one of a call's results on the host.
///
/// # Safety
/// `place` is null or writable.
pub(super) unsafe fn write_result<T>(place: *mut T, value: impl FnOnce() -> Result<T>) -> Result {
    check_pointer("the result's address", place).status()?;
    // SAFETY: the caller's promise, for a pointer that is not null.
    value().map(|value| unsafe { place.write(value) })
}

fn null_stream(ordinal: usize) -> hip::Result<Stream> {
    Ok(CudaContext::new(ordinal)?.default_stream().as_hip().clone())
}

/// Creates a handle on the null stream of the thread's current device.
pub fn create_handle() -> Result<cublasHandle_t> {
    // SAFETY: on success the call has written its one output.
    let ordinal = unsafe { output(|out| call!(hip::sys::hipGetDevice(out))) };
    let blas = ordinal.and_then(|ordinal| Blas::new(&null_stream(ordinal as usize)?));
    Ok(Arc::into_raw(cublasContext::new(blas.status()?)).cast_mut())
}

/// Destroys a handle. Its work still runs.
///
/// # Safety
/// It is null or came from [`create_handle`], and is not used again.
pub unsafe fn destroy_handle(handle: cublasHandle_t) -> Result {
    // SAFETY: the caller's promise, so a handle that is not null owns one count of its `Arc`.
    unsafe {
        drop(state(handle)?);
        drop(Arc::from_raw(handle));
    }
    Ok(())
}

/// Moves a handle to a stream. Another stream takes a new rocBLAS handle, so keep one for each.
///
/// # Safety
/// The handle is null or alive. The stream is one of its device, and is not destroyed until the
/// handle has been destroyed or moved again.
pub unsafe fn set_stream(handle: cublasHandle_t, stream: cudaStream_t) -> Result {
    // SAFETY: the caller's promise.
    let mut state = unsafe { self::state(handle) }?;
    let (device, own) = (state.blas.stream().device(), state.blas.stream().as_raw());
    if stream == own || stream == state.raw_stream().status()? {
        return Ok(());
    }
    let stream = match stream.addr() {
        // In CUDA as in HIP, 0 and 1 are the null stream, and 2 is the per-thread stream.
        0 | 1 => null_stream(device.ordinal()),
        2 => Err(unsupported("a handle cannot follow the per-thread stream")
            .with_hint("pass the cu_stream of CudaContext::per_thread_stream")),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { Stream::borrow_raw(&device, stream) }),
    };
    stream.and_then(|stream| state.move_to(&stream)).status()
}
