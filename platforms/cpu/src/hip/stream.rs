//! Streams, events and host callbacks.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{with_exposed_provenance_mut, without_provenance_mut};

use hip_sys::{hipError_t, hipEvent_t, hipHostFn_t, hipStream_t};
use rocm_core::Export;

use super::{Result, call, require};
use crate::engine::stream::Options;
use crate::engine::{self, Stream, Work, capture, event};
use crate::entry::{put, put_with};

const LEAST_PRIORITY: c_int = 1;
const GREATEST_PRIORITY: c_int = -1;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipDeviceGetStreamPriorityRange, hipStreamCreate, hipStreamCreateWithFlags,
        hipStreamCreateWithPriority, hipStreamGetPriority, hipStreamDestroy, hipStreamSynchronize,
        hipStreamQuery, hipStreamWaitEvent, hipLaunchHostFunc, hipEventCreateWithFlags,
        hipEventRecord, hipEventQuery, hipEventSynchronize, hipEventElapsedTime, hipEventDestroy,
    )
}

unsafe fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) -> Result {
    for (out, priority) in [(least, LEAST_PRIORITY), (greatest, GREATEST_PRIORITY)] {
        if !out.is_null() {
            // SAFETY: the caller passes a place for each result that it wants.
            unsafe { put(out, priority) }?;
        }
    }
    Ok(())
}

unsafe fn create(out: *mut hipStream_t, flags: c_uint, priority: c_int) -> Result {
    require(flags <= hip_sys::hipStreamNonBlocking)?;
    let options = Options {
        non_blocking: flags == hip_sys::hipStreamNonBlocking,
        priority: priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY),
    };
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || Stream::create(options).map(Stream::raw)) }?)
}

unsafe fn hipStreamCreate(out: *mut hipStream_t) -> Result {
    // SAFETY: the same contract.
    unsafe { create(out, 0, 0) }
}

unsafe fn hipStreamCreateWithFlags(out: *mut hipStream_t, flags: c_uint) -> Result {
    // SAFETY: the same contract.
    unsafe { create(out, flags, 0) }
}

unsafe fn hipStreamCreateWithPriority(
    out: *mut hipStream_t,
    flags: c_uint,
    priority: c_int,
) -> Result {
    // SAFETY: the same contract.
    unsafe { create(out, flags, priority) }
}

unsafe fn hipStreamGetPriority(stream: hipStream_t, out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, Stream::from(stream).options()?.priority) }?)
}

fn hipStreamDestroy(stream: hipStream_t) -> Result {
    Ok(Stream::from(stream).destroy()?)
}

/// The host may not wait for a capturing stream, nor for any created stream during a capture that
/// is not relaxed.
pub(super) fn check_may_wait(stream: hipStream_t) -> Result {
    if !stream.is_null() && stream != hip_sys::hipStreamLegacy {
        capture::forbid_on(stream)?;
        capture::forbid_unless_relaxed()?;
    }
    Ok(())
}

fn hipStreamSynchronize(stream: hipStream_t) -> Result {
    check_may_wait(stream)?;
    Ok(engine::synchronize(stream)?)
}

fn ready(finished: bool) -> Result {
    finished.then_some(()).ok_or(hipError_t::hipErrorNotReady)
}

fn hipStreamQuery(stream: hipStream_t) -> Result {
    check_may_wait(stream)?;
    ready(Stream::from(stream).query()?)
}

fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> Result {
    require(flags == 0)?;
    event::order_after(event.addr(), stream.into())
}

unsafe fn hipLaunchHostFunc(
    stream: hipStream_t,
    function: hipHostFn_t,
    data: *mut c_void,
) -> Result {
    let function = function.ok_or(hipError_t::hipErrorInvalidValue)?;
    let data = data.expose_provenance();
    // SAFETY: the caller passes a function that takes this data, on any thread.
    let work = Work::host(move || unsafe { function(with_exposed_provenance_mut(data)) });
    Ok(engine::enqueue(stream, work)?)
}

unsafe fn hipEventCreateWithFlags(out: *mut hipEvent_t, flags: c_uint) -> Result {
    let timed = flags & hip_sys::hipEventDisableTiming == 0;
    require(!timed || flags & hip_sys::hipEventInterprocess == 0)?;
    // SAFETY: the caller passes a place for the result.
    unsafe { put_with(out, || Ok(without_provenance_mut(event::create(timed)))) }
}

fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> Result {
    Ok(event::record(event.addr(), stream.into())?)
}

fn hipEventQuery(event: hipEvent_t) -> Result {
    capture::forbid_unless_relaxed()?;
    ready(event::query(event.addr())?)
}

fn hipEventSynchronize(event: hipEvent_t) -> Result {
    capture::forbid_unless_relaxed()?;
    event::synchronize(event.addr())
}

unsafe fn hipEventElapsedTime(out: *mut f32, start: hipEvent_t, stop: hipEvent_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { put_with(out, || event::elapsed(start.addr(), stop.addr())) }
}

fn hipEventDestroy(event: hipEvent_t) -> Result {
    Ok(event::destroy(event.addr())?)
}
