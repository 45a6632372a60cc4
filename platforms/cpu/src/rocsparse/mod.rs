//! rocSPARSE on the host.
//!
//! Work decodes a matrix's indices each time it runs, and reports those that a kernel would follow
//! out of its arrays.

mod array;
mod combine;
mod dense;
mod factor;
mod handle;
mod matrix;
mod product;
mod solve;
mod vector;

use std::ffi::c_void;

use rocm_core::Export;
use rocsparse_sys::rocsparse_status as Status;

use crate::engine::Access;
use crate::entry::{Failure, put};

type Result<T = ()> = std::result::Result<T, Status>;

const INVALID_POINTER: Status = Status::rocsparse_status_invalid_pointer;
const INVALID_SIZE: Status = Status::rocsparse_status_invalid_size;
const INVALID_VALUE: Status = Status::rocsparse_status_invalid_value;
const NOT_IMPLEMENTED: Status = Status::rocsparse_status_not_implemented;

/// What every routine asks for, so that a missing or short workspace shows.
const WORKSPACE: usize = 256;

pub(crate) fn exports() -> Vec<Export> {
    let families = [
        combine::exports,
        dense::exports,
        factor::exports,
        handle::exports,
        matrix::exports,
        product::exports,
        solve::exports,
        vector::exports,
    ];
    families.iter().flat_map(|family| family()).collect()
}

/// Fails with `status` unless `holds`.
fn require(holds: bool, status: Status) -> Result {
    if holds { Ok(()) } else { Err(status) }
}

fn size(count: impl Into<i64>) -> Result<usize> {
    usize::try_from(count.into()).or(Err(INVALID_SIZE))
}

fn workspace(start: *mut c_void) -> Access {
    Access::write(start, WORKSPACE)
}

/// # Safety
/// `out` is null or valid for a write.
unsafe fn ask_for_workspace(out: *mut usize) -> Result {
    // SAFETY: the caller's promise.
    Ok(unsafe { put(out, WORKSPACE) }?)
}

/// Reads an option that is passed by address.
///
/// # Safety
/// `start` is null or valid for a read of `bytes`.
unsafe fn option(start: *const c_void, bytes: usize) -> Result<u32> {
    require(!start.is_null(), INVALID_POINTER)?;
    require(bytes == size_of::<u32>(), INVALID_SIZE)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { start.cast::<u32>().read_unaligned() })
}

code!(Status);

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::OutOfMemory => Self::rocsparse_status_memory_error,
            Failure::InvalidHandle | Failure::InvalidPointer => INVALID_POINTER,
            _ => Self::rocsparse_status_internal_error,
        }
    }
}
