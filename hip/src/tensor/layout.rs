//! Where an array's elements lie.

use std::array;
use std::ops::Range;

use crate::{Error, ErrorKind, Result};

/// Which axis of a dense array is contiguous.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The last, as in C and ndarray.
    #[default]
    RowMajor,
    /// The first, as in Fortran and BLAS.
    ColumnMajor,
}

/// A shape and strides, in elements.
///
/// The product of the non-zero lengths fits an `isize`, and so does every element's offset,
/// which is never negative. An axis of one element has a meaningless stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout<const N: usize> {
    /// Of the element whose indices are all zero.
    pub(crate) offset: usize,
    pub(crate) shape: [usize; N],
    pub(crate) strides: [isize; N],
}

fn overflow(shape: &[usize]) -> Error {
    Error::new(
        ErrorKind::Overflow,
        format_args!("the size of shape {shape:?} overflows"),
    )
}

impl<const N: usize> Layout<N> {
    pub(crate) fn dense(shape: [usize; N], order: Order) -> Result<Self> {
        let count = shape.iter().try_fold(1isize, |count, &len| {
            count.checked_mul(isize::try_from(len.max(1)).ok()?)
        });
        count.ok_or_else(|| overflow(&shape))?;
        Ok(Self {
            offset: 0,
            shape,
            strides: [0; N],
        }
        .packed(order))
    }

    /// The same shape, dense in `order`.
    pub(crate) fn packed(&self, order: Order) -> Self {
        self.packed_along(array::from_fn(|index| match order {
            Order::RowMajor => N - 1 - index,
            Order::ColumnMajor => index,
        }))
    }

    fn packed_along(&self, fastest_first: [usize; N]) -> Self {
        let (mut strides, mut stride) = ([0; N], 1);
        for axis in fastest_first {
            strides[axis] = stride;
            stride *= self.shape[axis].max(1) as isize;
        }
        Self {
            offset: 0,
            shape: self.shape,
            strides,
        }
    }

    /// The same shape, dense, with the elements in the same order in memory.
    pub(crate) fn packed_alike(&self) -> Self {
        let mut packed = self.packed_along(self.axes_by_stride());
        for axis in (0..N).filter(|&axis| self.strides[axis] < 0) {
            packed.flip(axis);
        }
        packed
    }

    /// Any strides, with the lowest element at offset 0.
    pub(crate) fn strided(shape: [usize; N], strides: [isize; N]) -> Result<Self> {
        let dense = Self::dense(shape, Order::RowMajor)?;
        if dense.is_empty() {
            return Ok(dense);
        }
        let (mut offset, mut extent) = (0, 1isize);
        for (&len, &stride) in shape.iter().zip(&strides) {
            let reach = (len - 1).checked_mul(stride.unsigned_abs());
            let reach = reach.ok_or_else(|| overflow(&shape))?;
            extent = extent
                .checked_add_unsigned(reach)
                .ok_or_else(|| overflow(&shape))?;
            offset += if stride < 0 { reach } else { 0 };
        }
        Ok(Self {
            offset,
            shape,
            strides,
        })
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The offsets from the lowest element to just past the highest.
    #[inline]
    pub(crate) fn extent(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (&len, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (len - 1) * stride.unsigned_abs();
            if stride < 0 {
                low -= reach
            } else {
                high += reach
            }
        }
        low..high + 1
    }

    pub(crate) fn axes_by_stride(&self) -> [usize; N] {
        let mut axes = array::from_fn(|axis| axis);
        axes.sort_unstable_by_key(|&axis| (self.strides[axis].unsigned_abs(), N - axis));
        axes
    }

    /// Whether each axis steps past all that the faster ones reach, so no two elements coincide.
    pub(crate) fn is_disjoint(&self) -> bool {
        let mut reach = 0;
        self.is_empty()
            || self
                .axes_by_stride()
                .into_iter()
                .filter(|&axis| self.shape[axis] > 1)
                .all(|axis| {
                    let (stride, before) = (self.strides[axis].unsigned_abs(), reach);
                    reach += (self.shape[axis] - 1) * stride;
                    stride > before
                })
    }

    /// Whether both give every index the same distance from the first element.
    pub(crate) fn steps_like(&self, other: &Self) -> bool {
        self.is_empty()
            || (0..N).all(|axis| self.shape[axis] == 1 || self.strides[axis] == other.strides[axis])
    }

    pub(crate) fn is_dense(&self, order: Order) -> bool {
        self.steps_like(&self.packed(order))
    }

    fn advance(&mut self, axis: usize, index: usize) {
        self.offset = if self.is_empty() {
            0
        } else {
            self.offset
                .wrapping_add_signed(index as isize * self.strides[axis])
        };
    }

    /// `range` fits the axis.
    pub(crate) fn narrow(&mut self, axis: usize, range: Range<usize>) {
        self.shape[axis] = range.len();
        self.advance(axis, range.start);
    }

    /// `step` is not zero.
    pub(crate) fn step_by(&mut self, axis: usize, step: usize) {
        self.shape[axis] = self.shape[axis].div_ceil(step);
        if self.shape[axis] > 1 {
            self.strides[axis] *= step as isize;
        }
    }

    pub(crate) fn flip(&mut self, axis: usize) {
        if self.shape[axis] > 1 {
            self.advance(axis, self.shape[axis] - 1);
            self.strides[axis] = -self.strides[axis];
        }
    }

    /// The layout whose axis `i` is this one's `axes[i]`. Axes left out have one element.
    pub(crate) fn select<const M: usize>(&self, axes: [usize; M]) -> Layout<M> {
        Layout {
            offset: self.offset,
            shape: axes.map(|axis| self.shape[axis]),
            strides: axes.map(|axis| self.strides[axis]),
        }
    }

    /// Every element's offset, in row-major order of the indices.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> + use<N> {
        let (layout, mut index, mut offset) = (*self, [0; N], self.offset);
        (0..self.len()).map(move |_| {
            let current = offset;
            for axis in (0..N).rev() {
                index[axis] += 1;
                if index[axis] < layout.shape[axis] {
                    offset = offset.wrapping_add_signed(layout.strides[axis]);
                    break;
                }
                index[axis] = 0;
                let reach = (layout.shape[axis] - 1) as isize * layout.strides[axis];
                offset = offset.wrapping_add_signed(-reach);
            }
            current
        })
    }
}
