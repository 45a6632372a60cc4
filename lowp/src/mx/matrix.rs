//! A matrix of MX blocks, in hipBLASLt's layout.

use alloc::vec;
use alloc::vec::Vec;
use core::marker::PhantomData;

use super::kernel::{self, block_bytes};
use super::{MX_BLOCK_LEN, MxBlock, ScaleRule};
use crate::error::{check_len, check_shape};
use crate::{E8M0, Error, MxElement, Wide, pack};

/// A row-major matrix whose rows are cut into [`MxBlock`]s. Two are equal if their codes are.
///
/// Blocks run along a row, so `columns` is the `k` of a product: A is `m × k` and B is `n × k`. Each
/// row is padded with zeros to a whole number of blocks. [`element_bytes`](Self::element_bytes)
/// and [`scale_bytes`](Self::scale_bytes) are what hipBLASLt's block scaling reads.
///
/// ```
/// # use lowp::{F6E2M3, MxMatrix};
/// let matrix = MxMatrix::<F6E2M3>::quantize(&[0.75f32; 2 * 40], 2, 40)?;
/// assert_eq!(matrix.scale_bytes().len(), 2 * 2);
/// assert_eq!(matrix.element_bytes().len(), 2 * 2 * 24);
/// assert_eq!(matrix.get(1, 39), Some(0.75));
/// # Ok::<(), lowp::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MxMatrix<E> {
    rows: usize,
    columns: usize,
    elements: Vec<u8>,
    scales: Vec<u8>,
    element: PhantomData<E>,
}

impl<E: MxElement> MxMatrix<E> {
    /// Quantises row-major values by the OCP scale rule.
    ///
    /// # Errors
    /// If there are not `rows × columns` values.
    pub fn quantize<W: Wide>(values: &[W], rows: usize, columns: usize) -> Result<Self, Error> {
        Self::quantize_with(values, rows, columns, ScaleRule::Ocp)
    }

    /// Quantises row-major values, each block as [`MxBlock::quantize_with`] does.
    ///
    /// # Errors
    /// If there are not `rows × columns` values.
    pub fn quantize_with<W: Wide>(
        values: &[W],
        rows: usize,
        columns: usize,
        rule: ScaleRule,
    ) -> Result<Self, Error> {
        check_shape(rows, columns, values.len())?;
        let (bytes, blocks) = Self::byte_lens(rows, columns)?;
        let mut matrix = Self {
            rows,
            columns,
            elements: vec![0; bytes],
            scales: vec![0; blocks],
            element: PhantomData,
        };
        matrix.requantize(values, rule)?;
        Ok(matrix)
    }

    /// Replaces the contents with new values of the same shape, reusing the storage.
    ///
    /// # Errors
    /// If there are not `rows × columns` values.
    pub fn requantize<W: Wide>(&mut self, values: &[W], rule: ScaleRule) -> Result<(), Error> {
        check_shape(self.rows, self.columns, values.len())?;
        kernel::quantize::<W, E>(
            values,
            self.columns,
            rule,
            &mut self.elements,
            &mut self.scales,
        );
        Ok(())
    }

    /// Copies what [`element_bytes`](Self::element_bytes) and [`scale_bytes`](Self::scale_bytes)
    /// gave.
    ///
    /// # Errors
    /// If a length is not that of [`byte_lens`](Self::byte_lens), or a row's padding is not zero.
    pub fn from_bytes(
        rows: usize,
        columns: usize,
        elements: &[u8],
        scales: &[u8],
    ) -> Result<Self, Error> {
        let (bytes, blocks) = Self::byte_lens(rows, columns)?;
        check_len("element bytes", bytes, elements.len())?;
        check_len("scale bytes", blocks, scales.len())?;
        if bytes > 0 {
            let mut rows = elements.chunks(bytes / rows);
            if let Some(row) = rows.position(|row| !pack::is_padded::<E>(row, columns)) {
                return Err(Error::Padding { row });
            }
        }
        Ok(Self {
            rows,
            columns,
            elements: elements.to_vec(),
            scales: scales.to_vec(),
            element: PhantomData,
        })
    }

    /// The numbers of element bytes and of scale bytes in a matrix of this shape.
    ///
    /// # Errors
    /// If the padded matrix has more than `usize::MAX` elements.
    pub fn byte_lens(rows: usize, columns: usize) -> Result<(usize, usize), Error> {
        columns
            .checked_next_multiple_of(MX_BLOCK_LEN)
            .and_then(|padded| padded.checked_mul(rows))
            .map(|len| (E::FORMAT.packed_len(len), len / MX_BLOCK_LEN))
            .ok_or(Error::TooLarge { rows, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, without padding.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of blocks in a row: `columns / 32`, rounded up.
    pub fn blocks_per_row(&self) -> usize {
        self.columns.div_ceil(MX_BLOCK_LEN)
    }

    /// The elements, [packed](crate::pack()), row after row and padding included: 32 bytes to a
    /// block for FP8 and INT8, 24 for FP6 and 16 for FP4.
    pub fn element_bytes(&self) -> &[u8] {
        &self.elements
    }

    /// One [`E8M0`] code for each block, in the blocks' order.
    pub fn scale_bytes(&self) -> &[u8] {
        &self.scales
    }

    /// Block `index` of a row, if there is one.
    pub fn block(&self, row: usize, index: usize) -> Option<MxBlock<E>> {
        (row < self.rows && index < self.blocks_per_row()).then(|| {
            let block = row * self.blocks_per_row() + index;
            let bytes = &self.elements[block * block_bytes::<E>()..];
            let elements = core::array::from_fn(|i| pack::get(bytes, i));
            MxBlock::new(E8M0::from_bits(self.scales[block]), elements)
        })
    }

    /// The dequantised value at a position, if that is in range.
    pub fn get(&self, row: usize, col: usize) -> Option<f32> {
        (row < self.rows && col < self.columns).then(|| {
            let index = row * self.blocks_per_row() * MX_BLOCK_LEN + col;
            let scale = E8M0::from_bits(self.scales[index / MX_BLOCK_LEN]);
            pack::get::<E>(&self.elements, index).to_f32() * scale.to_f32()
        })
    }

    /// The values, row-major and without padding.
    pub fn dequantize(&self) -> Vec<f32> {
        let mut out = vec![0.0; self.rows * self.columns];
        kernel::dequantize::<E, f32>(&self.elements, &self.scales, self.columns, &mut out);
        out
    }

    /// Writes each element times its scale, rounded to `f32` and then to `W`.
    ///
    /// # Errors
    /// If `out` does not hold `rows × columns` values.
    pub fn dequantize_into<W: Wide>(&self, out: &mut [W]) -> Result<(), Error> {
        check_len("outputs", self.rows * self.columns, out.len())?;
        kernel::dequantize::<E, W>(&self.elements, &self.scales, self.columns, out);
        Ok(())
    }
}
