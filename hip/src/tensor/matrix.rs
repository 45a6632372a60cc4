//! What only matrices and batches of them can do.

use std::ops::RangeBounds;

use super::{Layout, Order, Strided};
use crate::storage::{Storage, StorageMut};
use crate::{Element, MatrixViewMut, Result, VectorViewMut};

impl<T: Element, S: Storage> Strided<T, S, 2> {
    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.shape()[0]
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.shape()[1]
    }

    /// Swaps rows and columns.
    #[inline]
    pub fn transpose(self) -> Self {
        let layout = self.layout.select([1, 0]);
        self.relaid(layout)
    }

    /// Borrows its transpose.
    #[inline]
    pub fn t(&self) -> Strided<T, S::Shared<'_>, 2> {
        self.view().transpose()
    }

    /// Borrows a block.
    ///
    /// # Errors
    /// If a range does not fit.
    pub fn slice(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Strided<T, S::Shared<'_>, 2>> {
        self.view().narrow(0, rows)?.narrow(1, columns)
    }

    /// Borrows a row.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn row(&self, index: usize) -> Result<Strided<T, S::Shared<'_>, 1>> {
        self.view().index_axis(0, index)
    }

    /// Borrows a column.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn column(&self, index: usize) -> Result<Strided<T, S::Shared<'_>, 1>> {
        self.view().index_axis(1, index)
    }

    /// Keeps the main diagonal.
    pub fn diagonal(self) -> Strided<T, S, 1> {
        let (len, [down, across]) = (self.rows().min(self.columns()), self.strides());
        let stride = if len > 1 { down + across } else { 1 };
        let offset = self.layout.offset;
        self.relaid(Layout {
            offset,
            shape: [len],
            strides: [stride],
        })
    }

    /// The distance between columns (or rows, for `RowMajor`) as BLAS takes it, if each of them
    /// is contiguous and they follow each other without overlap.
    #[inline]
    pub fn leading_dimension(&self, order: Order) -> Option<usize> {
        let Layout {
            shape: [inner, outer],
            strides: [step, lead],
            ..
        } = match order {
            Order::ColumnMajor => self.layout,
            Order::RowMajor => self.layout.select([1, 0]),
        };
        let least = inner.max(1);
        if self.is_empty() {
            return Some(least);
        }
        let lead = if outer == 1 {
            least
        } else {
            usize::try_from(lead).ok()?
        };
        ((inner == 1 || step == 1) && lead >= least).then_some(lead)
    }
}

impl<T: Element, S: StorageMut> Strided<T, S, 2> {
    /// Borrows its transpose mutably.
    #[inline]
    pub fn t_mut(&mut self) -> MatrixViewMut<'_, T> {
        self.view_mut().transpose()
    }

    /// Borrows a block mutably.
    ///
    /// # Errors
    /// If a range does not fit.
    pub fn slice_mut(
        &mut self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<MatrixViewMut<'_, T>> {
        self.view_mut().narrow(0, rows)?.narrow(1, columns)
    }

    /// Borrows a row mutably.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn row_mut(&mut self, index: usize) -> Result<VectorViewMut<'_, T>> {
        self.view_mut().index_axis(0, index)
    }

    /// Borrows a column mutably.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn column_mut(&mut self, index: usize) -> Result<VectorViewMut<'_, T>> {
        self.view_mut().index_axis(1, index)
    }
}

impl<T: Element, S: Storage> Strided<T, S, 3> {
    /// Swaps the rows and columns of each matrix.
    #[inline]
    pub fn transpose(self) -> Self {
        let layout = self.layout.select([0, 2, 1]);
        self.relaid(layout)
    }

    /// Borrows it with each matrix transposed.
    #[inline]
    pub fn t(&self) -> Strided<T, S::Shared<'_>, 3> {
        self.view().transpose()
    }

    /// Borrows one matrix.
    ///
    /// # Errors
    /// If there is no such matrix.
    pub fn matrix(&self, index: usize) -> Result<Strided<T, S::Shared<'_>, 2>> {
        self.view().index_axis(0, index)
    }
}

impl<T: Element, S: StorageMut> Strided<T, S, 3> {
    /// Borrows one matrix mutably.
    ///
    /// # Errors
    /// If there is no such matrix.
    pub fn matrix_mut(&mut self, index: usize) -> Result<MatrixViewMut<'_, T>> {
        self.view_mut().index_axis(0, index)
    }
}
