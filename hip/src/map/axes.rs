//! Cutting the inputs' shape into rows, along some of its axes.

use super::space::{MAX_RANK, Operand, Role, Shape, check_axis, common_shape};
use crate::{Error, ErrorKind, Result};

/// The axes that make a row.
#[derive(Clone, Copy)]
pub(super) enum Axes<'a> {
    All,
    Last,
    One(usize),
    These(&'a [usize]),
}

impl From<Option<usize>> for Axes<'_> {
    fn from(axis: Option<usize>) -> Self {
        axis.map_or(Self::All, Self::One)
    }
}

/// What an output may have for each row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PerRow {
    /// One element.
    One,
    /// As many as the inputs.
    All,
    Either,
}

/// A shape, and the axes of it that make a row.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub(super) shape: Shape,
    /// A bit for each axis. They are all set for [`Axes::All`], past the last axis too.
    mask: usize,
}

impl Cut {
    pub(super) fn new(shape: Shape, axes: Axes<'_>) -> Result<Self> {
        let add = |mask: usize, axis: usize| {
            check_axis(&shape, axis)?;
            if mask >> axis & 1 == 1 {
                let message = format_args!("axis {axis} is named twice");
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            Ok(mask | 1 << axis)
        };
        let mask = match axes {
            Axes::All => usize::MAX,
            Axes::Last => add(0, shape.len().saturating_sub(1))?,
            Axes::One(axis) => add(0, axis)?,
            Axes::These(axes) => axes.iter().copied().try_fold(0, add)?,
        };
        Ok(Self { shape, mask })
    }

    /// Cuts the shape that the inputs broadcast to, and gives every operand its strides along that.
    pub(super) fn align(operands: &mut [Operand], axes: Axes<'_>, per_row: PerRow) -> Result<Self> {
        let cut = Self::new(common_shape(operands)?, axes)?;
        let shape = &cut.shape;
        for operand in operands {
            match operand.role {
                Role::Output if per_row == PerRow::One || *operand.shape != **shape => {
                    cut.align_result(operand, per_row)?;
                }
                Role::Position => {
                    let mut stride = 1;
                    for axis in cut.row_axes().rev() {
                        operand.strides[axis] = stride;
                        stride *= shape[axis] as isize;
                    }
                }
                _ => operand.broadcast(shape)?,
            }
        }
        Ok(cut)
    }

    fn is_in_row(&self, axis: usize) -> bool {
        self.mask >> axis & 1 == 1
    }

    pub(super) fn row_axes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.shape.len()).filter(|&axis| self.is_in_row(axis))
    }

    pub(super) fn kept_axes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.shape.len()).filter(|&axis| !self.is_in_row(axis))
    }

    /// The shape with one element for each row.
    pub(super) fn result_shape(&self) -> Shape {
        let len = |(axis, &len)| if self.is_in_row(axis) { 1 } else { len };
        self.shape.iter().enumerate().map(len).collect()
    }

    /// Gives an output of one element for each row a stride of zero along the row.
    fn align_result(&self, output: &mut Operand, per_row: PerRow) -> Result<()> {
        let (shape, own) = (self.shape, output.shape);
        let expected: Shape = self.kept_axes().map(|axis| shape[axis]).collect();
        let has_spare = self.mask == usize::MAX || own.len() == shape.len();
        let own_axes =
            (0..own.len()).filter(|&axis| !(has_spare && self.is_in_row(axis) && own[axis] == 1));
        let fits = (own.len() != shape.len() || own_axes.clone().eq(self.kept_axes()))
            && own_axes.clone().map(|axis| &own[axis]).eq(&*expected);
        if !fits || per_row == PerRow::All {
            let wanted = match per_row {
                PerRow::One => format!("reducing shape {shape:?} gives {expected:?}"),
                PerRow::All => format!("the inputs have shape {shape:?}"),
                PerRow::Either => {
                    format!("the inputs have shape {shape:?}, and their rows {expected:?}")
                }
            };
            let message = format_args!("{wanted}, but an output has shape {own:?}");
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        let mut strides = [0; MAX_RANK];
        for (axis, own) in self.kept_axes().zip(own_axes) {
            strides[axis] = output.strides[own];
        }
        output.strides = strides;
        Ok(())
    }
}
