//! Moving ndarray's arrays to and from a device.

use ndarray::{Array, ArrayRef, Dim, Dimension, ShapeBuilder};

use crate::storage::Storage;
use crate::tensor::{Order, Strided};
use crate::{Element, Result, Stream, Tensor};

impl<T: Element, const N: usize> Tensor<T, N>
where
    Dim<[usize; N]>: Dimension,
{
    /// Copies an array or view of any layout to `stream`'s device. The result is column-major
    /// if `array` is dense that way only, and row-major otherwise.
    ///
    /// # Errors
    /// If memory runs out, or during graph capture.
    pub fn upload(stream: &Stream, array: &ArrayRef<T, Dim<[usize; N]>>) -> Result<Self> {
        let shape = std::array::from_fn(|axis| array.shape()[axis]);
        match (array.as_slice(), array.t().to_slice()) {
            (Some(values), _) => Self::from_slice(stream, shape, values),
            (_, Some(values)) => Self::new(stream.upload(values)?, shape, Order::ColumnMajor),
            _ => {
                let values = crate::transfer::try_collect(array.iter().copied())?;
                Self::from_slice(stream, shape, &values)
            }
        }
    }
}

impl<T: Element, S: Storage, const N: usize> Strided<T, S, N>
where
    Dim<[usize; N]>: Dimension,
{
    /// Waits for its value and copies it to the host. The result is column-major if this is
    /// dense that way only, and row-major otherwise.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    pub fn download(&self, stream: &Stream) -> Result<Array<T, Dim<[usize; N]>>> {
        let column_major = !self.is_dense(Order::RowMajor) && self.is_dense(Order::ColumnMajor);
        let values = match column_major {
            true => stream.download(&self.as_slice(Order::ColumnMajor)?)?,
            false => stream.download(self)?,
        };
        let mut shape = Dim::<[usize; N]>::zeros(N);
        shape.slice_mut().copy_from_slice(&self.shape());
        let array = Array::from_shape_vec(shape.set_f(column_major), values);
        Ok(array.expect("a download has one value per element"))
    }
}
