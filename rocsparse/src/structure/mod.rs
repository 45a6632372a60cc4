//! Where a matrix's entries are.

mod assemble;
mod pattern;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use hip::interop::Submission;
use hip::{Buffer, Device, Error, ErrorKind, Result, Slice, Stream};

pub(crate) use assemble::{assemble, filled, merge_duplicates};
pub(crate) use pattern::{Pattern, check_rising};

use crate::Index;
use crate::format::{Bsr, Coo, Csc, Csr, Ell, Format, Kind};

/// The spare elements after the offsets. SpMV's adaptive kernel reads one, and does not use it.
pub(crate) const SLACK: usize = 1;

/// The positions of a matrix's entries, validated and frozen.
///
/// It has a private copy of its indices, and lends them only for reading.
///
/// Clones share that copy, and compare equal. A plan serves every matrix with the structure that
/// it analysed. Two structures that were built separately differ, even if their indices agree.
#[derive(Clone)]
pub struct Structure<F, I = i32> {
    shape: [usize; 2],
    arrays: Arc<Arrays<I>>,
    format: PhantomData<F>,
}

/// Indices on the device, which are valid for the shape and format that they are paired with.
pub(crate) struct Arrays<I> {
    /// The offsets; for COO the rows; for ELL nothing. Then [`SLACK`] more.
    padded: Buffer<I>,
    /// The columns; for CSC the rows.
    pub inner: Buffer<I>,
    /// BSR's block size, ELL's width, and otherwise 1.
    pub size: usize,
    /// No two neighbouring offsets are further apart.
    pub longest: usize,
}

impl<I: Index> Arrays<I> {
    pub(crate) fn outer(&self) -> Slice<'_, I> {
        without_slack(&self.padded)
    }
}

fn without_slack<I: Index>(padded: &Buffer<I>) -> Slice<'_, I> {
    (padded.slice(..padded.len() - SLACK)).expect("that is a part of it")
}

impl<F: Format, I: Index> Structure<F, I> {
    /// Validates `pattern`, which is in the format `F`, and copies it to the device.
    pub(crate) fn new(stream: &Stream, pattern: &Pattern<'_, I>) -> Result<Self> {
        let longest = pattern.validate()?;
        let mut padded = stream.zeros(pattern.outer.len() + SLACK)?;
        stream.upload_into(&pattern.outer, padded.slice_mut(..pattern.outer.len())?)?;
        let arrays = Arrays {
            padded,
            inner: stream.upload(&pattern.inner)?,
            size: pattern.size,
            longest,
        };
        Ok(Self::validated(pattern.shape, arrays))
    }

    /// Validates and takes over compressed arrays that a kernel wrote. Nothing else may have had
    /// access to them.
    pub(crate) fn adopt(
        stream: &Stream,
        shape: [usize; 2],
        padded: Buffer<I>,
        inner: Buffer<I>,
    ) -> Result<Self> {
        let longest = Self::pattern(stream, shape, [without_slack(&padded), inner.as_slice()], 1)?
            .validate()
            .map_err(|error| {
                error
                    .with_kind(ErrorKind::Vendor)
                    .context("rocSPARSE gave a corrupt structure")
                    .with_hint("check the ROCm installation")
            })?;
        Ok(Self::validated(
            shape,
            Arrays {
                padded,
                inner,
                size: 1,
                longest,
            },
        ))
    }

    fn pattern(
        stream: &Stream,
        shape: [usize; 2],
        [outer, inner]: [Slice<'_, I>; 2],
        size: usize,
    ) -> Result<Pattern<'static, I>> {
        let (outer, inner) = (
            stream.download(outer)?.into(),
            stream.download(inner)?.into(),
        );
        Ok(Pattern {
            kind: F::KIND,
            shape,
            outer,
            inner,
            size,
        })
    }

    fn validated(shape: [usize; 2], arrays: Arrays<I>) -> Self {
        Self {
            shape,
            arrays: Arc::new(arrays),
            format: PhantomData,
        }
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of values that a matrix stores, with the zeros of blocks and unused slots.
    #[doc(alias = "nnz")]
    pub fn stored(&self) -> usize {
        match F::KIND {
            Kind::Bsr => self.arrays.inner.len() * self.arrays.size * self.arrays.size,
            _ => self.arrays.inner.len(),
        }
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.arrays.inner.device()
    }

    pub(crate) fn arrays(&self) -> &Arrays<I> {
        &self.arrays
    }

    /// Declares that `work` reads the indices.
    #[inline]
    pub(crate) fn declare<'a>(&'a self, work: &mut Submission<'a>) -> Result<[*const I; 2]> {
        Ok([
            work.read(&self.arrays.padded)?,
            work.read(&self.arrays.inner)?,
        ])
    }

    pub(crate) fn download(&self, stream: &Stream) -> Result<Pattern<'static, I>> {
        let indices = [self.arrays.outer(), self.arrays.inner.as_slice()];
        Self::pattern(stream, self.shape, indices, self.arrays.size)
    }

    /// The same arrays, read as the transpose in the format `G`, which mirrors `F`.
    fn mirrored<G>(self) -> Structure<G, I> {
        Structure {
            shape: [self.shape[1], self.shape[0]],
            arrays: self.arrays,
            format: PhantomData,
        }
    }

    /// Fails unless `found` is this structure, which a plan has analysed.
    #[inline]
    pub(crate) fn require(&self, found: &Self) -> Result<()> {
        if self == found {
            return Ok(());
        }
        let message = format_args!("the plan analysed another structure, of a {self}");
        Err(Error::new(ErrorKind::InvalidArgument, message).with_hint(
            "make a plan for this matrix, or build it on the planned one with SparseMatrix::new",
        ))
    }
}

impl<I: Index> Structure<Csr, I> {
    /// Where each row starts, and where the last one ends.
    pub fn row_offsets(&self) -> Slice<'_, I> {
        self.arrays.outer()
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> Slice<'_, I> {
        self.arrays.inner.as_slice()
    }

    pub(crate) fn into_transpose(self) -> Structure<Csc, I> {
        self.mirrored()
    }

    /// The position of each diagonal entry among the values of a square matrix.
    pub(crate) fn find_diagonal(&self, stream: &Stream) -> Result<Vec<I>> {
        let mut positions = Vec::new();
        self.download(stream)?.for_each(|row, column, at| {
            if row == column && row == positions.len() {
                positions.push(I::new(at));
            }
        });
        let row = positions.len();
        if row < self.shape[0] {
            let message = format_args!("row {row} has no diagonal entry");
            return Err(Error::new(ErrorKind::ZeroPivot { row }, message));
        }
        Ok(positions)
    }

    /// The number of rows, if there are as many columns.
    pub(crate) fn order(&self) -> Result<usize> {
        match self.shape {
            [rows, columns] if rows == columns => Ok(rows),
            _ => Err(Error::new(
                ErrorKind::ShapeMismatch,
                "the matrix is not square",
            )),
        }
    }
}

impl<I: Index> Structure<Csc, I> {
    /// Where each column starts, and where the last one ends.
    pub fn column_offsets(&self) -> Slice<'_, I> {
        self.arrays.outer()
    }

    /// The row of each entry.
    pub fn row_indices(&self) -> Slice<'_, I> {
        self.arrays.inner.as_slice()
    }

    pub(crate) fn into_transpose(self) -> Structure<Csr, I> {
        self.mirrored()
    }
}

impl<I: Index> Structure<Coo, I> {
    /// The row of each entry.
    pub fn row_indices(&self) -> Slice<'_, I> {
        self.arrays.outer()
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> Slice<'_, I> {
        self.arrays.inner.as_slice()
    }
}

impl<I: Index> Structure<Bsr, I> {
    /// The number of rows, and of columns, in a block.
    pub fn block_size(&self) -> usize {
        self.arrays.size
    }

    /// Where each row of blocks starts, and where the last one ends, counted in blocks.
    pub fn row_offsets(&self) -> Slice<'_, I> {
        self.arrays.outer()
    }

    /// The column of each block, counted in blocks.
    pub fn column_indices(&self) -> Slice<'_, I> {
        self.arrays.inner.as_slice()
    }
}

impl<I: Index> Structure<Ell, I> {
    /// The number of slots in a row.
    pub fn width(&self) -> usize {
        self.arrays.size
    }

    /// The column of each slot, or -1.
    pub fn column_indices(&self) -> Slice<'_, I> {
        self.arrays.inner.as_slice()
    }
}

impl<F, I> PartialEq for Structure<F, I> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.arrays, &other.arrays)
    }
}

impl<F, I> Eq for Structure<F, I> {}

impl<F: Format, I: Index> fmt::Display for Structure<F, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, columns], stored) = (self.shape, self.stored());
        write!(
            f,
            "{rows}x{columns} {} matrix with {stored} values",
            F::NAME
        )
    }
}

impl<F: Format, I: Index> fmt::Debug for Structure<F, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the structure of a {self}")
    }
}
