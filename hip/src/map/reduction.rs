//! Sharing a reduction out among threads, and launching it.
//!
//! A block takes a tile of results, and gives each some lanes: threads that each combine a strided
//! share of the pieces, and then combine their states in a tree. If there are too few tiles to fill
//! the device, several blocks take a part of each, and a second pass combines the parts.

use super::cache::{BLOCK, Kernel};
use super::operands::sealed::Declare;
use super::reducer::MAX_FIELDS;
use super::scalar::Words;
use super::space::{MAX_RANK, Operand, PACK_BYTES, Role, Shape, Space, check_axis, common_shape};
use super::tape::{Tape, Trace};
use crate::queue::guards::is_capturing;
use crate::{Buffer, Error, ErrorKind, PinnedBuffer, Result, Stream};

/// The blocks for each compute unit that keep a device busy to the end.
const BLOCKS_PER_UNIT: usize = 16;
/// The fewest pieces that are worth a thread of their own.
const PIECES_PER_LANE: usize = 4;

pub(super) enum Destination<'a> {
    Device,
    /// The outputs have no address yet, and their values go here.
    Host(&'a mut [Words; MAX_FIELDS]),
}

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    /// The one axis that is reduced, unless all are.
    axis: Option<usize>,
    accepts_empty: bool,
}

/// The device's `Schedule`, less the pass and the memory for the parts.
struct Schedule {
    results: usize,
    pieces: usize,
    lanes: usize,
    /// Whether neighbouring threads work on neighbouring results, instead of on the same one.
    across: bool,
    parts: usize,
}

impl Schedule {
    fn new(results: usize, pieces: usize, across: bool, compute_units: usize) -> Self {
        let threads = |work: usize| work.min(BLOCK).next_power_of_two();
        let useful = pieces.div_ceil(PIECES_PER_LANE);
        let lanes = match across {
            true => threads(useful).min(BLOCK / threads(results).min(64)),
            false => threads(useful),
        };
        let mut schedule = Self {
            results,
            pieces,
            lanes,
            across,
            parts: 1,
        };
        let most_parts = compute_units * BLOCKS_PER_UNIT / schedule.tiles();
        schedule.parts = most_parts.min(useful / lanes).max(1);
        schedule
    }

    fn tiles(&self) -> usize {
        self.results.div_ceil(BLOCK / self.lanes)
    }
}

impl Reduction {
    pub(super) fn new(axis: Option<usize>, accepts_empty: bool) -> Self {
        Self {
            axis,
            accepts_empty,
        }
    }

    fn reduces(self, axis: usize) -> bool {
        self.axis.is_none_or(|reduced| reduced == axis)
    }

    /// Aligns an output with the inputs' shape, with a stride of zero along the reduced axes.
    fn align_output(self, output: &mut Operand, shape: &Shape) -> Result<()> {
        let kept = || (0..shape.len()).filter(|&axis| !self.reduces(axis));
        let expected: Shape = kept().map(|axis| shape[axis]).collect();
        let own_axes = (0..output.shape.len()).filter(|&axis| {
            let spare = self.axis.is_none() || output.shape.len() == shape.len();
            !(spare && self.reduces(axis) && output.shape[axis] == 1)
        });
        let same_rank_fits = output.shape.len() != shape.len() || own_axes.clone().eq(kept());
        if !same_rank_fits
            || !own_axes
                .clone()
                .map(|axis| &output.shape[axis])
                .eq(&*expected)
        {
            let message = format_args!(
                "reducing shape {shape:?} gives {expected:?}, but an output has shape {:?}",
                output.shape
            );
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        let mut strides = [0; MAX_RANK];
        for (axis, own) in kept().zip(own_axes) {
            strides[axis] = output.strides[own];
        }
        output.strides = strides;
        Ok(())
    }

    fn align(self, operands: &mut [Operand]) -> Result<Shape> {
        let shape = common_shape(operands)?;
        self.axis.map_or(Ok(()), |axis| check_axis(&shape, axis))?;
        for operand in operands {
            match operand.role {
                Role::Input | Role::Index(_) => operand.broadcast(&shape)?,
                Role::Output => self.align_output(operand, &shape)?,
                Role::Position => {
                    let mut stride = 1;
                    for axis in (0..shape.len()).rev().filter(|&axis| self.reduces(axis)) {
                        operand.strides[axis] = stride;
                        stride *= shape[axis] as isize;
                    }
                }
            }
        }
        Ok(shape)
    }

    /// Writes the kernel's arguments on the tape, unless there are no results.
    fn plan(self, tape: &mut Tape, compute_units: usize) -> Result<Option<Schedule>> {
        let shape = self.align(&mut tape.operands)?;
        let operands = &tape.operands;
        let [reduced, kept] = [true, false].map(|reduced| {
            let axes = (0..shape.len()).filter(|&axis| self.reduces(axis) == reduced);
            Space::new(&shape, axes, operands, Role::Input)
        });
        let width = reduced.width(operands, 2 * PACK_BYTES);
        let (results, pieces) = (kept.pieces(1), reduced.pieces(width));
        if results == 0 {
            return Ok(None);
        }
        if pieces == 0 && !self.accepts_empty {
            let message = format_args!("shape {shape:?} has no element to choose");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let distance = |space: &Space| space[0].distance(operands, Role::Input);
        let across = distance(&kept) < distance(&reduced);
        let packed = reduced.is_aligned(&kept, operands, width);
        tape.lay_out(&reduced, &kept, width, packed);
        Ok(Some(Schedule::new(results, pieces, across, compute_units)))
    }

    pub(super) fn launch(
        self,
        stream: &Stream,
        trace: Trace,
        operands: &dyn Declare,
        destination: Destination<'_>,
    ) -> Result<()> {
        let compute_units = stream.device().properties().compute_units as usize;
        let launched = trace.finish(|tape| match self.plan(tape, compute_units)? {
            Some(schedule) => run(stream, tape, &schedule, operands, destination),
            None => Ok(()),
        });
        launched.map_err(|error| error.context("reduce"))
    }
}

/// The workspace that a stream's reductions share.
#[derive(Default)]
struct Scratch {
    /// The state of each part. Each field is as wide as the largest type.
    states: Option<Buffer<Words>>,
    /// The results for the host.
    results: Option<PinnedBuffer<Words>>,
}

impl Scratch {
    fn reserve(&mut self, stream: &Stream, fields: usize, to_host: bool) -> Result<()> {
        if self.states.as_ref().map_or(0, Buffer::len) < fields {
            // SAFETY: the first pass writes every state that the second reads.
            self.states = Some(unsafe { stream.uninit(fields.next_power_of_two()) }?);
        }
        if to_host && self.results.is_none() {
            self.results = Some(PinnedBuffer::zeros(&stream.device(), MAX_FIELDS)?);
        }
        Ok(())
    }

    /// Lends `work` the stream's workspace, or a new one if a graph is going to own it.
    fn with(stream: &Stream, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match is_capturing() {
            true => work(&mut Self::default()),
            false => stream.with_workspace(work),
        }
    }
}

fn run(
    stream: &Stream,
    tape: &mut Tape,
    schedule: &Schedule,
    operands: &dyn Declare,
    destination: Destination<'_>,
) -> Result<()> {
    let kernel = Kernel::of_program(stream.device(), &tape.program)?;
    let &Schedule {
        results,
        pieces,
        lanes,
        across,
        parts,
    } = schedule;
    let states = if parts > 1 { parts * results } else { 0 };
    let to_host = matches!(destination, Destination::Host(_));
    Scratch::with(stream, |scratch| {
        scratch.reserve(stream, states * tape.program.state().count(), to_host)?;
        let mut work = stream.submit()?;
        operands.declare(&mut work)?;
        let states = scratch
            .states
            .as_mut()
            .map(|states| work.write(states))
            .transpose()?;
        if to_host && let Some(results) = &mut scratch.results {
            let first = work.write(results)?;
            let addresses = tape.words.iter_mut().zip(&tape.operands);
            let outputs = addresses.filter(|(_, operand)| operand.role == Role::Output);
            for (field, (address, _)) in outputs.enumerate() {
                *address = first.wrapping_add(field).expose_provenance() as u64;
            }
        }
        let (common, states) = (
            tape.words.len(),
            states.map_or(0, <*mut _>::expose_provenance),
        );
        for pass in 0..=usize::from(parts > 1) {
            let plan = [results, pieces, lanes, across.into(), parts, pass, states];
            tape.words.truncate(common);
            tape.words.extend(plan.map(|word| word as u64));
            let blocks = schedule.tiles() * if pass == 0 { parts } else { 1 };
            // SAFETY: the words were laid out for this program. They reach only elements of the
            // operands and of the scratch memory, which are declared.
            unsafe { kernel.launch(&mut work, blocks, &mut tape.words) }?;
        }
        drop(work);
        if let (Destination::Host(words), Some(results)) = (destination, &scratch.results) {
            words.copy_from_slice(&results.read()?);
        }
        Ok(())
    })
}
