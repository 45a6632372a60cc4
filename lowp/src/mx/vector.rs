//! A vector of MX blocks.

use alloc::vec::Vec;

use super::{MxBlock, MxMatrix, ScaleRule};
use crate::{Error, MxElement, Wide};

/// A vector of any length, cut into [`MxBlock`]s: an [`MxMatrix`] of one row.
///
/// ```
/// # use lowp::{MxInt8, MxVector};
/// let vector = MxVector::<MxInt8>::quantize(&[100f32, -3.2, 0.4]);
/// assert_eq!(vector.dequantize(), [100.0, -3.0, 0.0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MxVector<E>(MxMatrix<E>);

impl<E: MxElement> MxVector<E> {
    /// Quantises by the OCP scale rule.
    pub fn quantize<W: Wide>(values: &[W]) -> Self {
        Self::quantize_with(values, ScaleRule::Ocp)
    }

    /// Quantises each block as [`MxBlock::quantize_with`] does. The last is padded with zeros.
    pub fn quantize_with<W: Wide>(values: &[W], rule: ScaleRule) -> Self {
        let row = MxMatrix::quantize_with(values, 1, values.len(), rule);
        Self(row.expect("any slice is a matrix of one row"))
    }

    /// Replaces the contents with as many new values, reusing the storage.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn requantize<W: Wide>(&mut self, values: &[W], rule: ScaleRule) -> Result<(), Error> {
        self.0.requantize(values, rule)
    }

    /// Copies what [`element_bytes`](Self::element_bytes) and [`scale_bytes`](Self::scale_bytes)
    /// gave.
    ///
    /// # Errors
    /// If a length does not suit `len`, or the padding is not zero.
    pub fn from_bytes(len: usize, elements: &[u8], scales: &[u8]) -> Result<Self, Error> {
        MxMatrix::from_bytes(1, len, elements, scales).map(Self)
    }

    /// The number of values, without padding.
    pub fn len(&self) -> usize {
        self.0.columns()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements, [packed](crate::pack()), padding included.
    pub fn element_bytes(&self) -> &[u8] {
        self.0.element_bytes()
    }

    /// One [`E8M0`](crate::E8M0) code for each block.
    pub fn scale_bytes(&self) -> &[u8] {
        self.0.scale_bytes()
    }

    /// The block at `index`, if there is one.
    pub fn block(&self, index: usize) -> Option<MxBlock<E>> {
        self.0.block(0, index)
    }

    /// The dequantised value at `index`, if that is in range.
    pub fn get(&self, index: usize) -> Option<f32> {
        self.0.get(0, index)
    }

    /// The values, without padding.
    pub fn dequantize(&self) -> Vec<f32> {
        self.0.dequantize()
    }

    /// Writes each element times its scale, rounded to `f32` and then to `W`.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn dequantize_into<W: Wide>(&self, out: &mut [W]) -> Result<(), Error> {
        self.0.dequantize_into(out)
    }
}

/// A matrix of one row.
impl<E> From<MxVector<E>> for MxMatrix<E> {
    fn from(vector: MxVector<E>) -> Self {
        vector.0
    }
}
