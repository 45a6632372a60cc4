//! Launching the two kernels that sort in shared memory: that for short rows, and that which
//! selects the first few keys of long ones.

use super::array::declare;
use super::keys::{Keys, Launch, driver};
use super::task::{Candidates, Task};
use crate::map::BLOCK;
use crate::map::program::Driver;
use crate::order::Mode;
use crate::work::Submission;
use crate::{Result, Stream};

static ROWS: Driver = driver!(
    "sort rows",
    ["THREADS", "ITEMS"],
    "device/merge.hip",
    "device/rows.hip"
);
static SELECT: Driver = driver!(
    "sort select",
    ["THREADS", "ITEMS"],
    "device/merge.hip",
    "device/select.hip"
);

/// The blocks for each compute unit that a selection aims at. Each block ends with a sort, so
/// more are slower.
const BLOCKS_PER_UNIT: usize = 2;
/// Positions in a part have 32 bits.
const LONGEST_PART: usize = 1 << 30;

/// Which kernel does a task, and how.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    selects: bool,
    threads: usize,
    /// The entries that a thread sorts. In a selection it reads half as many keys at a time.
    items: usize,
}

impl Plan {
    /// There is none if the results of a row do not fit in shared memory.
    pub(super) fn new(task: &Task<'_>) -> Option<Self> {
        // An entry of a 64-bit key has 16 bytes, and a block has 48 KiB.
        let is_small = task.order.kind.size == 8 || task.length <= 9;
        let items = if is_small { 9 } else { 17 };
        let needs_block = task.length > BLOCK / 2 * items;
        let keeps_few = task.kept < BLOCK / 2;
        let selects = task.length > BLOCK * items || needs_block && keeps_few;
        // A selection needs space for the entries that it keeps and for all that it reads at a time.
        let fits = !selects || task.kept <= BLOCK * (items - items / 2);
        (fits && task.order.compares_all_bits()).then_some(Self {
            selects,
            threads: if needs_block { BLOCK } else { BLOCK / 2 },
            items,
        })
    }

    /// How many blocks select from each row. Their results are then selected from in turn, and the
    /// two steps take equally long if there are about √(length / kept) blocks.
    fn parts(self, stream: &Stream, task: &Task<'_>) -> usize {
        let blocks = stream.device().properties().compute_units as usize * BLOCKS_PER_UNIT;
        let useful = (task.length / task.kept).isqrt();
        let steps = task.length / (self.threads * (self.items / 2));
        let parts = match self.selects && useful >= 4 {
            true => (blocks / task.rows).min(useful).min(steps),
            false => 1,
        };
        parts.max(task.length.div_ceil(LONGEST_PART))
    }

    /// # Safety
    /// It is the plan of `task`, which is valid, and `keys` are that task's.
    pub(super) unsafe fn run(
        self,
        stream: &Stream,
        task: &Task<'_>,
        keys: Keys<'_>,
    ) -> Result<Option<Candidates>> {
        let parts = self.parts(stream, task);
        if parts == 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.launch(stream, task, 1, keys) }.map(|()| None);
        }
        let candidates = task.candidates(stream, parts * task.kept)?;
        // SAFETY: there are `kept` candidates for each part, and each part has at least so many keys.
        unsafe { self.launch(stream, &task.writing(&candidates), parts, keys) }?;
        Ok(Some(candidates))
    }

    /// # Safety
    /// As for [`Self::run`], but the task's outputs have `kept` elements for each of the `parts` of
    /// a row, and `length / parts` is at least `kept` and at most [`LONGEST_PART`].
    unsafe fn launch(
        self,
        stream: &Stream,
        task: &Task<'_>,
        parts: usize,
        keys: Keys<'_>,
    ) -> Result<()> {
        let rows_per_block = || self.threads / task.length.div_ceil(self.items);
        let (driver, blocks) = match self.selects {
            true => (&SELECT, task.rows * parts),
            false => (&ROWS, task.rows.div_ceil(rows_per_block())),
        };
        let launch = Launch {
            driver,
            constants: &[self.threads, self.items],
            blocks,
            threads: self.threads,
        };
        let arguments = |work: &mut Submission<'_>, words: &mut Vec<u64>| {
            let sorted_values = task.sorted_values.as_ref();
            words.extend(task.order.words);
            words.extend([task.rows, task.length, task.kept].map(|word| word as u64));
            words.extend([
                declare(task.sorted_keys.as_ref(), work, Mode::Write)?,
                declare(task.values.as_ref(), work, Mode::Read)?,
                declare(sorted_values, work, Mode::Write)?,
                sorted_values.is_some_and(|values| values.size == 8).into(),
            ]);
            if self.selects {
                words.extend([parts as u64, (task.length / parts) as u64]);
            }
            Ok(())
        };
        // SAFETY: those are the driver's arguments, and reach only the task's arrays.
        unsafe { keys.launch(stream, task, launch, arguments) }
    }
}
