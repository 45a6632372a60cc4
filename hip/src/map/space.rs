//! The indices that a kernel walks, and where each operand's elements lie along them.

use std::fmt;
use std::ops::Deref;

use super::Scalar;
use super::scalar::Type;
use crate::{Element, Error, ErrorKind, Order, Result, TensorView};

pub(super) const MAX_RANK: usize = 8;

/// The most bytes that one load or store moves.
pub(super) const PACK_BYTES: usize = 16;

/// One `T` for each axis.
#[derive(Clone, Copy, Default)]
pub(super) struct PerAxis<T> {
    rank: usize,
    items: [T; MAX_RANK],
}

pub(super) type Shape = PerAxis<usize>;

impl<T: Copy + Default> PerAxis<T> {
    #[inline]
    fn push(&mut self, item: T) {
        self.items[self.rank] = item;
        self.rank += 1;
    }
}

impl<T: Copy + Default> FromIterator<T> for PerAxis<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut all = Self::default();
        items.into_iter().for_each(|item| all.push(item));
        all
    }
}

impl<T> Deref for PerAxis<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.rank]
    }
}

impl<T: fmt::Debug> fmt::Debug for PerAxis<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Output,
    /// The index along this axis.
    Index(usize),
    /// The index along one axis of the operand's own shape, which broadcasts as an input does.
    Coordinate,
    /// The row-major position among the elements that are reduced together.
    Position,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub(super) role: Role,
    pub(super) ty: Type,
    pub(super) address: usize,
    pub(super) shape: Shape,
    /// Whether it is an array in row-major order with no gaps.
    pub(super) dense: bool,
    /// The strides are along the operand's own axes until `broadcast`, and then along the kernel's.
    pub(super) strides: [isize; MAX_RANK],
}

impl Operand {
    #[inline]
    pub(super) fn array<T: Scalar + Element, const N: usize>(
        view: TensorView<'_, T, N>,
        role: Role,
    ) -> Self {
        const { assert!(N <= MAX_RANK, "kernels take arrays of at most 8 axes") };
        let mut strides = [0; MAX_RANK];
        strides[..N].copy_from_slice(&view.strides());
        Self {
            role,
            ty: T::TYPE,
            address: view.as_raw().expose_provenance(),
            shape: view.shape().into_iter().collect(),
            dense: view.is_dense(Order::RowMajor),
            strides,
        }
    }

    /// An operand with no axes and, as yet, no address.
    pub(super) fn single(role: Role, ty: Type) -> Self {
        Self {
            role,
            ty,
            address: 0,
            shape: Shape::default(),
            dense: false,
            strides: [0; MAX_RANK],
        }
    }

    pub(super) fn index(axis: usize) -> Self {
        Self::single(Role::Index(axis), Type::U64)
    }

    pub(super) fn coordinate(shape: Shape, axis: usize) -> Self {
        Self {
            shape,
            strides: std::array::from_fn(|it| (it == axis).into()),
            ..Self::single(Role::Coordinate, Type::U64)
        }
    }

    #[inline]
    pub(super) fn is_memory(&self) -> bool {
        matches!(self.role, Role::Input | Role::Output)
    }

    /// Aligns it with `shape` by NumPy's rules. The reduction sets the strides of a
    /// [`Role::Position`].
    pub(super) fn broadcast(&mut self, shape: &Shape) -> Result<()> {
        let mismatch = || {
            let message = format_args!("shape {:?} does not broadcast to {shape:?}", self.shape);
            Error::new(ErrorKind::ShapeMismatch, message)
        };
        let added = shape
            .rank
            .checked_sub(self.shape.rank)
            .ok_or_else(mismatch)?;
        let mut strides = [0; MAX_RANK];
        for (axis, &len) in self.shape.iter().enumerate() {
            match len {
                1 => {}
                _ if len == shape[added + axis] => strides[added + axis] = self.strides[axis],
                _ => return Err(mismatch()),
            }
        }
        if let Role::Index(axis) = self.role {
            check_axis(shape, axis)?;
            strides[axis] = 1;
        }
        self.strides = strides;
        Ok(())
    }
}

pub(super) fn check_axis(shape: &Shape, axis: usize) -> Result<()> {
    if axis < shape.rank {
        return Ok(());
    }
    let message = format_args!("shape {shape:?} has no axis {axis}");
    Err(Error::new(ErrorKind::OutOfBounds, message))
}

pub(super) fn check_outputs_agree(first: &Shape, other: &Shape) -> Result<()> {
    if **first == **other {
        return Ok(());
    }
    let message = format_args!("the outputs have shapes {first:?} and {other:?}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// The shape that all the inputs broadcast to, if there is one.
pub(super) fn common_shape(operands: &[Operand]) -> Result<Shape> {
    let inputs = || {
        operands
            .iter()
            .filter(|operand| matches!(operand.role, Role::Input | Role::Coordinate))
    };
    let rank = inputs().map(|input| input.shape.rank).max().unwrap_or(0);
    let shape: Shape = (0..rank)
        .rev()
        .map(|from_end| {
            let mut lens = inputs().filter_map(|input| input.shape.iter().nth_back(from_end));
            lens.find(|&&len| len != 1).copied().unwrap_or(1)
        })
        .collect();
    let count = shape.iter().try_fold(1isize, |count, &len| {
        count.checked_mul(len.max(1).try_into().ok()?)
    });
    count.map(|_| shape).ok_or_else(|| {
        let message = format_args!("the size of shape {shape:?} overflows");
        Error::new(ErrorKind::Overflow, message)
    })
}

/// Merged axes, which every operand steps through as if they were one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub(super) len: usize,
    /// The fastest of the merged axes. There is none in a space of one element.
    axis: Option<usize>,
}

impl Run {
    #[inline]
    pub(super) fn stride(&self, operand: &Operand) -> isize {
        self.axis.map_or(0, |axis| operand.strides[axis])
    }

    /// How far a step moves through the operands of `role`. A stride of zero counts as the
    /// farthest.
    #[inline]
    pub(super) fn distance(&self, operands: &[Operand], role: Role) -> usize {
        let operands = operands.iter().filter(|operand| operand.role == role);
        let steps = operands.map(|operand| self.stride(operand).unsigned_abs());
        steps.fold(0, usize::saturating_add).wrapping_sub(1)
    }
}

/// How many elements of `size` bytes a thread takes, to fill `bytes`. Both are powers of two.
#[inline]
pub(super) fn piece_width(bytes: usize, size: usize) -> usize {
    (bytes >> size.trailing_zeros()).min(8)
}

/// At least one run, fastest first.
pub(super) type Space = PerAxis<Run>;

impl Space {
    /// Orders `axes` as the operands of `role` lie in memory, and merges those that it can.
    pub(super) fn new(
        shape: &Shape,
        axes: impl Iterator<Item = usize>,
        operands: &[Operand],
        role: Role,
    ) -> Self {
        let mut runs = Self::unmerged(shape, axes);
        runs.items[..runs.rank]
            .sort_unstable_by_key(|run| (run.distance(operands, role), run.axis));
        runs.merged(operands)
    }

    /// As [`Self::new`], but keeps the row-major order of `axes`.
    pub(super) fn row_major(
        shape: &Shape,
        axes: impl DoubleEndedIterator<Item = usize>,
        operands: &[Operand],
    ) -> Self {
        Self::unmerged(shape, axes.rev()).merged(operands)
    }

    fn unmerged(shape: &Shape, axes: impl Iterator<Item = usize>) -> Self {
        let run = |axis| Run {
            len: shape[axis],
            axis: Some(axis),
        };
        axes.map(run).filter(|run| run.len != 1).collect()
    }

    fn merged(&self, operands: &[Operand]) -> Self {
        let mut space = Self::default();
        for next in self.iter() {
            let continues = |run: &Run| {
                let past = |operand| run.stride(operand).checked_mul(run.len as isize);
                operands
                    .iter()
                    .all(|operand| past(operand) == Some(next.stride(operand)))
            };
            match space.items[..space.rank].last_mut() {
                Some(last) if continues(last) => last.len *= next.len,
                _ => space.push(*next),
            }
        }
        if space.is_empty() {
            space.push(Run { len: 1, axis: None });
        }
        space
    }

    /// The number of pieces, when the fastest axis is cut into pieces of `width` elements.
    pub(super) fn pieces(&self, width: usize) -> usize {
        let slower: usize = self[1..].iter().map(|run| run.len).product();
        self[0].len.div_ceil(width) * slower
    }

    /// The vector width: how many neighbouring elements fill `bytes`. It is one unless every array
    /// has a stride of 0 or 1 along the fastest axis, and does not depend on addresses.
    pub(super) fn width(&self, operands: &[Operand], bytes: usize) -> usize {
        let mut widest = None;
        for operand in operands.iter().filter(|operand| operand.is_memory()) {
            match self[0].stride(operand) {
                0 => {}
                1 => widest = widest.max(Some(operand.ty.size())),
                _ => return 1,
            }
        }
        widest.map_or(1, |size| piece_width(bytes, size))
    }

    /// Whether every piece of `width` elements starts at an address that suits one load.
    pub(super) fn is_aligned(&self, kept: &[Run], operands: &[Operand], width: usize) -> bool {
        self.aligns(kept, operands, width, |operand| operand.address)
    }

    /// Whether that would be so if each array's first element were aligned.
    pub(super) fn has_aligned_strides(
        &self,
        kept: &[Run],
        operands: &[Operand],
        width: usize,
    ) -> bool {
        self.aligns(kept, operands, width, |_| 0)
    }

    fn aligns(
        &self,
        kept: &[Run],
        operands: &[Operand],
        width: usize,
        start: fn(&Operand) -> usize,
    ) -> bool {
        let adjacent = |operand: &&Operand| operand.is_memory() && self[0].stride(operand) == 1;
        operands.iter().filter(adjacent).all(|operand| {
            let size = operand.ty.size();
            let steps = self[1..].iter().chain(kept).map(|run| run.stride(operand));
            let bits = steps.fold(start(operand), |bits, step| {
                bits | (step.unsigned_abs() * size)
            });
            bits & ((width * size).min(PACK_BYTES) - 1) == 0
        })
    }
}
