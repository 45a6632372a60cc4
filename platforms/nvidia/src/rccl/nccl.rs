//! NCCL's library, and the functions that RCCL has in the same form.

use std::ffi::{c_int, c_void};

use rccl_sys::{
    hipStream_t, ncclComm_t, ncclConfig_t, ncclDataType_t, ncclRedOp_t, ncclResult_t,
    ncclScalarResidence_t, ncclUniqueId,
};
use rocm_core::{Export, exports};

use crate::cuda::{SharedLibrary, functions};

pub(super) static NCCL: SharedLibrary = SharedLibrary::new("NCCL", &[(0, "libnccl.so.2")]);

functions! {
    NCCL -> ncclResult_t, missing ncclResult_t::ncclInvalidUsage;
    fn ncclCommInitRankConfig(out: *mut ncclComm_t, size: c_int, id: ncclUniqueId, rank: c_int, config: *mut ncclConfig_t);
}

/// Declares NCCL's functions, and exports each as RCCL's of the same name.
macro_rules! shared {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        functions! {
            NCCL -> ncclResult_t, missing ncclResult_t::ncclInvalidUsage;
            $(fn $name($($argument: $type),*);)*
        }

        pub(super) fn exports() -> Vec<Export> {
            exports!(rccl_sys: $($name = {
                unsafe extern "C" fn forward($($argument: $type),*) -> ncclResult_t {
                    // SAFETY: the caller's contract is NCCL's.
                    unsafe { $name($($argument),*) }
                }
                forward
            }),*)
        }
    };
}

shared! {
    fn ncclGetVersion(out: *mut c_int);
    fn ncclGetUniqueId(out: *mut ncclUniqueId);
    fn ncclCommSplit(comm: ncclComm_t, color: c_int, key: c_int, out: *mut ncclComm_t, config: *mut ncclConfig_t);
    fn ncclCommDestroy(comm: ncclComm_t);
    fn ncclCommAbort(comm: ncclComm_t);
    fn ncclCommGetAsyncError(comm: ncclComm_t, out: *mut ncclResult_t);
    fn ncclCommCount(comm: ncclComm_t, out: *mut c_int);
    fn ncclCommUserRank(comm: ncclComm_t, out: *mut c_int);
    fn ncclGroupStart();
    fn ncclGroupEnd();
    fn ncclRedOpCreatePreMulSum(out: *mut ncclRedOp_t, scalar: *mut c_void, ty: ncclDataType_t, residence: ncclScalarResidence_t, comm: ncclComm_t);
    fn ncclRedOpDestroy(op: ncclRedOp_t, comm: ncclComm_t);

    fn ncclAllReduce(from: *const c_void, to: *mut c_void, count: usize, ty: ncclDataType_t, op: ncclRedOp_t, comm: ncclComm_t, stream: hipStream_t);
    fn ncclReduce(from: *const c_void, to: *mut c_void, count: usize, ty: ncclDataType_t, op: ncclRedOp_t, root: c_int, comm: ncclComm_t, stream: hipStream_t);
    fn ncclReduceScatter(from: *const c_void, to: *mut c_void, count: usize, ty: ncclDataType_t, op: ncclRedOp_t, comm: ncclComm_t, stream: hipStream_t);
    fn ncclBroadcast(from: *const c_void, to: *mut c_void, count: usize, ty: ncclDataType_t, root: c_int, comm: ncclComm_t, stream: hipStream_t);
    fn ncclAllGather(from: *const c_void, to: *mut c_void, count: usize, ty: ncclDataType_t, comm: ncclComm_t, stream: hipStream_t);
    fn ncclSend(from: *const c_void, count: usize, ty: ncclDataType_t, peer: c_int, comm: ncclComm_t, stream: hipStream_t);
    fn ncclRecv(to: *mut c_void, count: usize, ty: ncclDataType_t, peer: c_int, comm: ncclComm_t, stream: hipStream_t);
}
