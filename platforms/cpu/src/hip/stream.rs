//! Streams, events and host callbacks.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{with_exposed_provenance_mut, without_provenance_mut};

use hip_sys::{hipError_t, hipEvent_t, hipHostFn_t, hipStream_t};
use rocm_core::{Export, exports};

use super::{Result, call, require};
use crate::engine::stream::Options;
use crate::engine::{self, Stream, Work, capture, event};
use crate::entry::{put, put_with};

const LEAST_PRIORITY: c_int = 1;
const GREATEST_PRIORITY: c_int = -1;

pub(super) fn exports() -> Vec<Export> {
    exports!(hip_sys:
        hipDeviceGetStreamPriorityRange, hipStreamCreate, hipStreamCreateWithFlags,
        hipStreamCreateWithPriority, hipStreamGetPriority, hipStreamGetFlags, hipStreamGetDevice,
        hipStreamDestroy, hipStreamSynchronize, hipStreamQuery, hipStreamWaitEvent,
        hipLaunchHostFunc, hipEventCreateWithFlags, hipEventRecord, hipEventQuery,
        hipEventSynchronize, hipEventElapsedTime, hipEventDestroy,
    )
}

unsafe extern "C" fn hipDeviceGetStreamPriorityRange(
    least: *mut c_int,
    greatest: *mut c_int,
) -> hipError_t {
    call("hipDeviceGetStreamPriorityRange", || {
        for (out, priority) in [(least, LEAST_PRIORITY), (greatest, GREATEST_PRIORITY)] {
            if !out.is_null() {
                // SAFETY: the caller passes a place for each result that it wants.
                unsafe { put(out, priority) }?;
            }
        }
        Ok(())
    })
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

unsafe extern "C" fn hipStreamCreate(out: *mut hipStream_t) -> hipError_t {
    // SAFETY: the same contract.
    call("hipStreamCreate", || unsafe { create(out, 0, 0) })
}

unsafe extern "C" fn hipStreamCreateWithFlags(out: *mut hipStream_t, flags: c_uint) -> hipError_t {
    // SAFETY: the same contract.
    call("hipStreamCreateWithFlags", || unsafe {
        create(out, flags, 0)
    })
}

unsafe extern "C" fn hipStreamCreateWithPriority(
    out: *mut hipStream_t,
    flags: c_uint,
    priority: c_int,
) -> hipError_t {
    // SAFETY: the same contract.
    call("hipStreamCreateWithPriority", || unsafe {
        create(out, flags, priority)
    })
}

unsafe extern "C" fn hipStreamGetPriority(stream: hipStream_t, out: *mut c_int) -> hipError_t {
    call("hipStreamGetPriority", || {
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, Stream::from(stream).options()?.priority) }?)
    })
}

unsafe extern "C" fn hipStreamGetFlags(stream: hipStream_t, out: *mut c_uint) -> hipError_t {
    call("hipStreamGetFlags", || {
        require(!stream.is_null())?;
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, Stream::from(stream).options()?.non_blocking.into()) }?)
    })
}

unsafe extern "C" fn hipStreamGetDevice(stream: hipStream_t, out: *mut c_int) -> hipError_t {
    call("hipStreamGetDevice", || {
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, Stream::from(stream).device()? as c_int) }?)
    })
}

extern "C" fn hipStreamDestroy(stream: hipStream_t) -> hipError_t {
    call("hipStreamDestroy", || Ok(Stream::from(stream).destroy()?))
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

extern "C" fn hipStreamSynchronize(stream: hipStream_t) -> hipError_t {
    call("hipStreamSynchronize", || {
        check_may_wait(stream)?;
        Ok(engine::synchronize(stream)?)
    })
}

fn ready(finished: bool) -> Result {
    finished.then_some(()).ok_or(hipError_t::hipErrorNotReady)
}

extern "C" fn hipStreamQuery(stream: hipStream_t) -> hipError_t {
    call("hipStreamQuery", || {
        check_may_wait(stream)?;
        ready(Stream::from(stream).query()?)
    })
}

extern "C" fn hipStreamWaitEvent(
    stream: hipStream_t,
    event: hipEvent_t,
    flags: c_uint,
) -> hipError_t {
    call("hipStreamWaitEvent", || {
        require(flags == 0)?;
        event::order_after(event.addr(), stream.into())
    })
}

unsafe extern "C" fn hipLaunchHostFunc(
    stream: hipStream_t,
    function: hipHostFn_t,
    data: *mut c_void,
) -> hipError_t {
    call("hipLaunchHostFunc", || {
        let function = function.ok_or(hipError_t::hipErrorInvalidValue)?;
        let data = data.expose_provenance();
        // SAFETY: the caller passes a function that takes this data, on any thread.
        let work = Work::host(move || unsafe { function(with_exposed_provenance_mut(data)) });
        Ok(engine::enqueue(stream, work)?)
    })
}

unsafe extern "C" fn hipEventCreateWithFlags(out: *mut hipEvent_t, flags: c_uint) -> hipError_t {
    call("hipEventCreateWithFlags", || {
        let timed = flags & hip_sys::hipEventDisableTiming == 0;
        require(!timed || flags & hip_sys::hipEventInterprocess == 0)?;
        // SAFETY: the caller passes a place for the result.
        unsafe { put_with(out, || Ok(without_provenance_mut(event::create(timed)))) }
    })
}

extern "C" fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t {
    call("hipEventRecord", || {
        Ok(event::record(event.addr(), stream.into())?)
    })
}

extern "C" fn hipEventQuery(event: hipEvent_t) -> hipError_t {
    call("hipEventQuery", || {
        capture::forbid_unless_relaxed()?;
        ready(event::query(event.addr())?)
    })
}

extern "C" fn hipEventSynchronize(event: hipEvent_t) -> hipError_t {
    call("hipEventSynchronize", || {
        capture::forbid_unless_relaxed()?;
        event::synchronize(event.addr())
    })
}

unsafe extern "C" fn hipEventElapsedTime(
    out: *mut f32,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> hipError_t {
    // SAFETY: the caller passes a place for the result.
    call("hipEventElapsedTime", || unsafe {
        put_with(out, || event::elapsed(start.addr(), stop.addr()))
    })
}

extern "C" fn hipEventDestroy(event: hipEvent_t) -> hipError_t {
    call("hipEventDestroy", || Ok(event::destroy(event.addr())?))
}
