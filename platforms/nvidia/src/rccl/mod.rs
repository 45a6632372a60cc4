//! RCCL on NCCL.
//!
//! The two agree on their types and statuses. Gather, scatter and all-to-all, which NCCL lacks or
//! has only lately, are groups of sends and receives.

mod exchange;
mod nccl;

use std::ffi::c_int;

use nccl::{NCCL, ncclCommInitRankConfig};
use rccl_sys::{ncclComm_t, ncclConfig_t, ncclResult_t, ncclUniqueId};
use rocm_core::{Export, Result, exports};

use crate::cuda::context;

/// The functions of RCCL that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    NCCL.open()?;
    let own = exports!(rccl_sys: ncclCommInitRankConfig = init_rank);
    Ok([own, nccl::exports(), exchange::exports()].concat())
}

unsafe extern "C" fn init_rank(
    out: *mut ncclComm_t,
    size: c_int,
    id: ncclUniqueId,
    rank: c_int,
    config: *mut ncclConfig_t,
) -> ncclResult_t {
    if context::current_device().is_err() {
        return ncclResult_t::ncclUnhandledCudaError;
    }
    // SAFETY: the caller's contract is NCCL's, and the configuration says how long it is.
    unsafe { ncclCommInitRankConfig(out, size, id, rank, config) }
}
