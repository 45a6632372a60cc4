//! Where a kernel gets its keys: from an array, or from a closure.

use super::array::{Array, Scratch};
use super::task::Task;
use crate::map::axes::{Axes, Cut, PerRow};
use crate::map::cache::{BLOCK, Kernel};
use crate::map::operands::sealed::Declare;
use crate::map::program::{Driver, Op, Use};
use crate::map::space::Space;
use crate::map::tape::{self, Trace, Value};
use crate::order::Mode;
use crate::work::Submission;
use crate::{Result, Stream};

/// The most nodes of a closure that is compiled into each place where a kernel reads a key.
const MOST_FUSED: usize = 128;

/// A [`Driver`] that reads keys, from its name, its own constants and its files.
macro_rules! driver {
    ($name:literal, [$($constant:literal),*], $($file:literal),*) => {
        Driver {
            name: $name,
            constants: &["KEY_BYTES", "FLOAT", $($constant),*],
            source: concat!(
                include_str!("device/order.hip"),
                include_str!("device/keys.hip"),
                $(include_str!($file)),*
            ),
        }
    };
}
pub(super) use driver;

/// A recording that yields each element's key, and has all its operands.
pub(super) struct Traced<'a> {
    trace: Trace,
    inputs: &'a dyn Declare,
    cut: Cut,
}

/// The keys of a task, in the order of its rows.
pub(super) enum Keys<'a> {
    /// The rows run along these axes of it, which are all of them or the last.
    Array(Array<'a>, Axes<'a>),
    Traced(Traced<'a>),
}

impl<'a> Traced<'a> {
    /// `inputs` are all the memory that `trace` has recorded.
    pub(super) fn new(
        trace: Trace,
        inputs: &'a dyn Declare,
        key: Value,
        axes: Axes<'_>,
    ) -> Result<Self> {
        tape::push(Op::Yield(0), key.ty, &[key]);
        let cut = trace.inspect(|tape| Cut::align(&mut tape.operands, axes, PerRow::All))?;
        Ok(Self { trace, inputs, cut })
    }

    pub(super) fn shape(&self) -> Vec<usize> {
        self.cut.shape.to_vec()
    }

    /// Whether it writes to arrays, and so must run exactly once for each key.
    fn scatters(&self) -> Result<bool> {
        (self.trace).inspect(|tape| Ok(tape.program.arrays.iter().any(|it| it.mode != Use::Read)))
    }

    fn is_long(&self) -> Result<bool> {
        (self.trace).inspect(|tape| Ok(tape.is_single() || tape.program.nodes.len() > MOST_FUSED))
    }
}

impl Declare for Array<'_> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        Array::declare(self, work, Mode::Read).map(drop)
    }
}

/// A launch of a kernel that reads keys.
pub(super) struct Launch<'a> {
    pub(super) driver: &'static Driver,
    /// The values of the driver's own constants.
    pub(super) constants: &'a [usize],
    pub(super) blocks: usize,
    pub(super) threads: usize,
}

impl<'a> Keys<'a> {
    /// The rows of a matrix.
    pub(super) fn of(rows: &'a Scratch) -> Self {
        Self::Array(rows.array(), Axes::Last)
    }

    /// Whether a kernel should compute them where it reads them.
    pub(super) fn can_fuse(&self) -> Result<bool> {
        match self {
            Self::Array(..) => Ok(true),
            Self::Traced(traced) => Ok(!traced.is_long()? && !traced.scatters()?),
        }
    }

    /// Queues a kernel, whose argument is the keys' `Operands` and then what `arguments` adds.
    ///
    /// # Safety
    /// They are the keys of `task`. The words are the driver's `Arguments`, and `arguments`
    /// declares all that they reach besides the keys. The driver suits the launch's threads.
    pub(super) unsafe fn launch(
        self,
        stream: &Stream,
        task: &Task<'_>,
        launch: Launch<'_>,
        arguments: impl FnOnce(&mut Submission<'_>, &mut Vec<u64>) -> Result<()>,
    ) -> Result<()> {
        let array;
        let Traced { trace, inputs, cut } = match self {
            Self::Traced(traced) => traced,
            Self::Array(keys, axes) => {
                array = keys;
                let trace = Trace::begin()?;
                Traced::new(trace, &array, tape::load(array.operand()), axes)?
            }
        };
        trace.finish(|tape| {
            let row = Space::row_major(&cut.shape, cut.row_axes(), &tape.operands);
            let kept = Space::row_major(&cut.shape, cut.kept_axes(), &tape.operands);
            let constants = [&task.order.kind.constants(), launch.constants].concat();
            tape.drive(launch.driver, &constants);
            tape.lay_out(&row, &kept, 1, false)?;
            let kernel = Kernel::of_program(stream.device(), &tape.program)?;
            let mut work = stream.submit()?;
            inputs.declare(&mut work)?;
            arguments(&mut work, &mut tape.words)?;
            // SAFETY: the caller's promise, and the first words were laid out for this program.
            unsafe { kernel.launch_with(&mut work, launch.blocks, launch.threads, &mut tape.words) }
        })
    }

    /// Writes them to dense rows.
    ///
    /// # Safety
    /// They are the keys of `task`, which is not empty.
    pub(super) unsafe fn stage(self, stream: &Stream, task: &Task<'_>) -> Result<Scratch> {
        static DRIVER: Driver = driver!("sort stage", [], "device/stage.hip");
        let count = task.rows * task.length;
        let staged = Scratch::new(stream, &[task.rows, task.length], task.order.kind.size)?;
        let launch = Launch {
            driver: &DRIVER,
            constants: &[],
            blocks: count.div_ceil(BLOCK),
            threads: BLOCK,
        };
        let arguments = |work: &mut Submission<'_>, words: &mut Vec<u64>| {
            words.extend([count as u64, staged.array().declare(work, Mode::Write)?]);
            Ok(())
        };
        // SAFETY: those are the driver's arguments, and the scratch array has `count` keys.
        unsafe { self.launch(stream, task, launch, arguments) }.map(|()| staged)
    }
}
