//! Collectives made of sends and receives.

use std::ffi::{c_int, c_void};

use rccl_sys::{hipStream_t, ncclComm_t, ncclDataType_t, ncclResult_t};
use rocm_core::{Export, Status, exports};

use super::nccl::{
    ncclCommCount, ncclCommUserRank, ncclGroupEnd, ncclGroupStart, ncclRecv, ncclSend,
};

pub(super) fn exports() -> Vec<Export> {
    exports!(rccl_sys:
        ncclGather = gather,
        ncclScatter = scatter,
        ncclAllToAll = all_to_all,
        ncclAllToAllv = all_to_all_varied,
    )
}

/// The start and length, in elements, of what goes to a peer or comes from it.
type Part = Option<(usize, usize)>;

/// The arguments that all of them have.
struct Call(
    *const c_void,
    *mut c_void,
    ncclDataType_t,
    ncclComm_t,
    hipStream_t,
);

fn check(status: ncclResult_t) -> Result<(), ncclResult_t> {
    status.failure().map_or(Ok(()), |_| Err(status))
}

fn element_size(ty: ncclDataType_t) -> Result<usize, ncclResult_t> {
    use ncclDataType_t as T;
    match ty {
        T::ncclInt8 | T::ncclUint8 | T::ncclFloat8e4m3 | T::ncclFloat8e5m2 => Ok(1),
        T::ncclFloat16 | T::ncclBfloat16 => Ok(2),
        T::ncclInt32 | T::ncclUint32 | T::ncclFloat32 => Ok(4),
        T::ncclInt64 | T::ncclUint64 | T::ncclFloat64 => Ok(8),
        _ => Err(ncclResult_t::ncclInvalidArgument),
    }
}

impl Call {
    /// Sends and receives, as one group, what `parts` gives for this rank and each peer.
    ///
    /// # Safety
    /// The communicator and the stream are alive, and the parts lie within the buffers.
    unsafe fn run(self, root: c_int, parts: impl Fn(c_int, c_int) -> [Part; 2]) -> ncclResult_t {
        let Self(from, to, ty, comm, stream) = self;
        // SAFETY: the caller's promise.
        let attempt = || unsafe {
            let (mut rank, mut ranks, size) = (0, 0, element_size(ty)?);
            check(ncclCommUserRank(comm, &mut rank))?;
            check(ncclCommCount(comm, &mut ranks))?;
            if !(0..ranks).contains(&root) {
                return Err(ncclResult_t::ncclInvalidArgument);
            }
            check(ncclGroupStart())?;
            let added = (0..ranks).try_for_each(|peer| {
                let [sent, received] = parts(rank, peer).map(|part| part.filter(|part| part.1 > 0));
                if let Some((start, count)) = sent {
                    check(ncclSend(
                        from.wrapping_byte_add(start * size),
                        count,
                        ty,
                        peer,
                        comm,
                        stream,
                    ))?;
                }
                received.map_or(Ok(()), |(start, count)| {
                    check(ncclRecv(
                        to.wrapping_byte_add(start * size),
                        count,
                        ty,
                        peer,
                        comm,
                        stream,
                    ))
                })
            });
            added.and(Ok(ncclGroupEnd()))
        };
        attempt().unwrap_or_else(|status| status)
    }
}

fn part(index: c_int, count: usize, used: bool) -> Part {
    used.then_some((index as usize * count, count))
}

unsafe extern "C" fn gather(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    ty: ncclDataType_t,
    root: c_int,
    comm: ncclComm_t,
    stream: hipStream_t,
) -> ncclResult_t {
    let parts = |rank, peer| {
        [
            part(0, count, peer == root),
            part(peer, count, rank == root),
        ]
    };
    // SAFETY: the caller's contract.
    unsafe { Call(from, to, ty, comm, stream).run(root, parts) }
}

unsafe extern "C" fn scatter(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    ty: ncclDataType_t,
    root: c_int,
    comm: ncclComm_t,
    stream: hipStream_t,
) -> ncclResult_t {
    let parts = |rank, peer| {
        [
            part(peer, count, rank == root),
            part(0, count, peer == root),
        ]
    };
    // SAFETY: the caller's contract.
    unsafe { Call(from, to, ty, comm, stream).run(root, parts) }
}

unsafe extern "C" fn all_to_all(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    ty: ncclDataType_t,
    comm: ncclComm_t,
    stream: hipStream_t,
) -> ncclResult_t {
    // SAFETY: the caller's contract.
    unsafe { Call(from, to, ty, comm, stream).run(0, |_, peer| [part(peer, count, true); 2]) }
}

unsafe extern "C" fn all_to_all_varied(
    from: *const c_void,
    sent: *const usize,
    sent_at: *const usize,
    to: *mut c_void,
    received: *const usize,
    received_at: *const usize,
    ty: ncclDataType_t,
    comm: ncclComm_t,
    stream: hipStream_t,
) -> ncclResult_t {
    let lists = [(sent_at, sent), (received_at, received)];
    // SAFETY: the caller's contract, by which each list has an entry for every rank.
    unsafe {
        Call(from, to, ty, comm, stream).run(0, |_, peer| {
            lists.map(|(starts, counts)| {
                Some((*starts.add(peer as usize), *counts.add(peer as usize)))
            })
        })
    }
}
