//! Launching the radix sort, which takes a pass for each digit from the lowest up, and the radix
//! selection, which finds the last key to keep from its highest digit down.

use std::sync::Arc;

use super::array::{Array, Scratch, declare};
use super::order::KeyKind;
use super::task::{Candidates, Task};
use crate::map::cache::Kernel;
use crate::map::{Cache, PRELUDE};
use crate::order::Mode;
use crate::work::Submission;
use crate::{Result, Stream};

/// As in `radix.hip`.
const DIGIT_BITS: usize = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// The threads of a block that takes a tile.
const THREADS: usize = 512;
/// The parts for each compute unit that keep a device busy while it counts.
const PARTS_PER_UNIT: usize = 4;
/// Counts in a part have 32 bits.
const LONGEST_PART: usize = 1 << 30;
/// The most parts whose counts each tile adds up for itself.
const MOST_UNSUMMED: usize = 16;
/// The keys for each compute unit from which the passes take longer than their launches.
const MANY_KEYS_PER_UNIT: usize = 1 << 15;

/// As in `radix.hip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Sort,
    Search,
    Split,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Driver {
    Count,
    Sum,
    Choose,
    /// With the bytes that move with each key.
    Scatter(usize),
}

/// All that a kernel's source depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    driver: Driver,
    kind: KeyKind,
    stage: Stage,
    tile: usize,
}

impl Variant {
    fn source(self) -> String {
        let (driver, carried) = match self.driver {
            Driver::Count => (include_str!("device/count.hip"), 0),
            Driver::Sum => (include_str!("device/sum.hip"), 0),
            Driver::Choose => (include_str!("device/choose.hip"), 0),
            Driver::Scatter(carried) => (include_str!("device/scatter.hip"), carried),
        };
        let (bits, carries) = (8 * carried.max(4), carried > 0);
        let (stage, items) = (self.stage as u8, self.tile / THREADS);
        let [size, is_float] = self.kind.constants();
        let (order, radix) = (
            include_str!("device/order.hip"),
            include_str!("device/radix.hip"),
        );
        format!(
            "{PRELUDE}namespace rocm {{\n\
             using Value = U{bits};\nconstexpr bool CARRIES = {carries};\n\
             constexpr U32 KEY_BYTES = {size}, FLOAT = {is_float}, STAGE = {stage};\n\
             constexpr U32 THREADS = {THREADS}, ITEMS = {items};\n\
             }}\n{order}{radix}{driver}"
        )
    }

    fn load(self, stream: &Stream) -> Result<Arc<Kernel>> {
        static KERNELS: Cache<Variant> = Cache::new();
        // These two never see a key, so one of each serves every task.
        let variant = match self.driver {
            Driver::Sum | Driver::Choose => Self {
                driver: self.driver,
                kind: KeyKind::BYTE,
                stage: Stage::Sort,
                tile: THREADS,
            },
            _ => self,
        };
        KERNELS.get(stream.device(), &variant, || variant.source())
    }
}

/// What differs between the passes of a task. Each pair of addresses is of keys and values.
#[derive(Clone, Copy)]
struct Pass {
    shift: usize,
    thresholds: u64,
    from: [u64; 2],
    to: [u64; 2],
    kept: usize,
    widen: bool,
}

/// How a task's rows are cut up, and the memory for their counts.
struct Plan<'a> {
    task: &'a Task<'a>,
    /// The bytes of a sorted value, and those that move with a key until the last pass.
    stored: usize,
    carried: usize,
    tile: usize,
    tiles: usize,
    part_bits: usize,
    parts: usize,
    /// For the tiles, the parts and the rows.
    counts: [Scratch; 3],
}

/// The kernels of one pass, each with its blocks and their threads.
type Launches = Vec<(Arc<Kernel>, usize, usize)>;

impl<'a> Plan<'a> {
    fn new(stream: &Stream, task: &'a Task<'a>) -> Result<Self> {
        let (rows, length) = (task.rows, task.length);
        let stored = task.sorted_values.as_ref().map_or(0, |values| values.size);
        let short_positions = task.values.is_none() && length <= 1 << 32;
        let carried = stored.min(if short_positions { 4 } else { 8 });
        // A tile has 32 KiB of shared memory, first for its keys and then for their values.
        let tile = (32 << 10) / task.order.kind.size.max(carried).max(4);
        let tiles = length.div_ceil(tile);
        let blocks = stream.device().properties().compute_units as usize * PARTS_PER_UNIT;
        let per_part = tiles.div_ceil(blocks.div_ceil(rows)).next_power_of_two();
        let per_part = per_part.min(LONGEST_PART / tile);
        let parts = tiles.div_ceil(per_part);
        let table = |len, size| Scratch::new(stream, &[rows, len, DIGITS], size);
        Ok(Self {
            task,
            stored,
            carried,
            tile,
            tiles,
            part_bits: per_part.ilog2() as usize,
            parts,
            counts: [table(tiles, 4)?, table(parts, 8)?, table(1, 8)?],
        })
    }

    fn launches(&self, stream: &Stream, stage: Stage) -> Result<Launches> {
        let (rows, kind, tile) = (self.task.rows, self.task.order.kind, self.tile);
        let mut drivers = vec![(Driver::Count, rows * self.parts, THREADS)];
        if self.parts > MOST_UNSUMMED {
            drivers.push((Driver::Sum, rows * DIGITS, DIGITS));
        }
        drivers.push(match stage {
            Stage::Search => (Driver::Choose, rows, DIGITS),
            _ => (Driver::Scatter(self.carried), rows * self.tiles, THREADS),
        });
        let load = |(driver, blocks, threads)| {
            let variant = Variant {
                driver,
                kind,
                stage,
                tile,
            };
            Ok((variant.load(stream)?, blocks, threads))
        };
        drivers.into_iter().map(load).collect()
    }

    /// # Safety
    /// `launches` are this plan's. The addresses of `pass` are declared on `work`, and have what
    /// their stage reads and space for what it writes.
    unsafe fn run(&self, work: &mut Submission<'_>, launches: &Launches, pass: Pass) -> Result<()> {
        let (task, order) = (self.task, self.task.order);
        let mask = (1 << (order.bits - pass.shift).min(DIGIT_BITS)) - 1;
        let mut words = Vec::from(order.words);
        words.extend([pass.shift, mask, task.rows, task.length].map(|word| word as u64));
        words.extend([self.tiles, self.parts, self.part_bits].map(|word| word as u64));
        let [tiles, parts, rows] = self.counts.each_ref().map(|it| Some(it.array()));
        for counts in [tiles, parts, rows.filter(|_| self.parts > MOST_UNSUMMED)] {
            words.push(declare(counts.as_ref(), work, Mode::Write)?);
        }
        words.extend([pass.thresholds, pass.from[0], pass.from[1]]);
        words.extend([pass.kept as u64, pass.to[0], pass.to[1], pass.widen.into()]);
        for (kernel, blocks, threads) in launches {
            // SAFETY: the words are the device's `Pass`, whose arrays are all declared. Each kernel
            // writes the counts that the next reads.
            unsafe { kernel.launch_with(work, *blocks, *threads, &mut words) }?;
        }
        Ok(())
    }
}

/// The two arrays that the passes before the last write alternately.
struct DoubleBuffer<'a> {
    /// For the pass before the last, and every second one before that.
    odd: Option<Scratch>,
    /// For the others. The output serves, if it is there and has space for whole rows.
    even: Option<Scratch>,
    output: Option<&'a Array<'a>>,
}

impl<'a> DoubleBuffer<'a> {
    fn new(
        stream: &Stream,
        task: &Task<'_>,
        passes: usize,
        size: usize,
        output: Option<&'a Array<'a>>,
    ) -> Result<Self> {
        let scratch = |needed: bool| {
            let new = || Scratch::new(stream, &[task.rows, task.length], size);
            (needed && size > 0).then(new).transpose()
        };
        Ok(Self {
            odd: scratch(passes > 1)?,
            even: scratch(passes > 2 && (output.is_none() || task.kept < task.length))?,
            output,
        })
    }

    /// Declares them, and gives what a pass writes, from the number of passes that follow it.
    fn declare(&self, work: &mut Submission<'_>) -> Result<impl Fn(usize) -> u64 + use<>> {
        let [odd, even] = [&self.odd, &self.even].map(|it| it.as_ref().map(Scratch::array));
        let output = declare(self.output, work, Mode::Write)?;
        let odd = declare(odd.as_ref(), work, Mode::Write)?;
        let even = declare(even.as_ref().or(self.output), work, Mode::Write)?;
        Ok(move |following: usize| match following {
            0 => output,
            _ if following % 2 == 1 => odd,
            _ => even,
        })
    }
}

/// # Safety
/// The task is valid. `keys` is dense, and has the task's rows, of its type of key.
pub(super) unsafe fn run(
    stream: &Stream,
    task: &Task<'_>,
    keys: &Array<'_>,
) -> Result<Option<Candidates>> {
    let units = stream.device().properties().compute_units as usize;
    let is_large = task.rows * task.length >= units * MANY_KEYS_PER_UNIT;
    let keeps_few = task.kept <= task.length / 4 && task.order.compares_all_bits();
    // SAFETY: the caller's promise.
    unsafe {
        match is_large && keeps_few && task.order.bits > DIGIT_BITS {
            true => select(stream, task, keys),
            false => sort(stream, task, keys).map(|()| None),
        }
    }
}

/// # Safety
/// As for [`run`].
unsafe fn sort(stream: &Stream, task: &Task<'_>, keys: &Array<'_>) -> Result<()> {
    let plan = Plan::new(stream, task)?;
    let launches = plan.launches(stream, Stage::Sort)?;
    let passes = task.order.bits.div_ceil(DIGIT_BITS).max(1);
    let buffers = [
        DoubleBuffer::new(stream, task, passes, keys.size, task.sorted_keys.as_ref())?,
        DoubleBuffer::new(
            stream,
            task,
            passes,
            plan.carried,
            task.sorted_values.as_ref(),
        )?,
    ];

    let mut work = stream.submit()?;
    let mut from = [
        keys.declare(&mut work, Mode::Read)?,
        declare(task.values.as_ref(), &mut work, Mode::Read)?,
    ];
    let targets = [
        buffers[0].declare(&mut work)?,
        buffers[1].declare(&mut work)?,
    ];
    for (digit, following) in (0..passes).rev().enumerate() {
        let pass = Pass {
            shift: digit * DIGIT_BITS,
            thresholds: 0,
            from,
            to: targets.each_ref().map(|target| target(following)),
            kept: if following == 0 {
                task.kept
            } else {
                task.length
            },
            widen: following == 0 && plan.stored > plan.carried,
        };
        // SAFETY: it reads the caller's arrays or those that the pass before filled, and writes
        // others, which have whole rows unless it is the last.
        unsafe { plan.run(&mut work, &launches, pass) }?;
        from = pass.to;
    }
    Ok(())
}

/// Finds the rank of each row's last kept key, moves the keys up to that to the front without
/// changing the order of equal ones, and gives those as candidates.
///
/// # Safety
/// As for [`run`].
unsafe fn select(stream: &Stream, task: &Task<'_>, keys: &Array<'_>) -> Result<Option<Candidates>> {
    let plan = Plan::new(stream, task)?;
    let search = plan.launches(stream, Stage::Search)?;
    let split = plan.launches(stream, Stage::Split)?;
    let mut thresholds = stream.zeros::<[u64; 2]>(task.rows)?;
    let candidates = task.candidates(stream, task.kept)?;
    let first = task.writing(&candidates);

    let mut work = stream.submit()?;
    let pass = Pass {
        shift: 0,
        thresholds: work.write(&mut thresholds)?.expose_provenance() as u64,
        from: [
            keys.declare(&mut work, Mode::Read)?,
            declare(task.values.as_ref(), &mut work, Mode::Read)?,
        ],
        to: [
            declare(first.sorted_keys.as_ref(), &mut work, Mode::Write)?,
            declare(first.sorted_values.as_ref(), &mut work, Mode::Write)?,
        ],
        kept: task.kept,
        widen: plan.stored > plan.carried,
    };
    for shift in (0..task.order.bits).step_by(DIGIT_BITS).rev() {
        // SAFETY: it reads the keys, and updates the thresholds, of which each row has one.
        unsafe { plan.run(&mut work, &search, Pass { shift, ..pass }) }?;
    }
    // SAFETY: it writes the first `kept` results of each row, for which the candidates have space.
    unsafe { plan.run(&mut work, &split, pass) }?;
    drop(work);
    Ok(Some(candidates))
}
