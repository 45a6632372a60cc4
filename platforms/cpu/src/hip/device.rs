//! Versions, the current device, peers and limits.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::Mutex;

use hip_sys::{hipError_t, hipLimit_t};
use rocm_core::Export;

use super::{Result, call, call_without_device, ordinal, require};
use crate::engine::{self, capture, current_device, current_pose, memory};
use crate::entry::put;
use crate::{lock, pose};

const MAX_STACK: usize = 128 << 10;
const MAX_SCRATCH: usize = 1 << 30;

/// The limits that have been set, by device and limit.
static LIMITS: Mutex<BTreeMap<(usize, c_uint), usize>> = Mutex::new(BTreeMap::new());

pub(super) fn exports() -> Vec<Export> {
    let with_device = entries!(hip_sys by call:
        hipInit, hipGetDevice, hipSetDevice, hipDeviceSynchronize, hipDeviceCanAccessPeer,
        hipDeviceEnablePeerAccess, hipDeviceGetLimit, hipDeviceSetLimit,
    );
    let others = entries!(hip_sys by call_without_device: hipRuntimeGetVersion, hipGetDeviceCount);
    [with_device, others].concat()
}

fn hipInit(flags: c_uint) -> Result {
    require(flags == 0)
}

unsafe fn hipRuntimeGetVersion(out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, hip_sys::HIP_VERSION as _) }?)
}

unsafe fn hipGetDeviceCount(out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { put(out, pose::devices().len() as c_int) }?;
    Ok(current_pose().map(drop)?)
}

unsafe fn hipGetDevice(out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, current_device() as c_int) }?)
}

fn hipSetDevice(device: c_int) -> Result {
    ordinal(device).map(engine::set_current_device)
}

fn hipDeviceSynchronize() -> Result {
    capture::forbid_always()?;
    Ok(engine::synchronize_device(current_device())?)
}

unsafe fn hipDeviceCanAccessPeer(out: *mut c_int, device: c_int, peer: c_int) -> Result {
    let possible = are_peers(ordinal(device)?, ordinal(peer)?);
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, possible.into()) }?)
}

/// Any two discrete devices can reach each other.
fn are_peers(device: usize, peer: usize) -> bool {
    let devices = pose::devices();
    device != peer && !devices[device].integrated && !devices[peer].integrated
}

fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> Result {
    require(flags == 0)?;
    let (device, peer) = (current_device(), ordinal(peer)?);
    if !are_peers(device, peer) {
        return Err(hipError_t::hipErrorInvalidDevice);
    }
    let is_new = memory::enable_peer_access(device, peer).then_some(());
    is_new.ok_or(hipError_t::hipErrorPeerAccessAlreadyEnabled)
}

unsafe fn hipDeviceGetLimit(out: *mut usize, limit: hipLimit_t) -> Result {
    let default = match limit {
        hipLimit_t::hipLimitStackSize => 1024,
        hipLimit_t::hipLimitMallocHeapSize => 8 << 20,
        hipLimit_t::hipExtLimitScratchMin => 0,
        hipLimit_t::hipExtLimitScratchMax | hipLimit_t::hipExtLimitScratchCurrent => MAX_SCRATCH,
        _ => return Err(hipError_t::hipErrorUnsupportedLimit),
    };
    let set = lock(&LIMITS).get(&(current_device(), limit.0)).copied();
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, set.unwrap_or(default)) }?)
}

fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) -> Result {
    let most = match limit {
        hipLimit_t::hipLimitStackSize => MAX_STACK,
        hipLimit_t::hipLimitMallocHeapSize => current_pose()?.memory,
        hipLimit_t::hipExtLimitScratchCurrent => MAX_SCRATCH,
        _ => return Err(hipError_t::hipErrorUnsupportedLimit),
    };
    require(value <= most)?;
    lock(&LIMITS).insert((current_device(), limit.0), value);
    Ok(())
}
