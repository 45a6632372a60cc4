//! RCCL on the host, with ranks on the devices of one process or in processes of one machine.
//!
//! Every operation is an exchange of messages, and ends only when each rank that takes part has
//! reached it. Ranks that disagree on it are reported. As on a GPU, nobody notices a rank that has
//! died: the others wait until they are aborted. Graph capture is refused.

#![allow(non_snake_case)]

mod communicator;
mod exchange;
mod group;
mod mail;
mod operations;
mod reduction;

use std::ffi::c_int;

use rccl_sys::ncclResult_t;
use rocm_core::Export;

use crate::entry::{Failure, put};
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, ncclResult_t>;

const INVALID: ncclResult_t = ncclResult_t::ncclInvalidArgument;

pub(crate) fn exports() -> Vec<Export> {
    let own = entries!(rccl_sys: ncclGetVersion);
    let parts = [
        communicator::exports(),
        group::exports(),
        operations::exports(),
    ];
    [own, parts.concat(), reduction::exports()].concat()
}

code!(ncclResult_t);

impl From<Failure> for ncclResult_t {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle | Failure::InvalidPointer => INVALID,
            Failure::Internal => Self::ncclInternalError,
            _ => Self::ncclUnhandledCudaError,
        }
    }
}

/// Reports a broken rule, and gives the status for it.
fn misuse(why: impl std::fmt::Display) -> ncclResult_t {
    report(ReportKind::Misuse, why);
    ncclResult_t::ncclInvalidUsage
}

/// `rank` as an index, if it is one of `size`.
fn rank_among(rank: c_int, size: usize) -> Result<usize> {
    let rank = usize::try_from(rank).ok();
    rank.filter(|&rank| rank < size).ok_or(INVALID)
}

unsafe fn ncclGetVersion(out: *mut c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, rccl_sys::NCCL_VERSION_CODE as c_int) }?)
}
