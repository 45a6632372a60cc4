//! Sharing a reduction out among threads, and launching it.
//!
//! A block takes a tile of results, and gives each some lanes: threads that each combine a strided
//! share of the pieces, and then combine their states in a tree. If there are too few tiles to fill
//! the device, several blocks take a part of each, and a second pass combines the parts.

use super::axes::{Axes, Cut, PerRow};
use super::cache::{BLOCK, Kernel};
use super::fault::MAX_FIELDS;
use super::operands::sealed::Declare;
use super::program::{Driver, Node};
use super::scalar::Words;
use super::space::{Operand, PACK_BYTES, Role, Space};
use super::tape::{Tape, Trace};
use crate::queue::guards::is_capturing;
use crate::{Buffer, Error, ErrorKind, PinnedBuffer, Result, Stream};

static DRIVER: Driver = Driver {
    name: "reduce",
    constants: &[],
    source: include_str!("device/reduce.hip"),
};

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
pub(super) struct Reduction<'a> {
    axes: Axes<'a>,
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

/// Whether many results all read the same elements, as in a sum over all pairs.
fn is_outer(reduced: &Space, kept: &Space, operands: &[Operand]) -> bool {
    let mut inputs = operands
        .iter()
        .filter(|operand| operand.role == Role::Input);
    kept[0].len >= 64
        && inputs.all(|input| reduced[0].stride(input) == 0 || kept[0].stride(input) == 0)
}

/// The elements of a piece. Where arithmetic sets the pace, longer pieces save that on addresses.
fn width(tape: &Tape, reduced: &Space, is_outer: bool) -> usize {
    match reduced.width(&tape.operands, 2 * PACK_BYTES) {
        _ if tape.is_single() => 1,
        8 if is_outer && reduced[0].len >= 4096 => {
            let weight: usize = tape.program.nodes.iter().map(Node::weight).sum();
            if weight <= 512 { 16 } else { 8 }
        }
        width => width,
    }
}

impl<'a> Reduction<'a> {
    pub(super) fn new(axes: Axes<'a>, accepts_empty: bool) -> Self {
        Self {
            axes,
            accepts_empty,
        }
    }

    /// Writes the kernel's arguments on the tape, unless there are no results.
    fn plan(self, tape: &mut Tape, compute_units: usize) -> Result<Option<Schedule>> {
        let cut = Cut::align(&mut tape.operands, self.axes, PerRow::One)?;
        let (shape, operands) = (cut.shape, &tape.operands);
        let reduced = Space::new(&shape, cut.row_axes(), operands, Role::Input);
        let kept = Space::new(&shape, cut.kept_axes(), operands, Role::Input);
        let is_outer = is_outer(&reduced, &kept, operands);
        let width = width(tape, &reduced, is_outer);
        let (results, pieces) = (kept.pieces(1), reduced.pieces(width));
        if results == 0 {
            return Ok(None);
        }
        if pieces == 0 && !self.accepts_empty {
            let message = format_args!("shape {shape:?} has no element to choose");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        // Threads on neighbouring results of an outer product share each load.
        let distance = |space: &Space| space[0].distance(operands, Role::Input);
        let across = is_outer || distance(&kept) < distance(&reduced);
        let packed = reduced.is_aligned(&kept, operands, width);
        tape.drive(&DRIVER, &[]);
        tape.lay_out(&reduced, &kept, width, packed)?;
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
    /// The state of each part.
    states: Option<Buffer<Words>>,
    /// The results for the host.
    results: Option<PinnedBuffer<Words>>,
}

impl Scratch {
    fn reserve(&mut self, stream: &Stream, len: usize, to_host: bool) -> Result<()> {
        if self.states.as_ref().map_or(0, Buffer::len) < len {
            // SAFETY: the first pass writes every state that the second reads.
            self.states = Some(unsafe { stream.uninit(len.next_power_of_two()) }?);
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
        scratch.reserve(
            stream,
            states * tape.needs.state.div_ceil(size_of::<Words>()),
            to_host,
        )?;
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
