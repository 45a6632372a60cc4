//! rocRAND on the host.
//!
//! Philox and the Threefry engines give rocRAND's bits, and so do the first 16 dimensions of the
//! plain Sobol engines. The other engines give sound sequences of their own.

mod engines;
mod generate;
mod generator;
mod sample;

use std::ffi::c_int;

use rocm_core::Export;
use rocrand_sys::rocrand_status;

use crate::entry::{Failure, put};

type Result<T = ()> = std::result::Result<T, rocrand_status>;

pub(crate) fn exports() -> Vec<Export> {
    let own = entries!(rocrand_sys: rocrand_get_version);
    [own, generator::exports(), generate::exports()].concat()
}

code!(rocrand_status);

impl From<Failure> for rocrand_status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle => Self::ROCRAND_STATUS_NOT_CREATED,
            Failure::InvalidPointer => Self::ROCRAND_STATUS_OUT_OF_RANGE,
            Failure::OutOfMemory => Self::ROCRAND_STATUS_ALLOCATION_FAILED,
            _ => Self::ROCRAND_STATUS_INTERNAL_ERROR,
        }
    }
}

unsafe fn rocrand_get_version(out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, rocrand_sys::ROCRAND_VERSION as c_int) }?)
}
