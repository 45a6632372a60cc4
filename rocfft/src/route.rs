//! How a plan's operands reach rocFFT: as they are, or as copies.

use std::cell::RefCell;

use hip::{Result, Stream, TensorView, TensorViewMut};

use crate::format::Planes;
use crate::format::sealed::Stored;
use crate::geometry::Layout;
use crate::room::{Room, copy, shared, unique};
use crate::vendor::{Direction, Executor};

/// What the vendor's plan is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Way {
    /// The operands' own layouts.
    Direct,
    /// Packed copies of the input and the output.
    Packed,
    /// Packed copies in single precision.
    Widened,
}

/// A vendor plan, and rooms for its input and its output.
pub(crate) struct Route<const N: usize> {
    pub(crate) executor: Executor,
    pub(crate) direction: Direction,
    way: Way,
    rooms: RefCell<[Room<N>; 2]>,
}

impl<const N: usize> Route<N> {
    /// `layouts` are those of the signal and the spectrum that `executor` was planned for.
    pub(crate) fn new(
        executor: Executor,
        direction: Direction,
        mut layouts: [Layout<N>; 2],
        way: Way,
    ) -> Self {
        if direction == Direction::Inverse {
            layouts.reverse();
        }
        Self {
            executor,
            direction,
            way,
            rooms: RefCell::new(layouts.map(Room::new)),
        }
    }

    /// Whether the vendor plan is from one room to the other.
    pub(crate) fn is_detour(&self) -> bool {
        self.way != Way::Direct
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.executor.stream
    }

    /// Transforms a copy of what `input` picks from `operands` into what `output` picks.
    ///
    /// # Safety
    /// Both have the planned formats and shapes, and are not empty. Without a detour, the output
    /// has the planned layout.
    pub(crate) unsafe fn run_on_copy<D, I: Stored, O: Stored>(
        &self,
        operands: &mut D,
        input: impl FnOnce(&mut D) -> Result<Planes<TensorView<'_, I, N>>>,
        output: impl FnOnce(&mut D) -> Result<Planes<TensorViewMut<'_, O, N>>>,
    ) -> Result<()> {
        let (stream, [from, to]) = (self.stream(), &mut *self.rooms.borrow_mut());
        if self.way == Way::Widened {
            let input = input(operands)?;
            // SAFETY: the conversion writes every element.
            let mut wide = unsafe { from.lend::<I::Single, _>(stream, &input) }?;
            convert::<I, I::Single, N>(stream, input, unique(&mut wide))?;
            let output = output(operands)?;
            // SAFETY: rocFFT writes every element of its output.
            let mut result = unsafe { to.lend::<O::Single, _>(stream, &output) }?;
            // SAFETY: the rooms have the planned layouts, and a widened plan is for `f32`.
            unsafe { self.executor.run(wide, unique(&mut result)) }?;
            return convert::<O::Single, O, N>(stream, shared(&result), output);
        }
        let input = from.copy_of(stream, input(operands)?)?;
        let mut output = output(operands)?;
        // SAFETY: the caller's promise, the rooms have the planned layouts, and rocFFT writes
        // every element of its output.
        unsafe {
            if self.way == Way::Direct {
                return self.executor.run(input, output);
            }
            let mut result = to.lend(stream, &output)?;
            self.executor.run(input, unique(&mut result))?;
            copy(stream, shared(&result), &mut output)
        }
    }
}

/// Copies an operand to another precision.
fn convert<A: Stored, B: Stored, const N: usize>(
    stream: &Stream,
    from: Planes<TensorView<'_, A, N>>,
    to: Planes<TensorViewMut<'_, B, N>>,
) -> Result<()> {
    match (A::parts(from)?, B::parts_mut(to)?) {
        ([Some(re), Some(im)], [Some(to_re), Some(to_im)]) => {
            stream.map([re, im], [to_re, to_im], |z| z.map(|part| part.cast()))
        }
        ([Some(from), _], [Some(to), _]) => stream.map(from, to, |x| x.cast()),
        _ => Ok(()),
    }
}
