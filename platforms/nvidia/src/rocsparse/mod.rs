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

pointers!(INVALID_POINTER);

/// cuSPARSE's default algorithm, in every routine.
const DEFAULT: c_int = 0;

/// The functions of rocSPARSE that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    cusparse::CUSPARSE.open()?;
    Ok([descriptor::exports(), product::exports(), solve::exports()].concat())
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
