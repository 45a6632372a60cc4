//! Triplets, dense matrices and other formats. These conversions go through the host.

use hip::{Matrix, MatrixView, Result, Stream};

use crate::format::{Format, Kind, Unblocked};
use crate::matrix::building;
use crate::structure::{assemble, filled};
use crate::{BsrMatrix, Index, SparseMatrix, Structure, Value};

impl<F: Unblocked, T: Value, I: Index> SparseMatrix<F, T, I> {
    /// Builds a matrix from `(row, column, value)` in any order. Duplicates are added up, and
    /// zeros are stored.
    ///
    /// # Errors
    /// If a triplet is outside the shape, a size does not fit `I`, or memory runs out.
    pub fn from_triplets(
        stream: &Stream,
        shape: [usize; 2],
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        Self::assembled(stream, shape, 1, triplets)
    }

    /// Stores the elements of a dense matrix that are not zero.
    ///
    /// # Errors
    /// If a size does not fit `I`, or memory runs out.
    #[doc(alias = "rocsparse_dense_to_sparse")]
    pub fn from_dense<'a>(stream: &Stream, dense: impl Into<MatrixView<'a, T>>) -> Result<Self> {
        let dense = dense.into();
        let (shape, columns) = (dense.shape(), dense.columns());
        let elements = stream.download(dense)?.into_iter().enumerate();
        let entries = elements.filter(|&(_, value)| value != T::zeroed());
        let triplets = entries.map(|(at, value)| (at / columns, at % columns, value));
        Self::from_triplets(stream, shape, triplets)
    }
}

impl<T: Value, I: Index> BsrMatrix<T, I> {
    /// Builds a matrix from `(row, column, value)` in any order. Duplicates are added up, and
    /// blocks are completed with zeros.
    ///
    /// # Errors
    /// If blocks do not tile the shape, a triplet is outside it, or a size does not fit `I`.
    pub fn from_triplets(
        stream: &Stream,
        shape: [usize; 2],
        block_size: usize,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        Self::assembled(stream, shape, block_size, triplets)
    }
}

impl<F: Format, T: Value, I: Index> SparseMatrix<F, T, I> {
    fn assembled(
        stream: &Stream,
        shape: [usize; 2],
        block: usize,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        building::<F, _>(shape, || {
            let (pattern, values) = assemble((F::KIND, block), shape, triplets)?;
            Self::new(Structure::new(stream, &pattern)?, stream.upload(&values)?)
        })
    }

    /// Downloads `(row, column, value)` for each entry, in the order of the values.
    ///
    /// # Errors
    /// During graph capture, or if earlier work failed.
    pub fn to_triplets(&self, stream: &Stream) -> Result<Vec<(usize, usize, T)>> {
        let values = stream.download(self.values())?;
        let mut triplets = Vec::with_capacity(values.len());
        let pattern = self.structure().download(stream)?;
        pattern.for_each(|row, column, at| triplets.push((row, column, values[at])));
        Ok(triplets)
    }

    /// The same entries in another format, or with another index type.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use rocsparse::{CooMatrix, CscMatrix};
    ///
    /// let a = CooMatrix::<f32>::from_triplets(&stream, [2, 2], [(0, 1, 5.0), (1, 0, 7.0)])?;
    /// let b: CscMatrix<f32, i64> = a.convert(&stream)?;
    /// assert_eq!(stream.download(b.values())?, [7.0, 5.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a size does not fit `J`, or memory runs out.
    #[doc(
        alias = "rocsparse_sparse_to_sparse",
        alias = "csr2csc",
        alias = "coo2csr"
    )]
    pub fn convert<G: Unblocked, J: Index>(
        &self,
        stream: &Stream,
    ) -> Result<SparseMatrix<G, T, J>> {
        SparseMatrix::assembled(stream, self.shape(), 1, self.to_triplets(stream)?)
    }

    /// The same entries in blocks, which are completed with zeros.
    ///
    /// # Errors
    /// If blocks do not tile the shape, a size does not fit `I`, or memory runs out.
    #[doc(alias = "csr2bsr")]
    pub fn to_blocks(&self, stream: &Stream, block_size: usize) -> Result<BsrMatrix<T, I>> {
        SparseMatrix::assembled(stream, self.shape(), block_size, self.to_triplets(stream)?)
    }

    /// Its transpose, in the same format.
    ///
    /// # Errors
    /// If memory runs out, or ELL's slots do not fit `I`.
    pub fn transpose(&self, stream: &Stream) -> Result<Self> {
        let [rows, columns] = self.shape();
        let block = match F::KIND {
            Kind::Bsr => self.structure().arrays().size,
            _ => 1,
        };
        let triplets = self.to_triplets(stream)?.into_iter();
        let mirrored = triplets.map(|(row, column, value)| (column, row, value));
        Self::assembled(stream, [columns, rows], block, mirrored)
    }

    /// A dense, row-major copy.
    ///
    /// # Errors
    /// If memory runs out.
    #[doc(alias = "rocsparse_sparse_to_dense")]
    pub fn to_dense(&self, stream: &Stream) -> Result<Matrix<T>> {
        let [rows, columns] = self.shape();
        let mut dense = filled(rows.saturating_mul(columns), T::zeroed())?;
        for (row, column, value) in self.to_triplets(stream)? {
            dense[row * columns + column] = value;
        }
        Matrix::from_slice(stream, self.shape(), &dense)
    }
}
