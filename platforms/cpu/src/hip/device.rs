//! Versions, the current device, peers and limits.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::Mutex;

use hip_sys::{hipError_t, hipLimit_t};
use rocm_core::{Export, exports};

use super::{Result, call, call_without_device, ordinal, require};
use crate::engine::{self, capture, current_device, current_pose, memory};
use crate::entry::put;
use crate::{lock, pose};

const MAX_STACK: usize = 128 << 10;
const MAX_SCRATCH: usize = 1 << 30;

/// The limits that have been set, by device and limit.
static LIMITS: Mutex<BTreeMap<(usize, c_uint), usize>> = Mutex::new(BTreeMap::new());

pub(super) fn exports() -> Vec<Export> {
    exports!(hip_sys:
        hipInit, hipRuntimeGetVersion, hipDriverGetVersion, hipGetDeviceCount, hipGetDevice,
        hipSetDevice, hipDeviceSynchronize, hipDeviceCanAccessPeer, hipDeviceEnablePeerAccess,
        hipDeviceDisablePeerAccess, hipDeviceGetLimit, hipDeviceSetLimit,
    )
}

extern "C" fn hipInit(flags: c_uint) -> hipError_t {
    call("hipInit", || require(flags == 0))
}

unsafe fn version(name: &'static str, out: *mut c_int) -> hipError_t {
    // SAFETY: the caller passes a place for the result.
    call_without_device(name, || Ok(unsafe { put(out, hip_sys::HIP_VERSION as _) }?))
}

unsafe extern "C" fn hipRuntimeGetVersion(out: *mut c_int) -> hipError_t {
    // SAFETY: the same contract.
    unsafe { version("hipRuntimeGetVersion", out) }
}

unsafe extern "C" fn hipDriverGetVersion(out: *mut c_int) -> hipError_t {
    // SAFETY: the same contract.
    unsafe { version("hipDriverGetVersion", out) }
}

unsafe extern "C" fn hipGetDeviceCount(out: *mut c_int) -> hipError_t {
    call_without_device("hipGetDeviceCount", || {
        // SAFETY: the caller passes a place for the result.
        unsafe { put(out, pose::devices().len() as c_int) }?;
        Ok(current_pose().map(drop)?)
    })
}

unsafe extern "C" fn hipGetDevice(out: *mut c_int) -> hipError_t {
    call("hipGetDevice", || {
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, current_device() as c_int) }?)
    })
}

extern "C" fn hipSetDevice(device: c_int) -> hipError_t {
    call("hipSetDevice", || {
        ordinal(device).map(engine::set_current_device)
    })
}

extern "C" fn hipDeviceSynchronize() -> hipError_t {
    call("hipDeviceSynchronize", || {
        capture::forbid_always()?;
        Ok(engine::synchronize_device(current_device())?)
    })
}

unsafe extern "C" fn hipDeviceCanAccessPeer(
    out: *mut c_int,
    device: c_int,
    peer: c_int,
) -> hipError_t {
    call("hipDeviceCanAccessPeer", || {
        let possible = are_peers(ordinal(device)?, ordinal(peer)?);
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, possible.into()) }?)
    })
}

/// Any two discrete devices can reach each other.
fn are_peers(device: usize, peer: usize) -> bool {
    let devices = pose::devices();
    device != peer && !devices[device].integrated && !devices[peer].integrated
}

fn set_peer_access(peer: c_int, enabled: bool, unchanged: hipError_t) -> Result {
    let (device, peer) = (current_device(), ordinal(peer)?);
    if !are_peers(device, peer) {
        return Err(hipError_t::hipErrorInvalidDevice);
    }
    let changed = memory::set_peer_access(device, peer, enabled);
    changed.then_some(()).ok_or(unchanged)
}

extern "C" fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> hipError_t {
    call("hipDeviceEnablePeerAccess", || {
        require(flags == 0)?;
        set_peer_access(peer, true, hipError_t::hipErrorPeerAccessAlreadyEnabled)
    })
}

extern "C" fn hipDeviceDisablePeerAccess(peer: c_int) -> hipError_t {
    call("hipDeviceDisablePeerAccess", || {
        set_peer_access(peer, false, hipError_t::hipErrorPeerAccessNotEnabled)
    })
}

unsafe extern "C" fn hipDeviceGetLimit(out: *mut usize, limit: hipLimit_t) -> hipError_t {
    call("hipDeviceGetLimit", || {
        let default = match limit {
            hipLimit_t::hipLimitStackSize => 1024,
            hipLimit_t::hipLimitMallocHeapSize => 8 << 20,
            hipLimit_t::hipExtLimitScratchMin => 0,
            hipLimit_t::hipExtLimitScratchMax | hipLimit_t::hipExtLimitScratchCurrent => {
                MAX_SCRATCH
            }
            _ => return Err(hipError_t::hipErrorUnsupportedLimit),
        };
        let set = lock(&LIMITS).get(&(current_device(), limit.0)).copied();
        // SAFETY: the caller passes a place for the result.
        Ok(unsafe { put(out, set.unwrap_or(default)) }?)
    })
}

extern "C" fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) -> hipError_t {
    call("hipDeviceSetLimit", || {
        let most = match limit {
            hipLimit_t::hipLimitStackSize => MAX_STACK,
            hipLimit_t::hipLimitMallocHeapSize => current_pose()?.memory,
            hipLimit_t::hipExtLimitScratchCurrent => MAX_SCRATCH,
            _ => return Err(hipError_t::hipErrorUnsupportedLimit),
        };
        require(value <= most)?;
        lock(&LIMITS).insert((current_device(), limit.0), value);
        Ok(())
    })
}
