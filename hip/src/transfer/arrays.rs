//! Allocating arrays.

use crate::storage::Storage;
use crate::tensor::{Layout, Order, Strided};
use crate::{Batch, Element, Matrix, Result, Stream, Tensor, Vector};

impl<T: Element, const N: usize> Tensor<T, N> {
    /// Allocates a dense array of any rank whose bytes are zero. A row-major [`Vector`], [`Matrix`]
    /// or [`Batch`] also has the shorter `zeros`.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros_with_order(stream: &Stream, shape: [usize; N], order: Order) -> Result<Self> {
        let layout = Layout::dense(shape, order)?;
        Ok(Self {
            span: stream.zeros(layout.len())?,
            layout,
        })
    }

    /// Allocates a dense array without writing it.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    ///
    /// # Safety
    /// No element is read, by a device or the host, before it has been written.
    pub unsafe fn uninit(stream: &Stream, shape: [usize; N], order: Order) -> Result<Self> {
        let layout = Layout::dense(shape, order)?;
        // SAFETY: the caller's promise.
        let span = unsafe { stream.uninit(layout.len()) }?;
        Ok(Self { span, layout })
    }

    /// Uploads `values`, which are in row-major order.
    ///
    /// # Errors
    /// If the shape has another number of elements, memory runs out, or during graph capture.
    pub fn from_slice(stream: &Stream, shape: [usize; N], values: &[T]) -> Result<Self> {
        Self::new(stream.upload(values)?, shape, Order::RowMajor)
    }
}

impl<T: Element, S: Storage, const N: usize> Strided<T, S, N> {
    /// Copies it into a new dense array on `stream`'s device.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn to_dense(&self, stream: &Stream, order: Order) -> Result<Tensor<T, N>> {
        // SAFETY: the copy writes every element.
        let mut dense = unsafe { Tensor::uninit(stream, self.shape(), order) }?;
        stream.copy(self, &mut dense)?;
        Ok(dense)
    }
}

impl<T: Element> Vector<T> {
    /// Allocates a vector of zeros.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        Self::zeros_with_order(stream, [len], Order::RowMajor)
    }
}

impl<T: Element> Matrix<T> {
    /// Allocates a row-major matrix of zeros.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(stream: &Stream, rows: usize, columns: usize) -> Result<Self> {
        Self::zeros_with_order(stream, [rows, columns], Order::RowMajor)
    }
}

impl<T: Element> Batch<T> {
    /// Allocates `count` row-major matrices of zeros, one after the other.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(stream: &Stream, count: usize, rows: usize, columns: usize) -> Result<Self> {
        Self::zeros_with_order(stream, [count, rows, columns], Order::RowMajor)
    }
}
