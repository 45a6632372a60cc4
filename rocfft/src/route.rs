//! How a plan's operands reach rocFFT: as they are, or as copies.

use std::cell::RefCell;

use hip::{Element, Result, Stream, TensorView, TensorViewMut};

use crate::format::Planes;
use crate::geometry::Layout;
use crate::room::{Room, copy, shared, unique};
use crate::vendor::{Direction, Executor};

/// A vendor plan, and rooms for its input and its output.
pub(crate) struct Route<const N: usize> {
    pub(crate) executor: Executor,
    pub(crate) direction: Direction,
    /// Whether the vendor plan is from one room to the other, and not for the operands' layouts.
    pub(crate) is_detour: bool,
    rooms: RefCell<[Room<N>; 2]>,
}

impl<const N: usize> Route<N> {
    /// `layouts` are those of the signal and the spectrum that `executor` was planned for.
    pub(crate) fn new(
        executor: Executor,
        direction: Direction,
        mut layouts: [Layout<N>; 2],
        is_detour: bool,
    ) -> Self {
        if direction == Direction::Inverse {
            layouts.reverse();
        }
        Self {
            executor,
            direction,
            is_detour,
            rooms: RefCell::new(layouts.map(Room::new)),
        }
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.executor.stream
    }

    /// Transforms a copy of what `input` picks from `operands` into what `output` picks.
    ///
    /// # Safety
    /// Both have the planned formats and shapes, and are not empty. Without a detour, the output
    /// has the planned layout.
    pub(crate) unsafe fn run_on_copy<D, I: Element, O: Element>(
        &self,
        operands: &mut D,
        input: impl FnOnce(&mut D) -> Result<Planes<TensorView<'_, I, N>>>,
        output: impl FnOnce(&mut D) -> Result<Planes<TensorViewMut<'_, O, N>>>,
    ) -> Result<()> {
        let (stream, [from, to]) = (self.stream(), &mut *self.rooms.borrow_mut());
        let input = from.copy_of(stream, input(operands)?)?;
        let mut output = output(operands)?;
        // SAFETY: the caller's promise, the rooms have the planned layouts, and rocFFT writes
        // every element of its output.
        unsafe {
            if !self.is_detour {
                return self.executor.run(input, output);
            }
            let mut result = to.lend(stream, &output)?;
            self.executor.run(input, unique(&mut result))?;
            copy(stream, shared(&result), &mut output)
        }
    }
}
