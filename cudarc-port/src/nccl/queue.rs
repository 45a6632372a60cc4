//! Operations, which wait for the end of the thread's outermost group.

use std::cell::RefCell;
use std::sync::Arc;

use half::{bf16, f16};
use hip::{Buffer, Error, ErrorKind, Slice, SliceMut};
use rccl::{Collectives, Communicator, Number, Reduction};

use super::ReduceOp;
use super::result::{NcclError, NcclStatus};
use super::sys::ncclDataType_t;
use crate::driver::{Operand, overlap};
use crate::status::WithStatus;
use crate::status::{invalid, local, unsupported};

pub(super) type Result = std::result::Result<NcclStatus, NcclError>;

/// What an operation does, and its peer or root. One with no input works in place.
#[derive(Clone, Copy, Debug)]
pub(super) enum Routine {
    Send(usize),
    Receive(usize),
    Broadcast(usize),
    BroadcastInPlace(usize),
    AllGather,
    AllReduce(ReduceOp),
    Reduce(ReduceOp, usize),
    ReduceScatter(ReduceOp),
}

/// An operation that owns its memory, since the borrows end before a group does.
pub(super) struct Operation {
    pub(super) rank: Arc<Communicator>,
    pub(super) routine: Routine,
    pub(super) element: ncclDataType_t,
    pub(super) input: Option<Buffer<u8>>,
    pub(super) output: Option<Buffer<u8>>,
}

thread_local! {
    /// How many groups are open, and their operations.
    static OPEN: RefCell<(usize, Vec<Operation>)> = const { RefCell::new((0, Vec::new())) };
}

/// Holds back the thread's operations until the matching [`group_end`]. Other work on their
/// operands meanwhile comes before them. It is an error if one writes what another uses.
pub fn group_start() -> Result {
    local(&OPEN, |(depth, _)| *depth += 1).status()?;
    Ok(NcclStatus::Success)
}

/// Ends a group. The outermost queues all the operations as one, or none of them.
pub fn group_end() -> Result {
    let mut operations = local(&OPEN, |(depth, operations)| {
        *depth = depth
            .checked_sub(1)
            .ok_or_else(|| unsupported("this thread has no group open"))?;
        Ok::<_, Error>(if *depth == 0 {
            std::mem::take(operations)
        } else {
            Vec::new()
        })
    })
    .and_then(|ended| ended)
    .status()?;
    queue(&mut operations)
}

fn queue(operations: &mut [Operation]) -> Result {
    rccl::group(|group| {
        operations
            .iter_mut()
            .try_for_each(|operation| operation.add_to(group))
    })
    .status()?;
    Ok(NcclStatus::Success)
}

impl Operation {
    /// Takes the operands, and queues it or adds it to the open group.
    pub(super) fn submit(
        mut self,
        input: Option<Operand<'_>>,
        output: Option<Operand<'_>>,
    ) -> Result {
        let (input, reading) = input.map(|it| (it.bytes, it.foreign)).unzip();
        let (output, writing) = output.map(|it| (it.bytes, it.foreign)).unzip();
        (self.input, self.output) = (input, output);
        if overlaps(&self.input, &self.output) {
            return Err(invalid("the input and the output of a collective overlap")).status();
        }
        if local(&OPEN, |(depth, _)| *depth == 0).unwrap_or(true) {
            return queue(&mut [self]);
        }
        let foreign = [&reading, &writing]
            .iter()
            .any(|guard| matches!(guard, Some(Some(_))));
        if foreign
            || [&self.input, &self.output]
                .into_iter()
                .flatten()
                .any(Buffer::is_on_host)
        {
            let error = unsupported("a group takes only the device memory of slices");
            return Err(error.with_hint("copy the operand to a CudaSlice")).status();
        }
        // A group that is dropped checks its operations, and queues nothing.
        self.add_to(&mut rccl::Group::new()).status()?;
        let add = |(_, operations): &mut (usize, Vec<Self>)| {
            if let Some(rival) = operations.iter().find(|other| self.conflicts_with(other)) {
                let message = format_args!(
                    "{:?} and {:?} of one group use the same memory, and one of them writes it",
                    rival.routine, self.routine
                );
                return Err(invalid(message).with_hint("end the group between them"));
            }
            operations.push(self);
            Ok(())
        };
        local(&OPEN, add).and_then(|added| added).status()?;
        Ok(NcclStatus::Success)
    }

    /// Whether the two would race, since the operations of a group run at once.
    fn conflicts_with(&self, other: &Self) -> bool {
        let writes = |one: &Self, other: &Self| {
            let only_sends =
                matches!(one.routine, Routine::BroadcastInPlace(root) if root == one.rank.rank());
            !only_sends
                && (overlaps(&one.output, &other.input) || overlaps(&one.output, &other.output))
        };
        writes(self, other) || writes(other, self)
    }

    fn add_to<'a>(&'a mut self, group: &mut rccl::Group<'a>) -> hip::Result<()> {
        match self.element {
            ncclDataType_t::ncclInt8 => self.add_as::<i8>(group),
            ncclDataType_t::ncclUint8 => self.add_as::<u8>(group),
            ncclDataType_t::ncclInt32 => self.add_as::<i32>(group),
            ncclDataType_t::ncclUint32 => self.add_as::<u32>(group),
            ncclDataType_t::ncclInt64 => self.add_as::<i64>(group),
            ncclDataType_t::ncclUint64 => self.add_as::<u64>(group),
            ncclDataType_t::ncclFloat16 => self.add_as::<f16>(group),
            ncclDataType_t::ncclBfloat16 => self.add_as::<bf16>(group),
            ncclDataType_t::ncclFloat32 => self.add_as::<f32>(group),
            ncclDataType_t::ncclFloat64 => self.add_as::<f64>(group),
        }
    }

    /// As in NCCL, one operand sets the count, and the other may be longer than it needs.
    fn add_as<'a, T: Number>(&'a mut self, group: &mut rccl::Group<'a>) -> hip::Result<()> {
        let (routine, ranks, rank) = (self.routine, self.rank.size(), group.on(&self.rank));
        let input = self
            .input
            .as_ref()
            .map(|bytes| bytes.as_slice().cast::<T>())
            .transpose()?;
        let output = self
            .output
            .as_mut()
            .map(|bytes| bytes.as_slice_mut().cast::<T>())
            .transpose()?;
        let short = |what: &str, len: usize, needed: usize| {
            let message = format_args!(
                "{routine:?} on {ranks} ranks needs {needed} elements of {what}, not {len}"
            );
            Error::new(ErrorKind::ShapeMismatch, message)
        };
        let read = |slice: Slice<'a, T>, len| {
            slice
                .slice(..len)
                .map_err(|_| short("input", slice.len(), len))
        };
        let write = |slice: SliceMut<'a, T>, needed| {
            let len = slice.len();
            slice
                .into_slice(..needed)
                .map_err(|_| short("output", len, needed))
        };
        let is_root = |root| root == self.rank.rank();
        match (routine, input, output) {
            (Routine::Send(peer), Some(input), _) => rank.send(input, peer),
            (Routine::Receive(peer), _, Some(output)) => rank.receive(output, peer),
            (Routine::Broadcast(root), input, Some(output)) => {
                let input = input
                    .filter(|_| is_root(root))
                    .map(|input| read(input, output.len()));
                rank.broadcast(input.transpose()?, output, root)
            }
            (Routine::BroadcastInPlace(root), _, Some(data)) => rank.broadcast_in_place(data, root),
            (Routine::AllGather, Some(input), Some(output)) => {
                rank.all_gather(input, write(output, input.len().saturating_mul(ranks))?)
            }
            (Routine::AllReduce(op), Some(input), Some(output)) => {
                rank.all_reduce(input, write(output, input.len())?, reduction(op))
            }
            (Routine::AllReduce(op), None, Some(data)) => {
                rank.all_reduce_in_place(data, reduction(op))
            }
            (Routine::Reduce(op, root), Some(input), output) => {
                let output = output
                    .filter(|_| is_root(root))
                    .map(|output| write(output, input.len()));
                rank.reduce(input, output.transpose()?, reduction(op), root)
            }
            (Routine::Reduce(op, root), None, Some(data)) => {
                rank.reduce_in_place(data, reduction(op), root)
            }
            (Routine::ReduceScatter(op), Some(input), Some(output)) => rank.reduce_scatter(
                read(input, output.len().saturating_mul(ranks))?,
                output,
                reduction(op),
            ),
            _ => Err(invalid(format_args!("{routine:?} lacks an operand"))),
        }
    }
}

fn overlaps(one: &Option<Buffer<u8>>, other: &Option<Buffer<u8>>) -> bool {
    let both = one.as_ref().zip(other.as_ref());
    both.is_some_and(|(one, other)| overlap(one.as_slice(), other.as_slice()))
}

fn reduction<'a, T: Number>(op: ReduceOp) -> Reduction<'a, T> {
    match op {
        ReduceOp::Sum => Reduction::Sum,
        ReduceOp::Prod => Reduction::Product,
        ReduceOp::Max => Reduction::Max,
        ReduceOp::Min => Reduction::Min,
        ReduceOp::Avg => Reduction::Average,
    }
}
