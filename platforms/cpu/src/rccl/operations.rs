//! Collectives, sends and receives, each as what goes to and comes from every peer.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use rccl_sys::{hipStream_t, ncclComm_t, ncclDataType_t, ncclRedOp_t};
use rocm_core::Export;

use super::communicator::{Shared, ready};
use super::exchange::Exchange;
use super::group::{self, Task};
use super::mail::Channel;
use super::reduction::Type;
use super::{INVALID, Result, misuse, rank_among};
use crate::engine::Access;
use crate::entry::current_call;
use crate::lock;

pub(super) fn exports() -> Vec<Export> {
    entries!(rccl_sys:
        ncclAllReduce, ncclReduce, ncclReduceScatter, ncclBroadcast, ncclAllGather, ncclGather,
        ncclScatter, ncclAllToAll, ncclAllToAllv, ncclSend, ncclRecv,
    )
}

/// Bytes of device memory.
#[derive(Clone, Copy, PartialEq)]
struct Bytes(*mut u8, usize);

impl Bytes {
    /// # Safety
    /// They are readable, or there are none.
    unsafe fn read(self) -> Vec<u8> {
        match self {
            Self(_, 0) => Vec::new(),
            // SAFETY: the caller's promise.
            Self(start, len) => unsafe { std::slice::from_raw_parts(start, len) }.to_vec(),
        }
    }

    /// # Safety
    /// They are writable, or there are none.
    unsafe fn write(self, bytes: &[u8]) {
        // SAFETY: the caller's promise, and no more than both lengths is copied.
        unsafe { self.0.copy_from(bytes.as_ptr(), self.1.min(bytes.len())) }
    }
}

/// The arguments that every operation has.
struct Call(
    *const c_void,
    *mut c_void,
    ncclDataType_t,
    ncclComm_t,
    hipStream_t,
);

/// An operation of one rank, as it is being described.
struct Plan {
    shared: Shared,
    call: Call,
    element: Type,
    rank: usize,
    size: usize,
    /// What all ranks have to agree on.
    title: String,
    op: Option<ncclRedOp_t>,
    channels: [Channel; 2],
    /// Each peer, with what it gets and where what it gives goes.
    peers: Vec<(usize, Bytes, Bytes)>,
}

/// The elements of a rank's part, or none.
fn part(index: usize, count: usize, used: bool) -> Range<usize> {
    let start = index.saturating_mul(count);
    start..start.saturating_add(if used { count } else { 0 })
}

impl Call {
    /// Runs the current C function, which `describe` turns into a plan.
    fn run(self, describe: impl FnOnce(&mut Plan) -> Result) -> Result {
        let shared = ready(self.3)?;
        let state = lock(&shared);
        let (element, rank, size) = (Type::decode(self.2, state.device)?, state.rank, state.size);
        drop(state);
        let mut plan = Plan {
            shared,
            call: self,
            element,
            rank,
            size,
            title: current_call().unwrap_or_default().to_owned(),
            op: None,
            channels: [Channel::Collective; 2],
            peers: Vec::new(),
        };
        describe(&mut plan)?;
        plan.add_to_group()
    }
}

impl Plan {
    fn root(&mut self, root: c_int) -> Result<usize> {
        self.title += &format!(" with root {root}");
        rank_among(root, self.size)
    }

    fn peer(&mut self, peer: usize, sent: Range<usize>, received: Range<usize>) {
        let size = self.element.size;
        let bytes = |start: *mut c_void, part: Range<usize>| {
            let first = start
                .cast::<u8>()
                .wrapping_add(part.start.saturating_mul(size));
            Bytes(first, part.len().saturating_mul(size))
        };
        self.peers.push((
            peer,
            bytes(self.call.0.cast_mut(), sent),
            bytes(self.call.1, received),
        ));
    }

    /// Takes every rank as a peer.
    fn everyone(&mut self, parts: impl Fn(usize) -> (Range<usize>, Range<usize>)) -> Result {
        for peer in 0..self.size {
            let (sent, received) = parts(peer);
            self.peer(peer, sent, received);
        }
        Ok(())
    }

    fn direct(
        &mut self,
        peer: c_int,
        channels: [Channel; 2],
        sent: usize,
        received: usize,
    ) -> Result {
        (self.title, self.channels) = ("a transfer".into(), channels);
        self.peer(rank_among(peer, self.size)?, 0..sent, 0..received);
        Ok(())
    }

    /// In place, each part that is both read and written has to be this rank's own.
    fn check_overlap(&self, reads: &[Access], writes: &[Access]) -> Result {
        let overlap = reads
            .iter()
            .any(|read| writes.iter().any(|write| read.overlaps(write)));
        let in_place = self
            .peers
            .iter()
            .any(|&(peer, from, to)| peer == self.rank && from == to);
        if overlap && (!in_place || self.title.starts_with("ncclAllToAll")) {
            return Err(misuse(
                "the input and the output overlap, but not as an in-place form",
            ));
        }
        Ok(())
    }

    fn add_to_group(self) -> Result {
        let Type {
            name,
            size,
            combine,
        } = self.element;
        let mut state = lock(&self.shared);
        let factor = self
            .op
            .map(|op| state.factor(op, self.call.2))
            .transpose()?
            .flatten();
        let operator = self.op.map_or(String::new(), |op| {
            format!(" by operator {}", op.0.min(ncclRedOp_t::ncclNumOps.0))
        });
        let line = |bytes: Bytes| format!("{}{operator}: {} of {name}", self.title, bytes.1 / size);
        let leg = |&(peer, from, to)| state.leg(peer, self.channels, [line(from), line(to)]);
        let legs = self.peers.iter().map(leg).collect();
        drop(state);

        let access = |bytes: Bytes| Access::read(bytes.0, bytes.1);
        let mut reads: Vec<_> = self.peers.iter().map(|peer| access(peer.1)).collect();
        let writes: Vec<_> = self
            .peers
            .iter()
            .map(|&(.., to)| Access::write(to.0, to.1))
            .collect();
        self.check_overlap(&reads, &writes)?;
        let on_device = factor.as_ref().and_then(|factor| factor.on_device);
        let on_device = on_device.map_or(Bytes(std::ptr::null_mut(), 0), |at| {
            Bytes(at.cast_mut(), size)
        });
        reads.push(access(on_device));

        let (op, peers, targets) = (self.op, self.peers.clone(), self.peers);
        let compose = move |to| {
            let mut message = factor
                .as_ref()
                .map(|factor| factor.value.clone())
                .unwrap_or_default();
            let sources = peers.iter().filter(|peer| peer.0 == to).map(|peer| peer.1);
            // SAFETY: the work declares these reads.
            message.extend(
                [on_device]
                    .into_iter()
                    .chain(sources)
                    .flat_map(|from| unsafe { from.read() }),
            );
            message
        };
        let finish = move |mut answers: Vec<Vec<u8>>| {
            if let Some(op) = op {
                answers = vec![combine(&answers, op)];
            }
            for (&(.., to), answer) in targets.iter().zip(answers) {
                // SAFETY: the work declares these writes.
                unsafe { to.write(&answer) };
            }
            Ok(())
        };
        // SAFETY: the closures capture raw pointers, and what is `Send`.
        let exchange = unsafe { Exchange::new(legs, compose, finish) };
        let task = Task::Launch(self.call.4.into(), [reads, writes].concat(), vec![exchange]);
        group::add(self.shared, task)
    }
}

fn ncclAllReduce(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    op: ncclRedOp_t,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        plan.op = Some(op);
        plan.everyone(|_| (0..count, 0..count))
    })
}

fn ncclReduce(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    op: ncclRedOp_t,
    root: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        let (root, rank) = (plan.root(root)?, plan.rank);
        plan.op = Some(op);
        plan.everyone(|peer| (part(0, count, peer == root), part(0, count, rank == root)))
    })
}

fn ncclReduceScatter(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    op: ncclRedOp_t,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        plan.op = Some(op);
        plan.everyone(|peer| (part(peer, count, true), 0..count))
    })
}

fn ncclBroadcast(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    root: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        let (root, rank) = (plan.root(root)?, plan.rank);
        plan.everyone(|peer| (part(0, count, rank == root), part(0, count, peer == root)))
    })
}

fn ncclAllGather(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream)
        .run(|plan| plan.everyone(|peer| (0..count, part(peer, count, true))))
}

fn ncclGather(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    root: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        let (root, rank) = (plan.root(root)?, plan.rank);
        plan.everyone(|peer| {
            (
                part(0, count, peer == root),
                part(peer, count, rank == root),
            )
        })
    })
}

fn ncclScatter(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    root: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        let (root, rank) = (plan.root(root)?, plan.rank);
        plan.everyone(|peer| {
            (
                part(peer, count, rank == root),
                part(0, count, peer == root),
            )
        })
    })
}

fn ncclAllToAll(
    from: *const c_void,
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream)
        .run(|plan| plan.everyone(|peer| (part(peer, count, true), part(peer, count, true))))
}

unsafe fn ncclAllToAllv(
    from: *const c_void,
    sent: *const usize,
    sent_at: *const usize,
    to: *mut c_void,
    received: *const usize,
    received_at: *const usize,
    datatype: ncclDataType_t,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, to, datatype, raw, stream).run(|plan| {
        if [sent, sent_at, received, received_at]
            .iter()
            .any(|list| list.is_null())
        {
            return Err(INVALID);
        }
        let range = |starts: *const usize, counts: *const usize, peer| {
            // SAFETY: the caller passes an entry for each rank.
            let (start, count) = unsafe { (*starts.add(peer), *counts.add(peer)) };
            start..start.saturating_add(count)
        };
        plan.everyone(|peer| {
            (
                range(sent_at, sent, peer),
                range(received_at, received, peer),
            )
        })
    })
}

fn ncclSend(
    from: *const c_void,
    count: usize,
    datatype: ncclDataType_t,
    peer: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(from, std::ptr::null_mut(), datatype, raw, stream)
        .run(|plan| plan.direct(peer, [Channel::Sent, Channel::Receiving], count, 0))
}

fn ncclRecv(
    to: *mut c_void,
    count: usize,
    datatype: ncclDataType_t,
    peer: c_int,
    raw: ncclComm_t,
    stream: hipStream_t,
) -> Result {
    Call(std::ptr::null(), to, datatype, raw, stream)
        .run(|plan| plan.direct(peer, [Channel::Receiving, Channel::Sent], 0, count))
}
