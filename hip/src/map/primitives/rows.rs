//! Outputs that have a row for each row of the inputs, of any length.

use crate::map::axes::{Cut, PerRow};
use crate::map::grid::Grid;
use crate::map::operands::{sealed::Declare, try_pair};
use crate::map::program::Use;
use crate::map::space::{Operand, Role, Shape};
use crate::map::tape::{self, Trace, Value};
use crate::map::{Expr, Outputs, Stored, tiling};
use crate::{Error, ErrorKind, Result, Slice, Stream};

pub(super) fn mismatch<T>(message: std::fmt::Arguments<'_>) -> Result<T> {
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// `elements` as a row-major array of `shape`, whose rank is known only at run time.
pub(super) fn reshaped<T: Stored>(elements: Slice<'_, T>, shape: Shape, role: Role) -> Operand {
    assert_eq!(elements.len(), shape.iter().product::<usize>());
    let stride = |axis: usize| shape.iter().skip(axis + 1).product::<usize>() as isize;
    Operand {
        shape,
        strides: std::array::from_fn(stride),
        ..Operand::array::<T, 1>(elements.into(), role)
    }
}

/// The rows of the inputs along an axis. With no axis, the whole array is one row.
pub(super) struct Rows {
    pub(super) cut: Cut,
    axis: Option<usize>,
}

impl Rows {
    /// The rows of the inputs that have been recorded.
    pub(super) fn new(trace: &Trace, axis: Option<usize>) -> Result<Self> {
        let shape = trace.shape()?;
        trace.inspect(|tape| {
            let mut operands = tape.operands.iter().copied();
            operands.try_for_each(|mut operand| operand.broadcast(&shape))
        })?;
        let cut = Cut::new(shape, axis.into())?;
        Ok(Self { cut, axis })
    }

    /// The number of elements in each.
    pub(super) fn len(&self) -> usize {
        let axes = self.cut.row_axes();
        axes.map(|axis| self.cut.shape[axis]).product()
    }

    /// The current element's index along `axis`.
    pub(super) fn coordinate(&self, axis: usize) -> Expr<usize> {
        Expr::wrap(tape::load(Operand::coordinate(self.cut.shape, axis)))
    }

    /// Checks that an output of shape `own` has a row for each of these, and gives their length.
    pub(super) fn capacity(&self, own: &[usize]) -> Result<usize> {
        let shape = &self.cut.shape;
        let agrees = || self.cut.kept_axes().all(|axis| own[axis] == shape[axis]);
        match self.axis {
            None if own.len() == 1 => Ok(own[0]),
            Some(axis) if own.len() == shape.len() && agrees() => Ok(own[axis]),
            None => mismatch(format_args!(
                "with no axis an output is a vector, but one has shape {own:?}"
            )),
            Some(axis) => mismatch(format_args!(
                "an output has shape {own:?}, but may differ from the inputs' {shape:?} only along axis {axis}"
            )),
        }
    }

    /// Where `wanted`, gives `value` to the element at `place` in the current row of `output`, whose
    /// [capacity](Self::capacity) has been checked.
    pub(super) fn put(
        &self,
        (output, mode): (Operand, Use),
        place: Expr<usize>,
        wanted: Option<Expr<bool>>,
        value: Value,
    ) {
        let coordinate = |axis| match self.axis {
            Some(along) if along != axis => self.coordinate(axis).value,
            _ => place.value,
        };
        let index = Vec::from_iter((0..output.shape.len()).map(coordinate));
        Grid::new(output, mode).put(&index, wanted, value);
    }

    /// Stores `values` at `place` in the current row of `outputs`. No two elements of a row that are
    /// `wanted` have the same place. If all are wanted, the outputs must have room for all.
    pub(super) fn store<O: Outputs>(
        &self,
        trace: &Trace,
        outputs: &O,
        place: Expr<usize>,
        wanted: Option<Expr<bool>>,
        values: O::Values,
    ) -> Result<()> {
        let store = |output: Operand, value| {
            let (capacity, len) = (self.capacity(&output.shape)?, self.len());
            if wanted.is_none() && capacity != len {
                return mismatch(format_args!(
                    "the inputs have rows of {len} elements, but an output has rows of {capacity}"
                ));
            }
            self.put((output, Use::Place), place, wanted, value);
            Ok(())
        };
        try_pair(outputs, trace, values, store)
    }

    /// Runs the recording, whose only stored outputs have one element for each row. For empty rows
    /// it just checks their shapes.
    pub(super) fn launch(
        &self,
        stream: &Stream,
        trace: Trace,
        operands: &dyn Declare,
    ) -> Result<()> {
        let axes = self.axis.into();
        match self.len() {
            0 => trace.finish(|tape| Cut::align(&mut tape.operands, axes, PerRow::One).map(drop)),
            _ => tiling::launch(stream, trace, axes, PerRow::One, operands),
        }
    }

    /// As [`Self::launch`], and sets `count` to each row's `total`, or to zero if the rows are empty.
    pub(super) fn launch_counting(
        &self,
        stream: &Stream,
        trace: Trace,
        operands: impl Declare,
        count: impl Outputs<Values = Expr<usize>>,
        total: Expr<usize>,
    ) -> Result<()> {
        count.store(&trace, total);
        let operands = (operands, count);
        self.launch(stream, trace, &operands)?;
        match self.len() {
            0 => stream.map((), operands.1, |()| Expr::zero()),
            _ => Ok(()),
        }
    }
}
