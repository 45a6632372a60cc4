//! ROCTX on NVTX. Without NVTX's library, ranges nest as they do with no profiler attached.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rocm_core::Export;

use crate::cuda::{SharedLibrary, functions};

static NVTX: SharedLibrary = SharedLibrary::new(
    "NVTX",
    &[(0, "libnvtx3interop.so.1"), (0, "libnvToolsExt.so.1")],
);

functions! {
    NVTX -> (), missing ();
    fn nvtxMarkA(message: *const c_char);
    fn nvtxRangeEnd(id: u64);
}

functions! {
    NVTX -> c_int, missing 0;
    fn nvtxRangePushA(message: *const c_char);
    fn nvtxRangePop();
}

functions! {
    NVTX -> u64, missing 0;
    fn nvtxRangeStartA(message: *const c_char);
}

// NVTX gives levels and ids only under a profiler, so both are counted here.
thread_local! {
    static DEPTH: Cell<c_int> = const { Cell::new(0) };
}
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// The profiler's ids for the open ranges that it knows of.
fn profiled() -> MutexGuard<'static, BTreeMap<u64, u64>> {
    static PROFILED: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    PROFILED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn exports() -> Vec<Export> {
    rocm_core::exports!(roctx_sys:
        roctxMarkA, roctxRangePushA, roctxRangePop, roctxRangeStartA, roctxRangeStop,
    )
}

unsafe extern "C" fn roctxMarkA(message: *const c_char) {
    // SAFETY: the caller passes a C string.
    unsafe { nvtxMarkA(message) }
}

unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    // SAFETY: the caller passes a C string.
    unsafe { nvtxRangePushA(message) };
    DEPTH.replace(DEPTH.get().saturating_add(1))
}

extern "C" fn roctxRangePop() -> c_int {
    let level = DEPTH.get() - 1;
    if level >= 0 {
        DEPTH.set(level);
        // SAFETY: the call has no preconditions.
        unsafe { nvtxRangePop() };
    }
    level
}

unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    // SAFETY: the caller passes a C string.
    let theirs = unsafe { nvtxRangeStartA(message) };
    if theirs != 0 {
        profiled().insert(id, theirs);
    }
    id
}

extern "C" fn roctxRangeStop(id: u64) {
    let theirs = profiled().remove(&id);
    if let Some(theirs) = theirs {
        // SAFETY: NVTX gave out this id, and it is ended once.
        unsafe { nvtxRangeEnd(theirs) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_nest_and_have_their_own_ids() {
        let name = c"range".as_ptr();
        // SAFETY: `name` is a C string.
        let (levels, ids) = unsafe {
            (
                [roctxRangePushA(name), roctxRangePushA(name)],
                [roctxRangeStartA(name), roctxRangeStartA(name)],
            )
        };
        assert_eq!(levels, [0, 1]);
        assert_eq!([(); 4].map(|()| roctxRangePop()), [1, 0, -1, -1]);
        assert_ne!(ids[0], ids[1]);
        ids.into_iter().for_each(|id| roctxRangeStop(id));
    }
}
