//! Streams and host callbacks.

use std::ffi::{c_int, c_uint, c_void};

use hip_sys::{
    hipError_t, hipEvent_t, hipHostFn_t, hipStream_t, hipStreamCaptureMode, hipStreamCaptureStatus,
};
use rocm_core::Export;

use super::{Outcome, forward, on_device};
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipDeviceGetStreamPriorityRange, hipStreamCreateWithFlags, hipStreamCreateWithPriority,
        hipStreamGetPriority, hipStreamDestroy, hipStreamSynchronize,
        hipStreamQuery, hipStreamWaitEvent, hipLaunchHostFunc,
    )
}

forward! {
    hipDeviceGetStreamPriorityRange =>
        cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int);
    hipStreamCreateWithPriority =>
        cuStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, priority: c_int);
    hipStreamGetPriority => cuStreamGetPriority(stream: hipStream_t, priority: *mut c_int);
    hipStreamSynchronize => cuStreamSynchronize(stream: hipStream_t);
    hipStreamQuery => cuStreamQuery(stream: hipStream_t);
    hipStreamWaitEvent => cuStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint);
    hipLaunchHostFunc =>
        cuLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, data: *mut c_void);
}

unsafe extern "C" fn hipStreamCreateWithFlags(
    stream: *mut hipStream_t,
    flags: c_uint,
) -> hipError_t {
    // SAFETY: the contract is the same.
    unsafe { hipStreamCreateWithPriority(stream, flags, 0) }
}

/// HIP waits for the stream's work here, and CUDA does not.
unsafe extern "C" fn hipStreamDestroy(stream: hipStream_t) -> hipError_t {
    on_device(|| {
        // The null, legacy and per-thread streams.
        if stream.addr() <= 2 {
            return Err(hipError_t::hipErrorInvalidHandle);
        }
        // SAFETY: the caller passes a live stream, and gives it up.
        unsafe {
            let drained = drain(stream);
            cuStreamDestroy_v2(stream).check().and(drained)
        }
    })
}

/// Waits for `stream` without disturbing any capture.
///
/// # Safety
/// `stream` is live.
unsafe fn drain(stream: hipStream_t) -> Outcome {
    let mut capture = hipStreamCaptureStatus::hipStreamCaptureStatusNone;
    let mut mode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
    // SAFETY: the stream is live, and the locals are writable.
    unsafe {
        cuStreamIsCapturing(stream, &mut capture).check()?;
        if capture != hipStreamCaptureStatus::hipStreamCaptureStatusNone {
            return Ok(());
        }
        cuThreadExchangeStreamCaptureMode(&mut mode).check()?;
        let waited = cuStreamSynchronize(stream).check();
        cuThreadExchangeStreamCaptureMode(&mut mode)
            .check()
            .and(waited)
    }
}
