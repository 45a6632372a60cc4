//! Completing a recorded program, and writing its kernel's arguments on the tape.

use super::fault::{Fault, MAX_ARGUMENT_BYTES};
use super::program::{Access, Driver, Op, Step};
use super::scalar::Type;
use super::space::{Operand, PACK_BYTES, Role, Run, Space, piece_width};
use super::tape::Tape;
use crate::Result;

/// The 64-bit words that the operands may take. The rest are for the driver's own arguments.
const MAX_WORDS: usize = MAX_ARGUMENT_BYTES / 8 - 16;
/// A program of more nodes keeps a thread busy with one element.
const LONG: usize = 1024;

impl Tape {
    /// Whether a thread should take one element at a time.
    #[inline]
    pub(super) fn is_single(&self) -> bool {
        self.needs.single || self.program.nodes.len() > LONG
    }

    /// Chooses the kernel that runs the program, and the values of its named constants.
    #[inline]
    pub(super) fn drive(&mut self, driver: &'static Driver, constants: &[usize]) {
        debug_assert_eq!(constants.len(), driver.constants.len());
        self.program.driver = Some(driver);
        self.program.constants =
            std::array::from_fn(|at| constants.get(at).map_or(0, |&it| it as u32));
    }

    /// The fast path for the commonest map, of dense and aligned arrays of one shape. It gives the
    /// number of pieces, or leaves any other map as it is.
    #[inline]
    pub(super) fn lay_out_dense(&mut self) -> Option<Result<usize>> {
        let (last, mut widest) = (self.operands.last()?, 1);
        for operand in &self.operands {
            let alike = operand.dense && operand.shape.iter().eq(last.shape.iter());
            if !alike || !operand.address.is_multiple_of(PACK_BYTES) {
                return None;
            }
            widest = widest.max(operand.ty.size());
        }
        let len: usize = last.shape.iter().product();
        if last.role != Role::Output || len == 0 || self.is_single() || !self.arrays.is_empty() {
            return None;
        }
        let (width, count) = (piece_width(PACK_BYTES, widest), self.operands.len());
        self.start_words(1, 0, width);
        self.program.operands.resize(count, (Access::Packed, 0));
        self.program.layouts.push(Step::One);
        self.words.extend([len as u64, 1]);
        let pieces = (len + width - 1) >> width.trailing_zeros();
        Some(self.end_words().map(|()| pieces))
    }

    /// Completes the program, and writes the device's `Operands` into `words`. If `packed`, the
    /// pieces of `width` elements are aligned.
    pub(super) fn lay_out(
        &mut self,
        space: &Space,
        kept: &[Run],
        width: usize,
        packed: bool,
    ) -> Result<()> {
        if self.operands.is_empty() {
            // C++ has no empty arrays.
            self.operands
                .push(Operand::single(Role::Position, Type::U64));
        }
        self.start_words(space.len(), kept.len(), width);
        let (program, operands) = (&mut self.program, &self.operands);
        let runs = || space.iter().chain(kept);
        for operand in operands {
            let stride = space[0].stride(operand);
            let mut earlier = operands.iter().zip(&program.operands);
            let twin =
                earlier.find(|(it, _)| runs().all(|run| run.stride(it) == run.stride(operand)));
            let layout = twin.map_or(program.layouts.len() as u16, |(_, &(_, layout))| layout);
            if twin.is_none() {
                program.layouts.push(match stride {
                    0 if space.iter().all(|run| run.stride(operand) == 0) => Step::Fixed,
                    0 => Step::Zero,
                    1 => Step::One,
                    _ => Step::Any,
                });
            }
            let access = match stride {
                _ if !operand.is_memory() => Access::Counted,
                1 if packed => Access::Packed,
                _ => Access::Strided,
            };
            program.operands.push((access, layout));
        }
        for run in runs() {
            self.words.push(run.len as u64);
            // Layouts are numbered in the order of their first operands.
            let mut next = 0;
            for (operand, &(_, layout)) in operands.iter().zip(&program.operands) {
                if layout == next {
                    self.words.push(run.stride(operand) as u64);
                    next += 1;
                }
            }
        }
        self.end_words()
    }

    /// Writes what comes before the axes.
    #[inline]
    fn start_words(&mut self, rank: usize, kept: usize, width: usize) {
        let (program, words) = (&mut self.program, &mut self.words);
        (program.rank, program.kept, program.width, program.items) = (rank, kept, width, 0);
        program.operands.clear();
        program.layouts.clear();
        words.clear();
        words.extend(self.operands.iter().map(|operand| operand.address as u64));
        words.extend(self.arrays.iter().map(|array| array.address as u64));
    }

    /// Writes the scalars, which come after the axes.
    #[inline]
    fn end_words(&mut self) -> Result<()> {
        if self.words.len() + self.scalars.len() / 2 >= MAX_WORDS {
            self.merge_equal_scalars()?;
        }
        // The padding also keeps the C++ array from being empty.
        self.scalars.extend([0, 0]);
        let pairs = self.scalars.chunks_exact(2);
        self.program.scalars = pairs.len();
        (self.words).extend(pairs.map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32));
        Ok(())
    }

    /// Passes each distinct scalar once. The program then depends on which of them are equal, so
    /// this is only for those that would not fit otherwise.
    #[cold]
    fn merge_equal_scalars(&mut self) -> Result<()> {
        let nodes = &mut self.program.nodes;
        self.order.clear();
        for (index, node) in nodes.iter().enumerate() {
            if let Op::Scalar(first) = node.op {
                let (mut words, len) = ([0; 4], node.ty.size().div_ceil(4));
                words[..len].copy_from_slice(&self.scalars[first.into()..][..len]);
                self.order.push((words, index));
            }
        }
        self.order.sort_unstable();
        // Each node's unused arguments note the first node with its value, and that one's the words
        // to pass. The scalars keep the order of first use, which does not depend on their values.
        for equal in self.order.chunk_by_mut(|a, b| a.0 == b.0) {
            let (_, leader) = equal[0];
            equal
                .iter()
                .for_each(|&(_, index)| nodes[index].arguments[0] = leader as u16);
            let widest = equal
                .iter()
                .map(|it| nodes[it.1].ty.size().div_ceil(4))
                .max();
            nodes[leader].arguments[1] = widest.unwrap_or(0) as u16;
        }
        self.order.sort_unstable_by_key(|&(_, index)| index);
        self.scalars.clear();
        for &(words, index) in &self.order {
            let [leader, len, ..] = std::mem::take(&mut nodes[index].arguments).map(usize::from);
            nodes[index].op = match leader == index {
                true => Op::Scalar(self.scalars.len() as u16),
                false => nodes[leader].op,
            };
            self.scalars.extend(&words[..len]);
        }
        let fits = self.words.len() + self.scalars.len() / 2 < MAX_WORDS;
        fits.then_some(()).ok_or_else(|| Fault::Arguments.explain())
    }
}
