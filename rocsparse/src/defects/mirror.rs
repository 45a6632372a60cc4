//! IC0 by way of ILU0, for the matrices that rocSPARSE's IC0 fails on.
//!
//! - Of two complex entries that it multiplies, it conjugates the wrong one.
//! - It keeps a row's columns in a hash table of 1, 2, 4, 8 or 16 waves. The longest row can fill
//!   that, and the search for a column that this row lacks then goes round for ever.
//!
//! The incomplete factors of the whole Hermitian matrix are L and DLᴴ, and IC0's is L√D.

use hip::interop::{BLOCK, try_collect};
use hip::{Buffer, Result, Stream};

use crate::kernel::{Code, address};
use crate::{CsrMatrix, Number};

static CODE: Code = Code::new(include_str!("mirror.hip"));

/// A lower triangle together with its mirror image.
#[derive(Debug)]
pub(crate) struct Mirror<T: Number> {
    pub whole: CsrMatrix<T>,
    diagonal: Buffer<i32>,
    sources: Buffer<i32>,
}

impl<T: Number> Mirror<T> {
    /// It is nothing if rocSPARSE's IC0 can take `a`, which is square and has its whole diagonal.
    pub(crate) fn if_needed(stream: &Stream, a: &CsrMatrix<T>) -> Result<Option<Self>> {
        let wave = stream.device().properties().wave_size as usize;
        let longest = a.structure().arrays().longest;
        let may_hang = longest.is_power_of_two() && (wave..=16 * wave).contains(&longest);
        if !T::HAS_IMAGINARY_PART && !may_hang {
            return Ok(None);
        }
        let mut entries = Vec::new();
        a.structure().download(stream)?.for_each(|row, column, at| {
            entries.extend((column <= row).then_some((row, column, at as i32)));
            entries.extend((column < row).then_some((column, row, !(at as i32))));
        });
        entries.sort_unstable();
        let zeros = (entries.iter()).map(|&(row, column, _)| (row, column, T::zeroed()));
        let whole = CsrMatrix::from_triplets(stream, a.shape(), zeros)?;
        Ok(Some(Self {
            diagonal: stream.upload(&whole.structure().find_diagonal(stream)?)?,
            sources: stream.upload(&try_collect(entries.iter().map(|entry| entry.2))?)?,
            whole,
        }))
    }

    /// Fills the whole matrix from `lower`, or once that `is_factored`, puts L in `lower`.
    ///
    /// # Safety
    /// `lower` has the structure that it was made for, which is not empty.
    pub(crate) unsafe fn transfer(
        &mut self,
        stream: &Stream,
        lower: &mut CsrMatrix<T>,
        is_factored: bool,
    ) -> Result<()> {
        let (kernel, structure) = (CODE.load::<T, i32>(stream)?, self.whole.structure().clone());
        let mut work = stream.submit()?;
        let mut words = [
            address(work.read(structure.column_indices())?),
            address(work.read(&self.diagonal)?),
            address(work.read(&self.sources)?),
            address(work.write(self.whole.values_mut())?),
            address(work.write(lower.values_mut())?),
            structure.stored() as u64,
            is_factored.into(),
        ];
        // SAFETY: the words are the kernel's `Arguments`, and the sources are places in `lower`.
        unsafe { kernel.launch(&mut work, structure.stored().div_ceil(BLOCK), &mut words) }
    }
}
