//! Where a matrix lies in a flat buffer.

use ndarray::{Array2, AsArray, Ix2, Order};

/// How a matrix of any shape is stored: its order, the unused elements after each row or column,
/// and those before the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    order: Order,
    padding: usize,
    offset: usize,
}

impl Layout {
    /// A layout with `padding` elements after each row or column, that starts at `offset`.
    pub fn new(order: Order, padding: usize, offset: usize) -> Self {
        Self {
            order,
            padding,
            offset,
        }
    }

    /// Row- or column-major.
    pub fn order(self) -> Order {
        self.order
    }

    /// The position of the first element.
    pub fn offset(self) -> usize {
        self.offset
    }

    /// The distance between rows, or between columns if column-major. As in BLAS, it is at least 1.
    pub fn leading_dimension(self, shape: (usize, usize)) -> usize {
        self.outer_first(shape).1.max(1) + self.padding
    }

    /// The distances between rows and between columns.
    pub fn strides(self, shape: (usize, usize)) -> (usize, usize) {
        self.outer_first((self.leading_dimension(shape), 1))
    }

    /// The length of the shortest buffer that holds the matrix: no padding follows its end.
    pub fn buffer_len(self, shape: (usize, usize)) -> usize {
        match shape {
            (0, _) | (_, 0) => self.offset,
            (rows, columns) => self.position(shape, (rows - 1, columns - 1)) + 1,
        }
    }

    /// Lays `matrix` out in the shortest buffer, with `filler` in every unused element.
    pub fn store<'a, T: Copy + 'a>(self, matrix: impl AsArray<'a, T, Ix2>, filler: T) -> Vec<T> {
        let matrix = matrix.into();
        let mut buffer = vec![filler; self.buffer_len(matrix.dim())];
        for (index, &element) in matrix.indexed_iter() {
            buffer[self.position(matrix.dim(), index)] = element;
        }
        buffer
    }

    /// Reads a matrix back from `buffer`.
    ///
    /// # Panics
    /// If the buffer is too short.
    pub fn load<T: Copy>(self, buffer: &[T], shape: (usize, usize)) -> Array2<T> {
        Array2::from_shape_fn(shape, |index| buffer[self.position(shape, index)])
    }

    fn position(self, shape: (usize, usize), (row, column): (usize, usize)) -> usize {
        let strides = self.strides(shape);
        self.offset + row * strides.0 + column * strides.1
    }

    fn outer_first(self, (first, second): (usize, usize)) -> (usize, usize) {
        if self.order.is_row_major() {
            (first, second)
        } else {
            (second, first)
        }
    }
}
