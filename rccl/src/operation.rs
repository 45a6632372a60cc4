//! One checked call of RCCL, with the borrows that it needs.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{fmt, ptr};

use hip::interop::{Submission, output, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, Result, Slice, SliceMut, call};

use crate::clique::Few;
use crate::defects::Widened;
use crate::element::check_flavour;
use crate::sys::{self, ncclRedOp_t, ncclScalarResidence_t};
use crate::{Communicator, Number, Reduction, invalid};

/// The C function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Routine {
    AllReduce,
    Reduce,
    Broadcast,
    AllGather,
    ReduceScatter,
    Gather,
    Scatter,
    AllToAll,
    AllToAllVaried,
    Send,
    Receive,
}

/// How much of a buffer a rank's count stands for.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Unused,
    OnePart,
    AllParts,
}

impl Routine {
    /// The extents of the input and the output.
    fn extents(self, is_root: bool) -> (Extent, Extent) {
        use Extent::{AllParts, OnePart, Unused};
        let on_root = |extent| if is_root { extent } else { Unused };
        match self {
            Self::AllReduce => (OnePart, OnePart),
            Self::Reduce => (OnePart, on_root(OnePart)),
            Self::Broadcast => (on_root(OnePart), OnePart),
            Self::AllGather => (OnePart, AllParts),
            Self::ReduceScatter => (AllParts, OnePart),
            Self::Gather => (OnePart, on_root(AllParts)),
            Self::Scatter => (on_root(AllParts), OnePart),
            Self::AllToAll | Self::AllToAllVaried => (AllParts, AllParts),
            Self::Send => (OnePart, Unused),
            Self::Receive => (Unused, OnePart),
        }
    }
}

/// The buffers that the caller gave.
#[derive(Debug)]
pub(crate) enum Data<'a, T: Number> {
    Apart(Option<Slice<'a, T>>, Option<SliceMut<'a, T>>),
    InPlace(SliceMut<'a, T>),
}

/// An operation as the caller asked for it.
#[derive(Debug)]
pub struct Request<'a, 'p, T: Number> {
    routine: Routine,
    data: Data<'a, T>,
    reduction: Reduction<'a, T>,
    /// The root, or the other end.
    peer: usize,
    parts: [&'p [Range<usize>]; 2],
}

impl<'a, 'p, T: Number> Request<'a, 'p, T> {
    pub(crate) fn new(routine: Routine, data: Data<'a, T>) -> Self {
        Self {
            routine,
            data,
            reduction: Reduction::Sum,
            peer: 0,
            parts: [&[], &[]],
        }
    }

    pub(crate) fn reduction(self, reduction: Reduction<'a, T>) -> Self {
        Self { reduction, ..self }
    }

    pub(crate) fn peer(self, peer: usize) -> Self {
        Self { peer, ..self }
    }

    pub(crate) fn parts(self, input: &'p [Range<usize>], output: &'p [Range<usize>]) -> Self {
        let parts = [input, output];
        Self { parts, ..self }
    }

    /// Checks it against the rank that is to carry it out.
    pub(crate) fn check(self, communicator: &'a Communicator) -> Result<Operation<'a>> {
        let label = Label {
            routine: self.routine,
            element: T::NAME,
            communicator,
        };
        self.checked(label).map_err(|error| error.context(label))
    }

    fn checked(self, label: Label<'a>) -> Result<Operation<'a>> {
        let (routine, communicator) = (self.routine, label.communicator);
        let (rank, size) = (communicator.rank(), communicator.size());
        refuse_during_capture("a collective")?;
        communicator.check()?;
        check_flavour::<T>(communicator.stream().device())?;
        if self.peer >= size {
            return Err(invalid(format_args!("there is no rank {}", self.peer)));
        }
        let (combine, factor) = Combine::new(self.reduction.among(size)?)?;
        let extents = routine.extents(rank == self.peer);
        let varied = routine == Routine::AllToAllVaried;
        let (mut count, mut table) = (0, Vec::new());
        let (mut source, mut target) = (ptr::null::<T>(), ptr::null_mut::<T>());
        let mut copy = None;
        let (input, output) = match self.data {
            Data::Apart(input, output) => {
                let input = input.filter(|_| extents.0 != Extent::Unused);
                let output = output.filter(|_| extents.1 != Extent::Unused);
                let lens = [input.map(|s| s.len()), output.as_ref().map(|s| s.len())];
                match varied {
                    true => {
                        table =
                            part_table(self.parts, lens.map(|len| len.unwrap_or(0)), rank, size)?
                    }
                    false => count = part_len(lens, extents, size)?,
                }
                source = input.map_or(source, |input| input.as_raw());
                target = output.as_ref().map_or(target, |output| output.as_raw());
                (input, output)
            }
            Data::InPlace(data) => {
                let at_root = routine.extents(true);
                let in_parts = [at_root.0, at_root.1].contains(&Extent::AllParts);
                match (varied, in_parts) {
                    (true, _) => table = part_table(self.parts, [data.len(); 2], rank, size)?,
                    (false, true) => count = divide(data.len(), size)?,
                    (false, false) => count = data.len(),
                }
                let start = |extent| match extent {
                    Extent::OnePart if in_parts => data.as_raw().wrapping_add(rank * count),
                    _ => data.as_raw(),
                };
                (source, target) = (start(at_root.0), start(at_root.1));
                if at_root == (Extent::AllParts, Extent::AllParts) {
                    // RCCL would overwrite parts that it has not sent yet.
                    let stream = communicator.stream();
                    // SAFETY: the copy writes every element.
                    let mut sent = unsafe { stream.uninit::<T>(data.len()) }?;
                    stream.copy(&data, &mut sent)?;
                    source = sent.as_raw();
                    copy = Some(sent.cast()?);
                }
                (None, Some(data))
            }
        };
        let mut call = Call {
            label,
            datatype: T::RAW,
            source: source.cast(),
            target: target.cast(),
            count,
            bytes: count * size_of::<T>(),
            table,
            peer: self.peer as c_int,
            combine,
        };
        let mut operands = Operands::default();
        if size > 1 && count > 0 && Widened::is_needed(self.reduction) {
            let start = usize::from(extents.0 == Extent::AllParts) * rank * count;
            let len = usize::from(extents.1 != Extent::Unused) * count;
            let wide = Widened::new(communicator.stream(), input, output, start..start + len)?;
            call.datatype = sys::ncclDataType_t::ncclInt64;
            call.source = wide.values.as_raw().cast();
            call.target = wide.values.as_raw().wrapping_add(start).cast();
            operands.widened = Some(wide);
        } else {
            operands.input = input.map(Slice::cast).transpose()?;
            operands.output = output.map(SliceMut::cast).transpose()?;
            (operands.factor, operands.copy) = (factor, copy);
        }
        Ok(Operation { call, operands })
    }
}

fn mismatch(message: fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::ShapeMismatch, message)
}

fn divide(len: usize, size: usize) -> Result<usize> {
    match len % size {
        0 => Ok(len / size),
        _ => Err(mismatch(format_args!(
            "{len} elements are not {size} equal parts"
        ))),
    }
}

/// The length of one part, on which the input and the output have to agree.
fn part_len(lens: [Option<usize>; 2], extents: (Extent, Extent), size: usize) -> Result<usize> {
    let part = |len: Option<usize>, extent, name| match (len, extent) {
        (_, Extent::Unused) => Ok(None),
        (None, _) => Err(invalid(format_args!("the root needs an {name}"))),
        (Some(len), Extent::OnePart) => Ok(Some(len)),
        (Some(len), Extent::AllParts) => divide(len, size).map(Some),
    };
    match (
        part(lens[0], extents.0, "input")?,
        part(lens[1], extents.1, "output")?,
    ) {
        (Some(sent), Some(received)) if sent != received => {
            let [input, output] = lens.map(|len| len.unwrap_or(0));
            let parts = if extents.1 == Extent::AllParts {
                size
            } else {
                1
            };
            let needed = sent as u128 * parts as u128;
            Err(mismatch(format_args!(
                "an input of {input} elements needs an output of {needed}, not {output}"
            )))
        }
        (sent, received) => Ok(sent.or(received).unwrap_or(0)),
    }
}

/// The lengths and starts of the input's parts, then those of the output's.
fn part_table(
    parts: [&[Range<usize>]; 2],
    lens: [usize; 2],
    rank: usize,
    size: usize,
) -> Result<Vec<usize>> {
    let mut table = Vec::with_capacity(4 * size);
    for ((parts, len), name) in parts.into_iter().zip(lens).zip(["input", "output"]) {
        if parts.len() != size {
            let given = parts.len();
            return Err(mismatch(format_args!(
                "the {name} has {given} parts, not one for each rank"
            )));
        }
        if let Some(part) = parts
            .iter()
            .find(|part| part.start > part.end || part.end > len)
        {
            let message = format_args!("the part {part:?} does not fit an {name} of length {len}");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        table.extend(parts.iter().map(Range::len));
        table.extend(parts.iter().map(|part| part.start));
    }
    let (sent, received) = (parts[0][rank].len(), parts[1][rank].len());
    if sent != received {
        return Err(mismatch(format_args!(
            "it sends itself {sent} elements, but expects {received}"
        )));
    }
    let mut written: Vec<_> = parts[1].iter().filter(|part| !part.is_empty()).collect();
    written.sort_unstable_by_key(|part| part.start);
    match written.windows(2).find(|pair| pair[0].end > pair[1].start) {
        Some([a, b]) => Err(invalid(format_args!(
            "the output's parts {a:?} and {b:?} overlap"
        ))),
        _ => Ok(table),
    }
}

/// Checks what `rank` sends itself in a group. RCCL pairs those sends and receives in order, and
/// copies all of each send, however short the receive is.
pub(crate) fn check_own_messages(rank: &Communicator, operations: &[Operation<'_>]) -> Result<()> {
    let mut unpaired = Few::<(Routine, usize)>::new();
    let calls = operations.iter().map(|operation| &operation.call);
    for call in calls.filter(|call| call.label.communicator.identity() == rank.identity()) {
        let (routine, bytes) = (call.label.routine, call.bytes);
        let is_own = bytes > 0 && call.peer as usize == rank.rank();
        match (routine, unpaired.first().copied()) {
            (Routine::Send | Routine::Receive, _) if !is_own => {}
            (Routine::Send | Routine::Receive, Some((other, len))) if other != routine => {
                if len != bytes {
                    let error = mismatch(format_args!(
                        "a message to itself has {len} bytes at one end and {bytes} at the other"
                    ));
                    return Err(error.context(call.label));
                }
                unpaired.remove(0);
            }
            (Routine::Send | Routine::Receive, _) => unpaired.push((routine, bytes)),
            (Routine::AllReduce | Routine::Reduce | Routine::Broadcast, _) | (_, None) => {}
            // RCCL may make the others of sends and receives, which would join the same queues.
            _ => {
                let error = invalid("it comes between the two ends of a message to itself");
                return Err(error.context(call.label));
            }
        }
    }
    Ok(())
}

/// A [`Reduction`] without its type.
#[derive(Clone, Copy)]
enum Combine {
    BuiltIn(ncclRedOp_t),
    /// The factor is in the first bytes.
    HostFactor(u64),
    DeviceFactor(*mut c_void),
}

impl Combine {
    fn new<T: Number>(reduction: Reduction<'_, T>) -> Result<(Self, Option<Slice<'_, u8>>)> {
        let combine = match reduction {
            Reduction::Sum => Self::BuiltIn(ncclRedOp_t::ncclSum),
            Reduction::Product => Self::BuiltIn(ncclRedOp_t::ncclProd),
            Reduction::Min => Self::BuiltIn(ncclRedOp_t::ncclMin),
            Reduction::Max => Self::BuiltIn(ncclRedOp_t::ncclMax),
            Reduction::Average => Self::BuiltIn(ncclRedOp_t::ncclAvg),
            Reduction::PreMulSum(factor) => {
                let mut bits = 0u64;
                // SAFETY: every `Number` is plain data, no larger or more aligned than a `u64`.
                unsafe { (&raw mut bits).cast::<T>().write(factor) };
                Self::HostFactor(bits)
            }
            Reduction::PreMulSumOnDevice(factor) if factor.len() == 1 => {
                return Ok((
                    Self::DeviceFactor(factor.as_raw().cast()),
                    Some(factor.cast()?),
                ));
            }
            Reduction::PreMulSumOnDevice(factor) => {
                let len = factor.len();
                return Err(mismatch(format_args!(
                    "the factor has {len} elements, not 1"
                )));
            }
        };
        Ok((combine, None))
    }
}

/// What errors call an operation.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    routine: Routine,
    element: &'static str,
    pub(crate) communicator: &'a Communicator,
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rank, size) = (self.communicator.rank(), self.communicator.size());
        write!(
            f,
            "{:?} of {} on rank {rank} of {size}",
            self.routine, self.element
        )
    }
}

/// A checked operation, whose call stays within its operands.
pub(crate) struct Operation<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) operands: Operands<'a>,
}

#[derive(Default)]
pub(crate) struct Operands<'a> {
    pub(crate) widened: Option<Widened<'a>>,
    input: Option<Slice<'a, u8>>,
    output: Option<SliceMut<'a, u8>>,
    factor: Option<Slice<'a, u8>>,
    copy: Option<Buffer<u8>>,
}

impl Operands<'_> {
    pub(crate) fn declare<'s>(&'s mut self, work: &mut Submission<'s>) -> Result<()> {
        let copy = self.copy.as_ref().map(Buffer::as_slice);
        for input in [self.input, self.factor, copy].into_iter().flatten() {
            work.read(input)?;
        }
        if let Some(output) = &mut self.output {
            work.write(output)?;
        }
        if let Some(wide) = &mut self.widened {
            work.write(&mut wide.values)?;
            wide.result.as_mut().map(|it| work.write(it)).transpose()?;
        }
        Ok(())
    }
}

pub(crate) struct Call<'a> {
    pub(crate) label: Label<'a>,
    datatype: sys::ncclDataType_t,
    source: *const c_void,
    target: *mut c_void,
    count: usize,
    bytes: usize,
    table: Vec<usize>,
    peer: c_int,
    combine: Combine,
}

impl Call<'_> {
    /// Adds it to this thread's RCCL group.
    ///
    /// # Safety
    /// This thread has locked the rank, and the operands are declared in an open submission to its stream.
    pub(crate) unsafe fn make(&self) -> Result<()> {
        if self.count == 0 && self.table.is_empty() {
            return Ok(());
        }
        let communicator = self.label.communicator;
        communicator.stream().device().make_current()?;
        let (raw, datatype) = (communicator.as_raw(), self.datatype);
        let (factor, residence) = match &self.combine {
            // SAFETY: the caller's promise.
            Combine::BuiltIn(op) => return unsafe { self.make_with(*op) },
            Combine::HostFactor(bits) => (
                ptr::from_ref(bits).cast_mut().cast(),
                ncclScalarResidence_t::ncclScalarHostImmediate,
            ),
            Combine::DeviceFactor(factor) => (*factor, ncclScalarResidence_t::ncclScalarDevice),
        };
        // SAFETY: the factor is one readable element, and an operator may be destroyed as soon
        // as the call that takes it has returned.
        unsafe {
            let op = output(|out| {
                call!(sys::ncclRedOpCreatePreMulSum(
                    out, factor, datatype, residence, raw
                ))
            })?;
            self.make_with(op)
                .and(call!(sys::ncclRedOpDestroy(op, raw)))
        }
    }

    /// # Safety
    /// As for [`Self::make`].
    #[rustfmt::skip]
    unsafe fn make_with(&self, op: ncclRedOp_t) -> Result<()> {
        let Self { source: from, target: to, count: n, datatype: ty, peer, .. } = *self;
        let communicator = self.label.communicator;
        let (raw, stream) = (communicator.as_raw(), communicator.stream().as_raw());
        let row = |index: usize| self.table[index * communicator.size()..].as_ptr();
        // SAFETY: the lengths were checked against the operands, and the rest is the caller's
        // promise.
        unsafe {
            match self.label.routine {
                Routine::AllReduce => call!(sys::ncclAllReduce(from, to, n, ty, op, raw, stream)),
                Routine::Reduce => call!(sys::ncclReduce(from, to, n, ty, op, peer, raw, stream)),
                Routine::Broadcast => call!(sys::ncclBroadcast(from, to, n, ty, peer, raw, stream)),
                Routine::AllGather => call!(sys::ncclAllGather(from, to, n, ty, raw, stream)),
                Routine::ReduceScatter => call!(sys::ncclReduceScatter(from, to, n, ty, op, raw, stream)),
                Routine::Gather => call!(sys::ncclGather(from, to, n, ty, peer, raw, stream)),
                Routine::Scatter => call!(sys::ncclScatter(from, to, n, ty, peer, raw, stream)),
                Routine::AllToAll => call!(sys::ncclAllToAll(from, to, n, ty, raw, stream)),
                Routine::AllToAllVaried => {
                    call!(sys::ncclAllToAllv(from, row(0), row(1), to, row(2), row(3), ty, raw, stream))
                }
                Routine::Send => call!(sys::ncclSend(from, n, ty, peer, raw, stream)),
                Routine::Receive => call!(sys::ncclRecv(to, n, ty, peer, raw, stream)),
            }
        }
    }
}
