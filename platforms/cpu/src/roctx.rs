//! ROCTX on the host: ranges are checked for balance, and nothing is recorded.

#![allow(non_snake_case)]

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ptr::without_provenance;

use rocm_core::{Export, exports};

use crate::engine::handle::{self, Object};
use crate::entry::infallible_entry;
use crate::report::{ReportKind, report};

thread_local! {
    static DEPTH: Cell<c_int> = const { Cell::new(0) };
}

struct Range;

impl Object for Range {
    const KIND: &'static str = "ROCTX range";
}

pub(crate) fn exports() -> Vec<Export> {
    exports!(roctx_sys: roctxMarkA, roctxRangePushA, roctxRangePop, roctxRangeStartA, roctxRangeStop)
}

extern "C" fn roctxMarkA(_message: *const c_char) {
    infallible_entry("roctxMarkA", (), || ());
}

extern "C" fn roctxRangePushA(_message: *const c_char) -> c_int {
    infallible_entry("roctxRangePushA", -1, || DEPTH.replace(DEPTH.get() + 1))
}

extern "C" fn roctxRangePop() -> c_int {
    infallible_entry("roctxRangePop", -1, || {
        let level = DEPTH.get() - 1;
        if level < 0 {
            report(ReportKind::Misuse, "this thread has no open range");
        }
        DEPTH.set(level.max(0));
        level
    })
}

extern "C" fn roctxRangeStartA(_message: *const c_char) -> u64 {
    infallible_entry("roctxRangeStartA", 0, || {
        handle::create::<_, ()>(Range).map_or(0, |range| range.addr() as u64)
    })
}

extern "C" fn roctxRangeStop(id: u64) {
    infallible_entry("roctxRangeStop", (), || {
        // There is no status to return, and a wrong identifier has been reported.
        let _ = handle::destroy::<Range>(without_provenance::<()>(id as usize));
    });
}
