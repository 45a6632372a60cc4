//! Where the operands are, and how each lies in memory.

use std::ffi::c_void;
use std::{fmt, ptr};

use hip::storage::Storage;
use hip::{Error, ErrorKind, Order, Result, Strided};

use crate::Number;
use crate::element::Type;

/// hipBLASLt's kernels take sizes and strides in 32 bits.
pub(crate) const LIMIT: usize = i32::MAX as usize;

/// The addresses of one run's operands, in our order. Absent ones are null.
#[derive(Clone, Copy)]
pub(crate) struct Pointers {
    pub a: *const c_void,
    pub b: *const c_void,
    pub c: *const c_void,
    pub d: *mut c_void,
    pub vector: *const c_void,
    pub aux: *const c_void,
    pub scales: [*const c_void; 4],
    pub amax: *const c_void,
}

impl Pointers {
    pub(crate) const NULL: Self = Self::all(ptr::null_mut());
    /// A search looks only at whether a pointer is null, and at its alignment.
    pub(crate) const PLACEHOLDERS: Self = Self::all(ptr::without_provenance_mut(256));

    const fn all(it: *mut c_void) -> Self {
        Self {
            a: it,
            b: it,
            c: it,
            d: it,
            vector: it,
            aux: it,
            scales: [it; 4],
            amax: it,
        }
    }
}

/// An operand without its address. Strides that mean nothing are zero, so that equal layouts
/// compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub element: Type,
    /// Matrices, rows and columns.
    pub shape: [usize; 3],
    strides: [isize; 3],
}

/// An operand as hipBLASLt sees it: column-major, with every number within [`LIMIT`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Columns {
    pub element: Type,
    pub rows: usize,
    pub columns: usize,
    pub lead: usize,
    pub count: usize,
    pub stride: usize,
}

impl Layout {
    pub(crate) fn new(element: Type, shape: [usize; 3], mut strides: [isize; 3]) -> Self {
        for (len, stride) in shape.iter().zip(&mut strides) {
            if *len == 1 || shape.contains(&0) {
                *stride = 0;
            }
        }
        Self {
            element,
            shape,
            strides,
        }
    }

    /// A dense batch. The strides wrap only for a shape that cannot be allocated.
    pub(crate) fn row_major(element: Type, shape: [usize; 3]) -> Self {
        let strides = [shape[1].wrapping_mul(shape[2]), shape[2], 1];
        Self::new(element, shape, strides.map(usize::cast_signed))
    }

    pub(crate) fn of<T: Number, S: Storage, const N: usize>(array: &Strided<T, S, N>) -> Self {
        const {
            assert!(
                N == 2 || N == 3,
                "an operand is a matrix or a batch of them"
            )
        };
        let (mut shape, mut strides) = ([1; 3], [0; 3]);
        shape[3 - N..].copy_from_slice(&array.shape());
        strides[3 - N..].copy_from_slice(&array.strides());
        Self::new(T::ELEMENT, shape, strides)
    }

    /// Its first matrices, rows and columns.
    pub(crate) fn narrowed(&self, shape: [usize; 3]) -> Self {
        Self::new(self.element, shape, self.strides)
    }

    /// The elements from its first to the one at `index`.
    pub(crate) fn offset(&self, index: [usize; 3]) -> isize {
        let along = |axis: usize| index[axis].cast_signed() * self.strides[axis];
        (0..3).map(along).sum()
    }

    /// The matrix as a column-major one: itself, or its transpose for [`Order::RowMajor`].
    pub(crate) fn in_order(&self, order: Order) -> Option<Columns> {
        let (inner, outer) = match order {
            Order::ColumnMajor => (1, 2),
            Order::RowMajor => (2, 1),
        };
        let (rows, columns) = (self.shape[inner], self.shape[outer]);
        let lead = match columns {
            1 => rows,
            _ => usize::try_from(self.strides[outer]).ok()?,
        };
        let stride = usize::try_from(self.strides[0]).ok()?;
        ((rows == 1 || self.strides[inner] == 1) && lead >= rows).then_some(Columns {
            element: self.element,
            rows,
            columns,
            lead,
            count: self.shape[0],
            stride,
        })
    }

    /// The order that it lies in, which is `preferred` if both fit.
    pub(crate) fn resolve(&self, name: &str, preferred: Order) -> Result<(Order, Columns)> {
        let orders = [preferred, Order::ColumnMajor, Order::RowMajor];
        let found = (orders.into_iter()).find_map(|order| Some((order, self.in_order(order)?)));
        let (order, columns) = found.ok_or_else(|| {
            let message = format_args!("{name} is {self}, which is neither row- nor column-major");
            Error::new(ErrorKind::InvalidArgument, message).with_hint("copy it with to_dense")
        })?;
        let Columns {
            lead,
            count,
            stride,
            ..
        } = columns;
        if [columns.columns, lead, count, stride]
            .iter()
            .any(|&size| size > LIMIT)
        {
            let message = format_args!("{name} is {self}, but hipBLASLt counts only to {LIMIT}");
            return Err(Error::new(ErrorKind::Overflow, message).with_hint("work in parts"));
        }
        Ok((order, columns))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [count, rows, columns] = self.shape;
        if count != 1 {
            write!(f, "{count}x")?;
        }
        let strides = &self.strides[usize::from(count == 1)..];
        write!(
            f,
            "{rows}x{columns} {} with strides {strides:?}",
            self.element
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Typed;

    #[test]
    fn sizes_and_strides_fit_in_32_bits() {
        let (most, over) = (LIMIT as isize, LIMIT + 1);
        let kind = |shape, strides| {
            let resolved = Layout::new(i8::ELEMENT, shape, strides).resolve("a", Order::RowMajor);
            resolved.err().map(|error| error.kind())
        };
        assert_eq!(kind([2, 2, LIMIT], [most, most, 1]), None);
        for (shape, strides) in [
            ([over, 1, 1], [0, 1, 1]),
            ([1, over, 1], [0, 1, 1]),
            ([1, 1, over], [0, 1, 1]),
            ([1, 2, 2], [0, most + 1, 1]),
            ([2, 1, 1], [most + 1, 1, 1]),
        ] {
            assert_eq!(kind(shape, strides), Some(ErrorKind::Overflow), "{shape:?}");
        }
    }
}
