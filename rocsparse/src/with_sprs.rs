//! Conversions from and to the `sprs` crate.

use hip::{Result, Stream};
use sprs::{CsMat, CsMatViewI, CsVec, CsVecViewI, SpIndex, TriMat};

use crate::format::{Format, Unblocked};
use crate::{Index, SparseMatrix, SparseVector, Value};

impl<F: Unblocked, T: Value, I: Index> SparseMatrix<F, T, I> {
    /// Uploads a view of a `sprs` matrix, stored by rows or by columns.
    ///
    /// # Errors
    /// If a size does not fit `I`, or memory runs out.
    pub fn from_sprs<J: SpIndex, P: SpIndex>(
        stream: &Stream,
        matrix: CsMatViewI<'_, T, J, P>,
    ) -> Result<Self> {
        let entries = matrix.iter();
        let triplets = entries.map(|(&value, (row, column))| (row.index(), column.index(), value));
        Self::from_triplets(stream, matrix.shape().into(), triplets)
    }
}

impl<F: Format, T: Value, I: Index> SparseMatrix<F, T, I> {
    /// Downloads it as a `sprs` matrix that is stored by rows.
    ///
    /// # Errors
    /// During graph capture, or if earlier work failed.
    pub fn to_sprs(&self, stream: &Stream) -> Result<CsMat<T>> {
        let mut matrix = TriMat::new(self.shape().into());
        for (row, column, value) in self.to_triplets(stream)? {
            matrix.add_triplet(row, column, value);
        }
        Ok(matrix.to_csr())
    }
}

impl<T: Value, I: Index> SparseVector<T, I> {
    /// Uploads a view of a `sprs` vector.
    ///
    /// # Errors
    /// If its length does not fit `I`, or memory runs out.
    pub fn from_sprs<J: SpIndex>(stream: &Stream, vector: CsVecViewI<'_, T, J>) -> Result<Self> {
        let pairs = vector.iter().map(|(index, &value)| (index, value));
        Self::from_pairs(stream, vector.dim(), pairs)
    }

    /// Downloads it as a `sprs` vector.
    ///
    /// # Errors
    /// During graph capture, or if earlier work failed.
    pub fn to_sprs(&self, stream: &Stream) -> Result<CsVec<T>> {
        let (indices, values) = self.to_pairs(stream)?.into_iter().unzip();
        Ok(CsVec::new(self.dimension(), indices, values))
    }
}
