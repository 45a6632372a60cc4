//! Writing a generated kernel's arguments on its tape.

use super::program::Access;
use super::space::{PACK_BYTES, Role, Run, Space, neighbours};
use super::tape::Tape;

impl Tape {
    /// The fast path for the commonest map, of dense and aligned arrays of one shape. It gives the
    /// number of pieces, or leaves any other map as it is.
    #[inline]
    pub(super) fn lay_out_dense(&mut self) -> Option<usize> {
        let (last, mut widest) = (self.operands.last()?, 1);
        for operand in &self.operands {
            let alike = operand.dense && operand.shape.iter().eq(last.shape.iter());
            if !alike || !operand.address.is_multiple_of(PACK_BYTES) {
                return None;
            }
            widest = widest.max(operand.ty.size());
        }
        let len: usize = last.shape.iter().product();
        if last.role != Role::Output || len == 0 {
            return None;
        }
        let (width, count) = (neighbours(PACK_BYTES, widest), self.operands.len());
        self.start_words(1, 0, width);
        self.program.operands.resize(count, Access::Packed);
        self.words.push(len as u64);
        self.words.extend(std::iter::repeat_n(1, count));
        Some((len + width - 1) >> width.trailing_zeros())
    }

    /// Writes what comes before the axes.
    #[inline]
    fn start_words(&mut self, rank: usize, kept: usize, width: usize) {
        let (program, words) = (&mut self.program, &mut self.words);
        // C++ has no empty arrays.
        self.scalars.push(0);
        (program.rank, program.kept) = (rank, kept);
        (program.width, program.scalars) = (width, self.scalars.len());
        program.operands.clear();
        words.clear();
        words.extend(self.operands.iter().map(|operand| operand.address as u64));
        words.extend_from_slice(&self.scalars);
    }

    /// Completes the program, and writes the device's `Operands` into `words`. If `packed`, the
    /// pieces of `width` elements are aligned.
    pub(super) fn lay_out(&mut self, space: &Space, kept: &[Run], width: usize, packed: bool) {
        self.start_words(space.len(), kept.len(), width);
        let (program, operands, words) = (&mut self.program, &self.operands, &mut self.words);
        program.operands.extend(
            operands
                .iter()
                .map(|operand| match space[0].stride(operand) {
                    _ if !operand.is_memory() => Access::Counted,
                    0 if width > 1 => Access::Repeated,
                    1 if width > 1 && packed => Access::Packed,
                    _ => Access::Strided,
                }),
        );
        for run in space.iter().chain(kept) {
            words.push(run.len as u64);
            words.extend(operands.iter().map(|operand| run.stride(operand) as u64));
        }
    }
}
