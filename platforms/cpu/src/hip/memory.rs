//! Device, pinned, registered and managed memory.

use std::ffi::{c_int, c_uint, c_void};

use hip_sys::{hipError_t, hipMemoryAdvise, hipStream_t};
use rocm_core::Export;

use super::{Result, call, ordinal, pool, require};
use crate::engine::memory::{self, Kind};
use crate::engine::{self, Access, Work, capture, current_device, current_pose};
use crate::entry::put;
use crate::report::{ReportKind, report};

/// The ordinal that stands for the host in advice and prefetches.
const HOST: c_int = -1;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipMemGetInfo, hipMalloc, hipExtMallocWithFlags, hipHostMalloc, hipMallocManaged, hipFree,
        hipHostFree, hipHostRegister, hipHostUnregister, hipHostGetDevicePointer,
        hipMemPrefetchAsync, hipMemAdvise,
    )
}

pub(super) unsafe extern "C" fn set_bytes_in_use(start: *mut c_void, bytes: usize) {
    memory::set_bytes_in_use(start, bytes);
}

unsafe fn hipMemGetInfo(free: *mut usize, total: *mut usize) -> Result {
    let capacity = current_pose()?.memory;
    let unused = capacity - memory::used(current_device());
    for (out, bytes) in [(free, unused), (total, capacity)] {
        if !out.is_null() {
            // SAFETY: the caller passes a place for each result that it wants.
            unsafe { put(out, bytes) }?;
        }
    }
    Ok(())
}

unsafe fn allocate(out: *mut *mut c_void, kind: Kind, bytes: usize) -> Result {
    capture::forbid_unless_relaxed()?;
    // SAFETY: the caller passes a place for the result.
    unsafe {
        put(out, std::ptr::null_mut())?;
        Ok(put(out, memory::allocate(kind, bytes)?)?)
    }
}

unsafe fn hipMalloc(out: *mut *mut c_void, bytes: usize) -> Result {
    // SAFETY: the same contract.
    unsafe { allocate(out, Kind::Device, bytes) }
}

unsafe fn hipExtMallocWithFlags(out: *mut *mut c_void, bytes: usize, flags: c_uint) -> Result {
    require(flags <= hip_sys::hipDeviceMallocContiguous)?;
    // SAFETY: the same contract.
    unsafe { allocate(out, Kind::Device, bytes) }
}

unsafe fn hipHostMalloc(out: *mut *mut c_void, bytes: usize, flags: c_uint) -> Result {
    let both = hip_sys::hipHostMallocCoherent | hip_sys::hipHostMallocNonCoherent;
    require(flags & both != both)?;
    // SAFETY: the same contract.
    unsafe { allocate(out, Kind::Pinned, bytes) }
}

unsafe fn hipMallocManaged(out: *mut *mut c_void, bytes: usize, flags: c_uint) -> Result {
    let attachments = [hip_sys::hipMemAttachGlobal, hip_sys::hipMemAttachHost];
    require(bytes > 0 && attachments.contains(&flags))?;
    // SAFETY: the same contract.
    unsafe { allocate(out, Kind::Managed, bytes) }
}

fn free(pointer: *mut c_void, fits: fn(Kind) -> bool) -> Result {
    capture::forbid_unless_relaxed()?;
    if !pointer.is_null() {
        pool::give_back(memory::free(pointer, fits)?);
    }
    Ok(())
}

fn hipFree(pointer: *mut c_void) -> Result {
    free(pointer, |kind| kind.is_on_device() || kind == Kind::Managed)
}

fn hipHostFree(pointer: *mut c_void) -> Result {
    free(pointer, |kind| kind == Kind::Pinned)
}

fn hipHostRegister(start: *mut c_void, bytes: usize, _flags: c_uint) -> Result {
    capture::forbid_unless_relaxed()?;
    require(!start.is_null() && bytes > 0 && start.addr().checked_add(bytes).is_some())?;
    let is_new = memory::register(start, bytes).then_some(());
    is_new.ok_or(hipError_t::hipErrorHostMemoryAlreadyRegistered)
}

fn hipHostUnregister(start: *mut c_void) -> Result {
    require(!start.is_null())?;
    if memory::find(start).is_none() {
        report(
            ReportKind::Misuse,
            format_args!("{start:p} is not registered"),
        );
        return Err(hipError_t::hipErrorHostMemoryNotRegistered);
    }
    free(start, |kind| kind == Kind::Registered)
}

unsafe fn hipHostGetDevicePointer(
    out: *mut *mut c_void,
    host: *mut c_void,
    _flags: c_uint,
) -> Result {
    require(memory::find(host).is_some_and(|block| !block.kind.is_on_device()))?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, host) }?)
}

/// Checks that a range is within managed memory, and that `device` is the host or a device.
fn check_managed(start: *const c_void, bytes: usize, device: c_int) -> Result {
    require(bytes > 0 && memory::find(start).is_some_and(|block| block.kind == Kind::Managed))?;
    if device != HOST {
        ordinal(device)?;
    }
    Ok(engine::validate(Access::read(start, bytes))?)
}

fn hipMemPrefetchAsync(
    start: *const c_void,
    bytes: usize,
    device: c_int,
    stream: hipStream_t,
) -> Result {
    check_managed(start, bytes, device)?;
    // SAFETY: there is nothing to move, so the closure does nothing.
    let work = unsafe { Work::new([Access::unknown(start)], || ()) };
    Ok(engine::enqueue(stream, work.on_any_device())?)
}

fn hipMemAdvise(
    start: *const c_void,
    bytes: usize,
    advice: hipMemoryAdvise,
    device: c_int,
) -> Result {
    capture::forbid_unless_relaxed()?;
    require(matches!(advice.0, 1..=6 | 100 | 101))?;
    let names_device = matches!(
        advice,
        hipMemoryAdvise::hipMemAdviseSetPreferredLocation
            | hipMemoryAdvise::hipMemAdviseSetAccessedBy
            | hipMemoryAdvise::hipMemAdviseUnsetAccessedBy
    );
    check_managed(start, bytes, if names_device { device } else { HOST })
}
