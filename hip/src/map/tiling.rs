//! Sharing a row kernel out among threads, and launching it. `device/rows.hip` has the method.

use super::axes::{Axes, Cut, PerRow};
use super::cache::{BLOCK, Kernel};
use super::operands::sealed::Declare;
use super::program::{Driver, Step};
use super::space::{PACK_BYTES, Role, Space};
use super::tape::{Tape, Trace};
use crate::{Error, ErrorKind, Result, Stream};

static DRIVER: Driver = Driver {
    name: "rows",
    constants: &[
        "THREADS",
        "LANES",
        "ACROSS",
        "RAGGED",
        "SPLIT",
        "CARRY_LANES",
        "STATE_WORDS",
    ],
    source: concat!(
        include_str!("device/group.hip"),
        include_str!("device/rows.hip")
    ),
};

/// The most threads of one row. Each of them can still have 128 registers on any device.
const MAX_LANES: usize = 512;
/// The fewest threads of a block. Small blocks overlap their phases best.
const MIN_THREADS: usize = 128;
/// The bytes of registers that a thread may fill with its elements.
const THREAD_BYTES: usize = 256;
/// The most nodes for all of a thread's elements, unless it has only one.
const THREAD_NODES: usize = 4096;
/// The most tiles whose totals one thread combines by itself.
const FEW_TILES: usize = 64;

struct Tiling {
    rows: usize,
    /// The pieces of a row.
    pieces: usize,
    /// The threads of a tile, and the pieces of each.
    lanes: usize,
    items: usize,
    /// Whether neighbouring threads work on neighbouring rows.
    across: bool,
}

impl Tiling {
    fn new(rows: usize, pieces: usize, most_items: usize, across: bool) -> Self {
        let enough = pieces.div_ceil(most_items).next_power_of_two();
        let lanes = match across {
            true => enough.min(BLOCK / rows.min(32).next_power_of_two()),
            false if enough > MAX_LANES => BLOCK,
            // A few lanes for even a short row make its loads fill whole sectors.
            false => enough.clamp((pieces / 4).min(8).next_power_of_two(), MAX_LANES),
        };
        // Rows of similar lengths share a kernel.
        let items = pieces.div_ceil(lanes).min(most_items);
        let items = items.next_multiple_of(items.next_power_of_two().div_ceil(4));
        Self {
            rows,
            pieces,
            lanes,
            items,
            across,
        }
    }

    fn tiles(&self) -> usize {
        self.pieces.div_ceil(self.lanes * self.items)
    }

    fn threads(&self) -> usize {
        self.lanes
            .max(if self.across { BLOCK } else { MIN_THREADS })
    }

    /// The threads that combine the totals of one row's tiles.
    fn carry_lanes(&self) -> usize {
        if self.tiles() > FEW_TILES {
            self.threads()
        } else {
            1
        }
    }
}

/// The most elements that one thread can hold. It is a power of two.
fn most_elements(tape: &Tape, row: &Space) -> usize {
    let inputs = tape
        .operands
        .iter()
        .filter(|it| it.role == Role::Input && row[0].stride(it) != 0);
    let bytes = inputs.map(|input| input.ty.size().max(4)).sum::<usize>() + tape.needs.scanned;
    let most = (THREAD_BYTES / bytes.max(4)).min(THREAD_NODES / tape.program.nodes.len().max(1));
    1 << most.max(1).ilog2()
}

/// Writes the kernel's arguments on the tape, unless there are no elements.
fn plan(tape: &mut Tape, axes: Axes<'_>, per_row: PerRow) -> Result<Option<Tiling>> {
    let cut = Cut::align(&mut tape.operands, axes, per_row)?;
    let (shape, operands) = (cut.shape, &tape.operands);
    if shape.contains(&0) {
        let mut outputs = operands
            .iter()
            .filter(|operand| operand.role == Role::Output);
        if outputs.all(|output| output.shape.contains(&0)) {
            return Ok(None);
        }
        let message = format_args!(
            "an output has an element for each row, but shape {shape:?} has empty rows"
        );
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let row = Space::row_major(&shape, cut.row_axes(), operands);
    let kept = Space::new(&shape, cut.kept_axes(), operands, Role::Input);
    let distance = |space: &Space| space[0].distance(operands, Role::Input);
    let across = kept[0].len > 1 && distance(&kept) < distance(&row);

    // The width decides the order of operations, so it must not depend on addresses.
    let elements = most_elements(tape, &row);
    let width = row.width(operands, PACK_BYTES).min(elements);
    let is_wide = !tape.is_single() && row.has_aligned_strides(&kept, operands, width);
    let width = if is_wide { width } else { 1 };
    // Larger tiles leave fewer totals to carry, and more rows whole.
    let is_long = !across && row.pieces(width) > 4 * BLOCK;
    let most_items = (elements / width).min(match width {
        1 => 16,
        2 => 8,
        _ if is_long => 8,
        _ => 4,
    });
    let tiling = Tiling::new(kept.pieces(1), row.pieces(width), most_items, across);

    if tiling.tiles() > 1 && u32::try_from(tiling.rows * tiling.tiles()).is_err() {
        let message = format_args!("shape {shape:?} has too many elements for one launch");
        return Err(Error::new(ErrorKind::Overflow, message).with_hint("pass fewer rows at a time"));
    }

    let packed = row.is_aligned(&kept, operands, width);
    tape.lay_out(&row, &kept, width, packed)?;
    tape.program.items = tiling.items;
    if row.pieces(1) == 1 {
        // Nothing varies along a row of one element, so every output is written as a whole row.
        tape.program.layouts.fill(Step::Any);
    }
    let constants = [
        tiling.threads(),
        tiling.lanes,
        across.into(),
        (!row[0].len.is_multiple_of(width)).into(),
        (tiling.tiles() > 1).into(),
        tiling.carry_lanes(),
        state_words(tape),
    ];
    tape.drive(&DRIVER, &constants);
    Ok(Some(tiling))
}

fn state_words(tape: &Tape) -> usize {
    tape.needs.state.div_ceil(8).max(1)
}

/// Runs the recording on each row along `axes`.
pub(super) fn launch(
    stream: &Stream,
    trace: Trace,
    axes: Axes<'_>,
    per_row: PerRow,
    operands: &dyn Declare,
) -> Result<()> {
    let launched = trace.finish(|tape| match plan(tape, axes, per_row)? {
        Some(tiling) => run(stream, tape, &tiling, operands),
        None => Ok(()),
    });
    launched.map_err(|error| error.context("map over rows"))
}

fn run(stream: &Stream, tape: &mut Tape, tiling: &Tiling, operands: &dyn Declare) -> Result<()> {
    let kernel = Kernel::of_program(stream.device(), &tape.program)?;
    let (rows, tiles, threads) = (tiling.rows, tiling.tiles(), tiling.threads());
    let passes = if tiles > 1 { tape.needs.collectives } else { 0 };
    let share = tiles.div_ceil(tiling.carry_lanes()).next_power_of_two();
    let len = (passes * state_words(tape))
        .saturating_mul(rows)
        .saturating_mul(share * tiling.carry_lanes() + 1);
    // SAFETY: each pass writes the states that later launches read.
    let mut partials = (len > 0)
        .then(|| unsafe { stream.uninit::<u64>(len) })
        .transpose()?;

    let mut work = stream.submit()?;
    operands.declare(&mut work)?;
    let partials = partials.as_mut().map(|it| work.write(it)).transpose()?;
    let (common, partials) = (
        tape.words.len(),
        partials.map_or(0, <*mut _>::expose_provenance),
    );
    for launch in 0..=2 * passes {
        let (pass, carrying) = (launch / 2, launch % 2);
        let jobs = match carrying {
            0 => rows.div_ceil(threads / tiling.lanes) * tiles,
            _ => rows.div_ceil(threads / tiling.carry_lanes()),
        };
        let schedule = [
            rows,
            tiling.pieces,
            tiles,
            jobs,
            passes,
            pass,
            carrying,
            share.ilog2() as usize,
            partials,
        ];
        tape.words.truncate(common);
        tape.words.extend(schedule.map(|word| word as u64));
        // SAFETY: the words were laid out for this program and these threads. They reach only
        // elements of the operands and of `partials`, which are declared.
        unsafe { kernel.launch_all(&mut work, jobs, threads, &mut tape.words) }?;
    }
    Ok(())
}
