//! Layers that reduce each set of a tensor's elements, and may then compute each element from that.
//!
//! A block takes a tile of sets, and gives each some lanes: threads that each hold a chunk of it.
//! A set that fits one chunk for each lane is read once, and a longer one twice, in one launch. If
//! the sets are long and too few to fill the device, several blocks take a part of each, and the
//! three phases are launches of their own.

use hip::interop::{BLOCK, KernelCache, Type};
use hip::{Buffer, Result, SliceMut};

use super::{Words, source};
use crate::operand::{ALIGNMENT, Input, declare};
use crate::{Dnn, Number};

/// The most axes that the sets, or a set's elements, lie along.
const AXES: usize = 3;
/// The most bytes of a layer's `State`.
const STATE_BYTES: usize = 16;

/// A `Layer` of `sets.hip`.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub(crate) name: &'static str,
    pub(crate) file: &'static str,
    /// Whether it reduces its sets.
    pub(crate) gathers: bool,
    /// Whether it writes a result for each element.
    pub(crate) applies: bool,
    /// The most elements in a chunk.
    chunk: usize,
}

impl Layer {
    /// One that does both.
    pub(crate) const fn new(name: &'static str, file: &'static str) -> Self {
        Self {
            name,
            file,
            gathers: true,
            applies: true,
            chunk: 32,
        }
    }

    /// Likewise, but it holds `dy` too, so fewer elements fit the registers.
    pub(crate) const fn gradient(name: &'static str, file: &'static str) -> Self {
        Self {
            chunk: 16,
            ..Self::new(name, file)
        }
    }
}

/// The device's `Phase`.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Whole,
    Gather,
    Combine,
    Apply,
}

/// Lengths and strides, from the fastest axis.
#[derive(Clone, Copy)]
struct Axes {
    each: [(usize, usize); AXES],
    rank: usize,
}

impl Axes {
    fn len(&self) -> usize {
        self.each.iter().map(|(len, _)| len).product()
    }

    fn push(&mut self, len: usize, stride: usize) {
        match self.each[..self.rank].last_mut() {
            Some(last) if last.0 * last.1 == stride => last.0 *= len,
            _ => {
                self.each[self.rank] = (len, stride);
                self.rank += 1;
            }
        }
    }
}

/// A division of a dense tensor into sets. Both they and their elements count in row-major order.
#[derive(Clone, Copy)]
pub(crate) struct Sets {
    kept: Axes,
    reduced: Axes,
    /// No piece crosses a multiple of this many elements of a set.
    run: usize,
}

impl Sets {
    /// The elements of a set differ only along the axes that are `reduced`. The `lengths` have
    /// been checked, and are those of a row-major tensor.
    pub(crate) fn new<const N: usize>(lengths: [usize; N], reduced: [bool; N]) -> Self {
        const { assert!(N <= 2 * AXES, "a reduction has at most 6 axes") };
        let none = Axes {
            each: [(1, 0); AXES],
            rank: 0,
        };
        let (mut both, mut stride) = ([none; 2], 1);
        for axis in (0..N).rev().filter(|&axis| lengths[axis] > 1) {
            both[usize::from(reduced[axis])].push(lengths[axis], stride);
            stride *= lengths[axis];
        }
        let [kept, reduced] = both;
        let run = match reduced.each[0] {
            (len, 1) => len,
            _ => 1,
        };
        Self { kept, reduced, run }
    }

    /// Keeps each piece within a run of `len` elements. Those runs tile the fastest axis.
    pub(crate) fn in_runs_of(self, len: usize) -> Self {
        let run = self.run.min(len);
        Self { run, ..self }
    }
}

/// How a launch shares out the sets.
struct Schedule {
    lanes: usize,
    /// Whether neighbouring threads work on neighbouring sets, instead of on the same one.
    across: bool,
    parts: usize,
}

impl Schedule {
    fn new(sets: usize, chunks: usize, across: bool, compute_units: usize) -> Self {
        let most = if across {
            BLOCK / threads(sets).min(64)
        } else {
            BLOCK
        };
        let lanes = threads(chunks).min(most);
        let tiles = sets.div_ceil(BLOCK / lanes);
        // A part is worth its launches if each of its threads has four chunks.
        let parts = match tiles < 2 * compute_units {
            true => (8 * compute_units / tiles).min(chunks / lanes / 4).max(1),
            false => 1,
        };
        Self {
            lanes,
            across,
            parts,
        }
    }
}

fn threads(work: usize) -> usize {
    work.min(BLOCK).next_power_of_two()
}

impl Dnn {
    /// Runs `layer` on elements of `T` with parameters of `P`.
    ///
    /// # Safety
    /// The layer's `Own` is the addresses of `reads`, then those of `writes`, then `numbers`. An
    /// empty or absent operand is null. The others are aligned to 16 bytes, and as long as the layer needs
    /// for these `sets`.
    pub(crate) unsafe fn run_sets<T: Number, P: Number, const R: usize, const W: usize>(
        &self,
        layer: Layer,
        sets: Sets,
        (reads, writes): (&[Input<'_>; R], [Option<SliceMut<'_, u8>>; W]),
        mut numbers: Words,
    ) -> Result<()> {
        static KERNELS: KernelCache<(&str, [Type; 2], [usize; 2])> = KernelCache::new();
        let (width, pieces) = match ALIGNMENT / size_of::<T>() {
            width if sets.run.is_multiple_of(width) => (width, (layer.chunk / width).min(4)),
            _ => (1, 16),
        };
        let (device, rank) = (self.stream().device(), sets.reduced.rank.max(1));
        let (name, [t, p]) = (layer.name, [T::TYPE, P::TYPE]);
        let kernel = KERNELS.get(device, &(name, [t, p], [width, rank]), || {
            let constants = format_args!(
                "using T = {t:?};\nusing P = {p:?};\n\
                 constexpr int WIDTH = {width}, PIECES = {pieces}, RANK = {rank};"
            );
            let choice = format!("namespace rocm::nn {{\nusing Layer = {name};\n}}\n");
            let (chunk, sets) = (include_str!("chunk.hip"), include_str!("sets.hip"));
            source(constants, &[chunk, layer.file, &choice, sets])
        })?;

        let (count, len) = (sets.kept.len(), sets.reduced.len() / width);
        let compute_units = device.properties().compute_units as usize;
        let across = sets.kept.each[0].1 == 1;
        let plan = Schedule::new(count, len.div_ceil(pieces), across, compute_units);
        let (phases, states): (&[_], _) = match (layer.gathers, plan.parts) {
            (false, _) => (&[Phase::Apply], 0),
            (true, 1) => (&[Phase::Whole], 0),
            (true, parts) => {
                let all = &[Phase::Gather, Phase::Combine, Phase::Apply];
                (&all[..2 + usize::from(layer.applies)], (parts + 1) * count)
            }
        };
        let states = (states > 0).then(|| self.reserve(None, states * STATE_BYTES));
        let mut states = states.transpose()?;
        let mut work = self.stream().submit()?;
        let (reads, writes) = declare(&mut work, reads.each_ref().map(Input::bytes), writes)?;
        let ([], states) = declare(&mut work, [], [states.as_mut().map(Buffer::as_slice_mut)])?;
        for &phase in phases {
            let (lanes, across, parts) = match phase {
                Phase::Combine => (threads(plan.parts), false, 1),
                _ => (plan.lanes, plan.across, plan.parts),
            };
            let mut words = Words::new();
            words.integers(&[phase as usize, lanes, across.into(), plan.parts, count, len]);
            for (len, stride) in sets.kept.each.into_iter().chain(sets.reduced.each) {
                words.divisors(&[len]).integers(&[stride]);
            }
            words
                .addresses(&states)
                .addresses(&reads)
                .addresses(&writes);
            words.extend(numbers.as_mut().iter().copied());
            let blocks = count.div_ceil(BLOCK / lanes) * parts;
            // SAFETY: the words are `Arguments`, with the caller's promise for `Own`. `states` has
            // a state for each part and each whole set, and a phase reads only what the last wrote.
            unsafe { kernel.launch(&mut work, blocks, words.as_mut()) }?;
        }
        Ok(())
    }
}
