//! The matrix that an array argument stands for, and where its elements are.

use std::ffi::c_void;

use num_complex::Complex64;
use rocblas_sys::{rocblas_diagonal, rocblas_fill, rocblas_operation, rocblas_status};
use stand_in_rocblas::Array;

use super::Result;
use super::operand::Type;
use super::routine::{Arguments, Values};
use crate::engine::Access;

pub(super) const PLAIN: u32 = rocblas_operation::rocblas_operation_none.0;
const ADJOINT: u32 = rocblas_operation::rocblas_operation_conjugate_transpose.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Vector,
    Full,
    Band,
    Packed,
}

/// What the elements that are not stored are, besides zero.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Zero,
    UnitDiagonal,
    Symmetric,
    Hermitian,
}

/// How a routine sees an array. A vector is one column.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// As it is stored, before the operation.
    rows: usize,
    columns: usize,
    /// The stored diagonals on each side of the main one.
    below: usize,
    above: usize,
    storage: Storage,
    rest: Rest,
    operation: u32,
    pub written: bool,
    /// Whether it is an input that the output may replace.
    pub may_be_output: bool,
}

impl Shape {
    pub(super) fn matrix(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            below: rows,
            above: columns,
            storage: Storage::Full,
            rest: Rest::Zero,
            operation: PLAIN,
            written: false,
            may_be_output: false,
        }
    }

    pub(super) fn vector(len: usize) -> Self {
        Self {
            storage: Storage::Vector,
            ..Self::matrix(len, 1)
        }
    }

    /// A matrix that has this shape after `operation`.
    pub(super) fn after(operation: u32, rows: usize, columns: usize) -> Self {
        match operation {
            PLAIN => Self::matrix(rows, columns),
            _ => Self::matrix(columns, rows).through(operation),
        }
    }

    pub(super) fn band(rows: usize, columns: usize, below: usize, above: usize) -> Self {
        Self {
            below,
            above,
            storage: Storage::Band,
            ..Self::matrix(rows, columns)
        }
    }

    /// The triangle of order `n` that the options name. The family's name says what it stands for
    /// and how it is stored.
    pub(super) fn triangle(arguments: &Arguments, n: usize) -> Self {
        let name = arguments.family.as_bytes();
        let (storage, width) = match name[1] {
            b'b' => (Storage::Band, arguments.sizes[1]),
            b'p' => (Storage::Packed, n),
            _ => (Storage::Full, n),
        };
        let rest = match name[0] {
            b's' => Rest::Symmetric,
            b'h' => Rest::Hermitian,
            _ if arguments.has(rocblas_diagonal::rocblas_diagonal_unit.0) => Rest::UnitDiagonal,
            _ => Rest::Zero,
        };
        let upper = arguments.has(rocblas_fill::rocblas_fill_upper.0);
        let (below, above) = if upper { (0, width) } else { (width, 0) };
        Self {
            below,
            above,
            storage,
            rest,
            ..Self::matrix(n, n)
        }
    }

    pub(super) fn through(self, operation: u32) -> Self {
        Self { operation, ..self }
    }

    pub(super) fn output(self) -> Self {
        Self {
            written: true,
            ..self
        }
    }

    pub(super) fn replaceable(self) -> Self {
        Self {
            may_be_output: true,
            ..self
        }
    }

    /// Whether it is an upper triangle after its operation.
    pub(super) fn is_upper(&self) -> bool {
        (self.below == 0) == (self.operation == PLAIN)
    }

    /// The rows and columns of the stored elements.
    fn positions(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.columns).flat_map(move |j| {
            (j.saturating_sub(self.above)..self.rows.min(j + self.below + 1)).map(move |i| (i, j))
        })
    }
}

/// An array in device memory.
pub(super) struct Stored {
    pub start: *mut c_void,
    pub shape: Shape,
    /// Whether the routine touches it.
    pub is_used: bool,
    element: Type,
    lead: isize,
    stride: isize,
}

impl Stored {
    pub(super) fn new(array: &Array, shape: Shape) -> Result<Self> {
        let stored = Self {
            start: array.start,
            shape,
            is_used: shape.rows > 0 && shape.columns > 0,
            element: Type::decode(array.datatype)?,
            lead: array.lead.unwrap_or(1) as isize,
            stride: array.stride as isize,
        };
        let valid = match shape.storage {
            Storage::Vector | Storage::Packed => stored.lead != 0,
            _ => usize::try_from(stored.lead).is_ok_and(|lead| lead >= stored.runs().0),
        };
        valid
            .then_some(stored)
            .ok_or(rocblas_status::rocblas_status_invalid_size)
    }

    /// The length and the number of the contiguous runs that hold an item.
    fn runs(&self) -> (usize, usize) {
        let Shape {
            rows,
            columns,
            below,
            above,
            ..
        } = self.shape;
        match self.shape.storage {
            Storage::Vector => (1, rows),
            Storage::Full => (rows, columns),
            Storage::Band => (below + above + 1, columns),
            Storage::Packed => (rows.saturating_mul(rows + 1) / 2, 1),
        }
    }

    /// The size of an item without its gaps.
    pub(super) fn bytes(&self) -> usize {
        let (len, count) = self.runs();
        len.saturating_mul(count)
            .saturating_mul(self.element.size())
    }

    /// The access to `count` items, from the one at `first`.
    pub(super) fn access(&self, first: *mut c_void, count: usize) -> Access {
        let ((len, runs), size) = (self.runs(), self.element.size());
        let back = (count as isize - 1).wrapping_mul(self.stride.min(0));
        let lowest = first.wrapping_byte_offset(back.wrapping_mul(size as isize));
        let run = match self.shape.written {
            true => Access::write(lowest, len.saturating_mul(size)),
            false => Access::read(lowest, len.saturating_mul(size)),
        };
        let apart = |elements: isize| elements.unsigned_abs().saturating_mul(size);
        run.repeat(runs, apart(self.lead))
            .repeat(count, apart(self.stride))
    }

    /// Where an item of a strided batch starts.
    pub(super) fn item(&self, item: usize) -> *mut c_void {
        let elements = self.stride.wrapping_mul(item as isize);
        self.start
            .wrapping_byte_offset(elements.wrapping_mul(self.element.size() as isize))
    }

    fn address(&self, start: *mut c_void, (i, j): (usize, usize)) -> *mut c_void {
        let (
            Shape {
                rows, below, above, ..
            },
            lead,
        ) = (self.shape, self.lead.unsigned_abs());
        let index = match self.shape.storage {
            Storage::Vector if self.lead < 0 => (rows - 1 - i) * lead,
            Storage::Vector => i * lead,
            Storage::Full => i + j * lead,
            Storage::Band => above + i - j + j * lead,
            Storage::Packed if below == 0 => i + j * (j + 1) / 2,
            Storage::Packed => i + j * (2 * rows - j - 1) / 2,
        };
        start.wrapping_byte_add(index * self.element.size())
    }

    /// The matrix that the item at `start` stands for, or zeros if it is not used.
    ///
    /// # Safety
    /// If it is used, the item is in live memory.
    pub(super) unsafe fn load(&self, start: *mut c_void) -> Values {
        let shape = self.shape;
        let mut values = Values::zeros((shape.rows, shape.columns));
        for (i, j) in shape.positions().filter(|_| self.is_used) {
            // SAFETY: the caller's promise.
            let value = unsafe { self.element.load(self.address(start, (i, j))) };
            values[(i, j)] = value;
            match shape.rest {
                Rest::UnitDiagonal if i == j => values[(i, i)] = Complex64::ONE,
                Rest::Hermitian if i == j => values[(i, i)].im = 0.0,
                Rest::Hermitian => values[(j, i)] = value.conj(),
                Rest::Symmetric => values[(j, i)] = value,
                _ => {}
            }
        }
        match shape.operation {
            PLAIN => values,
            ADJOINT => values.reversed_axes().mapv_into(|x| x.conj()),
            _ => values.reversed_axes(),
        }
    }

    /// Stores the elements of `values` that an output holds.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    pub(super) unsafe fn store(&self, start: *mut c_void, values: &Values) {
        if !self.shape.written {
            return;
        }
        for (i, j) in self.shape.positions() {
            let mut value = values[(i, j)];
            if self.shape.rest == Rest::Hermitian && i == j {
                value.im = 0.0;
            }
            // SAFETY: the caller's promise.
            unsafe { self.element.store(self.address(start, (i, j)), value) };
        }
    }
}
