//! Explaining RCCL's refusal to start without `HSA_NO_SCRATCH_RECLAIM=1`.
//!
//! RCCL 2.27 checks the variable once, in the first call that makes an identifier or a
//! communicator. If device 0 is a gfx942 or gfx950 whose MEC firmware is old or cannot be read,
//! that call and every later one gives a bare `ncclSystemError`. The check came with
//! <https://github.com/ROCm/rccl/pull/1867>.

use std::sync::atomic::{AtomicBool, Ordering};

use hip::{Device, Error, Result};

use crate::sys;

const VARIABLE: &str = "HSA_NO_SCRATCH_RECLAIM";

/// The architectures that RCCL checks, each with the first firmware that passes.
const FIRMWARE: [(&str, u32); 2] = [("gfx942", 177), ("gfx950", 24)];

/// Whether RCCL has passed its check, which rules it out as the cause of any later error.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Takes the outcome of a call that starts RCCL, and adds a hint if the check can be the cause.
pub(crate) fn explain<T>(outcome: Result<T>) -> Result<T> {
    HAS_STARTED.fetch_or(outcome.is_ok(), Ordering::Relaxed);
    outcome.map_err(|error| match suspect(&error) {
        Some((arch, firmware)) => error.with_hint(format_args!(
            "RCCL can refuse to start on {arch} if the GPU's MEC firmware is older than \
             {firmware} or cannot be read: run the program with {VARIABLE}=1, or update the \
             firmware; NCCL_DEBUG=WARN shows RCCL's own reason"
        )),
        None => error,
    })
}

/// Device 0's entry of [`FIRMWARE`], if the check can have caused `error`.
fn suspect(error: &Error) -> Option<(&'static str, u32)> {
    let refusal = i64::from(sys::ncclResult_t::ncclSystemError.0);
    if error.vendor_status()?.code != refusal
        || HAS_STARTED.load(Ordering::Relaxed)
        || std::env::var_os(VARIABLE).is_some_and(|value| value == "1")
    {
        return None;
    }
    let device = Device::new(0).ok()?;
    let arch = &device.properties().arch;
    FIRMWARE
        .into_iter()
        .find(|(name, _)| arch.starts_with(name))
}
