//! rocSPARSE on cuSPARSE's generic interface.
//!
//! Handles and the descriptors of vectors and dense matrices are cuSPARSE's own. cuSPARSE keeps an
//! analysis in the caller's workspace, which rocSPARSE lets the caller free or reuse, so here the
//! descriptor that was analysed owns that memory.

mod cusparse;
mod descriptor;
mod product;
mod solve;

use std::ffi::{c_int, c_void};

use rocm_core::{Export, Result};
use rocsparse_sys::rocsparse_status as Status;

use crate::cuda::driver::{CUresult, cuMemAlloc_v2, cuMemFree_v2};

/// The result of a step of a rocSPARSE function.
type Outcome<T = ()> = Result<T, Status>;

const INVALID_POINTER: Status = Status::rocsparse_status_invalid_pointer;
const INVALID_VALUE: Status = Status::rocsparse_status_invalid_value;
const NOT_IMPLEMENTED: Status = Status::rocsparse_status_not_implemented;

/// cuSPARSE's default algorithm, in every routine.
const DEFAULT: c_int = 0;

/// The functions of rocSPARSE that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cusparse::CUSPARSE.open()?;
    Ok([descriptor::exports(), product::exports(), solve::exports()].concat())
}

/// Runs the body of a rocSPARSE function.
#[inline]
fn status_of(body: impl FnOnce() -> Outcome) -> Status {
    body().map_or_else(|status| status, |()| Status::rocsparse_status_success)
}

/// Stores an out-parameter.
///
/// # Safety
/// `out` is null or writable.
unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
    // SAFETY: the contract is the same.
    unsafe { crate::hip::put(out, value) }.or(Err(INVALID_POINTER))
}

/// The value behind a descriptor that is a box of ours.
///
/// # Safety
/// `raw` is null, or a live boxed `T` that nothing else is using.
#[inline]
unsafe fn unboxed<'a, T>(raw: *const impl Sized) -> Outcome<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { raw.cast::<T>().cast_mut().as_mut() }.ok_or(INVALID_POINTER)
}

/// The body of a function that destroys a box of ours.
///
/// # Safety
/// As for [`unboxed`], and it is never used again.
unsafe fn destroy<T>(raw: *const impl Sized) -> Status {
    // SAFETY: the caller's promise.
    status_of(|| unsafe { unboxed::<T>(raw).map(|value| drop(Box::from_raw(value))) })
}

/// Device memory that a descriptor owns.
struct Memory(*mut c_void);

impl Memory {
    fn new(bytes: usize) -> Outcome<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: `start` is writable.
        match unsafe { cuMemAlloc_v2(&mut start, bytes.max(1)) } {
            CUresult::SUCCESS => Ok(Self(start)),
            _ => Err(Status::rocsparse_status_memory_error),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the call waits for work that uses it.
        let _ = unsafe { cuMemFree_v2(self.0) };
    }
}
