//! A matrix of MX blocks in device memory.

use std::fmt;
use std::marker::PhantomData;

use lowp::{MxElement, ScaleRule};

use super::Wide;
use super::blocks::{self, Direction};
use super::scaled::check_shapes;
use crate::{Buffer, Device, Error, ErrorKind, MatrixView, MatrixViewMut, Result, Slice, Stream};

/// A [`lowp::MxMatrix`] in device memory, in the same layout: row-major, with each row cut into
/// blocks of 32 and padded with zeros.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::{Matrix, quantize::MxMatrix};
///
/// let weights = Matrix::from_slice(&stream, [1, 3], &[0.11f32, -0.4, 0.75])?;
/// let small = MxMatrix::<lowp::F4E2M1>::quantize(&stream, &weights)?;
/// let mut back = Matrix::<f32>::zeros(&stream, 1, 3)?;
/// small.dequantize_into(&stream, &mut back)?;
/// assert_eq!(stream.download(&back)?, [0.125, -0.375, 0.75]);
/// # Ok(()) }
/// ```
pub struct MxMatrix<E> {
    shape: [usize; 2],
    /// Both buffers are whole allocations, of the lengths that `byte_lens` gives.
    elements: Buffer<u8>,
    scales: Buffer<u8>,
    element: PhantomData<E>,
}

impl<E: MxElement> MxMatrix<E> {
    fn allocate(shape: [usize; 2], allocate: impl Fn(usize) -> Result<Buffer<u8>>) -> Result<Self> {
        let (elements, scales) = lowp::MxMatrix::<E>::byte_lens(shape[0], shape[1])
            .map_err(|error| Error::caused_by(ErrorKind::Overflow, error))?;
        Ok(Self {
            shape,
            elements: allocate(elements)?,
            scales: allocate(scales)?,
            element: PhantomData,
        })
    }

    /// Allocates a matrix of zeros.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(stream: &Stream, rows: usize, columns: usize) -> Result<Self> {
        Self::allocate([rows, columns], |len| stream.zeros(len))
    }

    /// Quantises `values` by the OCP scale rule.
    ///
    /// # Errors
    /// If memory runs out, or there is no compiler.
    pub fn quantize<'a, W: Wide>(
        stream: &Stream,
        values: impl Into<MatrixView<'a, W>>,
    ) -> Result<Self> {
        Self::quantize_with(stream, values, ScaleRule::Ocp)
    }

    /// Quantises `values`, each block as [`lowp::MxBlock::quantize_with`] does.
    ///
    /// # Errors
    /// If memory runs out, or there is no compiler.
    pub fn quantize_with<'a, W: Wide>(
        stream: &Stream,
        values: impl Into<MatrixView<'a, W>>,
        rule: ScaleRule,
    ) -> Result<Self> {
        let values = values.into();
        // SAFETY: quantising writes every byte, and if it fails the matrix is dropped.
        let mut matrix = Self::allocate(values.shape(), |len| unsafe { stream.uninit(len) })?;
        matrix.requantize(stream, values, rule)?;
        Ok(matrix)
    }

    /// Replaces the contents with new values of the same shape, reusing the storage.
    ///
    /// # Errors
    /// If the shapes differ, or there is no compiler.
    pub fn requantize<'a, W: Wide>(
        &mut self,
        stream: &Stream,
        values: impl Into<MatrixView<'a, W>>,
        rule: ScaleRule,
    ) -> Result<()> {
        let values = values.into();
        check_shapes(values.shape(), self.shape)?;
        // SAFETY: the buffers suit this shape, and are borrowed mutably.
        unsafe {
            blocks::launch::<W, E>(
                stream,
                Direction::Quantize(rule),
                values,
                &self.elements,
                &self.scales,
            )
        }
    }

    /// Writes each element times its scale, rounded to `f32` and then to `W`.
    ///
    /// # Errors
    /// If the shapes differ, or there is no compiler.
    pub fn dequantize_into<'a, W: Wide>(
        &self,
        stream: &Stream,
        out: impl Into<MatrixViewMut<'a, W>>,
    ) -> Result<()> {
        let out = out.into();
        check_shapes(self.shape, out.shape())?;
        // SAFETY: the buffers suit this shape, and `out` is borrowed mutably.
        unsafe {
            blocks::launch::<W, E>(
                stream,
                Direction::Dequantize,
                out.into(),
                &self.elements,
                &self.scales,
            )
        }
    }

    /// Copies `matrix` to the device.
    ///
    /// # Errors
    /// If memory runs out, or during graph capture.
    pub fn upload(stream: &Stream, matrix: &lowp::MxMatrix<E>) -> Result<Self> {
        Ok(Self {
            shape: [matrix.rows(), matrix.columns()],
            elements: stream.upload(matrix.element_bytes())?,
            scales: stream.upload(matrix.scale_bytes())?,
            element: PhantomData,
        })
    }

    /// Waits for its value, and copies it to the host.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    pub fn download(&self, stream: &Stream) -> Result<lowp::MxMatrix<E>> {
        let (elements, scales) = (
            stream.download(&self.elements)?,
            stream.download(&self.scales)?,
        );
        lowp::MxMatrix::from_bytes(self.rows(), self.columns(), &elements, &scales)
            .map_err(|error| Error::caused_by(ErrorKind::InvalidArgument, error))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// The number of columns, without padding.
    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.elements.device()
    }

    /// The packed elements, as [`lowp::MxMatrix::element_bytes`] has them.
    pub fn element_bytes(&self) -> Slice<'_, u8> {
        self.elements.as_slice()
    }

    /// One [`lowp::E8M0`] code for each block, in the blocks' order.
    pub fn scale_bytes(&self) -> Slice<'_, u8> {
        self.scales.as_slice()
    }
}

impl<E: MxElement> fmt::Debug for MxMatrix<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "MX {} of shape {:?} on {}",
            E::FORMAT.name(),
            self.shape,
            self.device()
        )
    }
}
