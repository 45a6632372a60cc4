//! Sparse matrices, and building them from arrays.

use std::fmt;

use hip::interop::{Submission, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, Result, Slice, SliceMut, Stream};

use crate::format::{Bsr, Coo, Csc, Csr, Ell, Format};
use crate::structure::Pattern;
use crate::{Index, Source, Structure, Value};

/// A matrix in the [`Csr`] format, which every routine takes.
pub type CsrMatrix<T, I = i32> = SparseMatrix<Csr, T, I>;
/// A matrix in the [`Csc`] format.
pub type CscMatrix<T, I = i32> = SparseMatrix<Csc, T, I>;
/// A matrix in the [`Coo`] format.
pub type CooMatrix<T, I = i32> = SparseMatrix<Coo, T, I>;
/// A matrix in the [`Bsr`] format.
pub type BsrMatrix<T, I = i32> = SparseMatrix<Bsr, T, I>;
/// A matrix in the [`Ell`] format.
pub type EllMatrix<T, I = i32> = SparseMatrix<Ell, T, I>;

/// A frozen [`Structure`] in the format `F`, and its values, on a device.
///
/// Building and converting validate on the host. They block, and are refused during graph capture.
#[doc(alias = "rocsparse_spmat_descr")]
pub struct SparseMatrix<F, T, I = i32> {
    structure: Structure<F, I>,
    /// As many as the structure stores.
    values: Buffer<T>,
}

pub(crate) fn check_value_count(found: usize, needed: usize) -> Result<()> {
    if found == needed {
        return Ok(());
    }
    let message = format_args!("the indices call for {needed} values, but there are {found}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// Runs `build` outside captures, and names the attempt in its errors.
pub(crate) fn building<F: Format, R>(
    [rows, columns]: [usize; 2],
    build: impl FnOnce() -> Result<R>,
) -> Result<R> {
    refuse_during_capture("validating a structure")
        .and_then(|()| build())
        .map_err(|e| {
            e.context(format_args!(
                "building a {rows}x{columns} {} matrix",
                F::NAME
            ))
        })
}

impl<F: Format, T: Value, I: Index> SparseMatrix<F, T, I> {
    /// Puts values on an existing structure. Nothing is copied, and its plans serve this matrix.
    ///
    /// # Errors
    /// If the structure stores another number of values.
    pub fn new(structure: Structure<F, I>, values: Buffer<T>) -> Result<Self> {
        check_value_count(values.len(), structure.stored())?;
        Ok(Self { structure, values })
    }

    fn from_sources(
        stream: &Stream,
        (shape, size): ([usize; 2], usize),
        [outer, inner]: [Source<'_, I>; 2],
        values: Source<'_, T>,
    ) -> Result<Self> {
        building::<F, _>(shape, || {
            let (outer, inner) = (outer.on_host(stream)?, inner.on_host(stream)?);
            let pattern = Pattern {
                kind: F::KIND,
                shape,
                outer,
                inner,
                size,
            };
            Self::new(
                Structure::new(stream, &pattern)?,
                values.copy_to_device(stream)?,
            )
        })
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.structure.shape()
    }

    /// Where its entries are.
    pub fn structure(&self) -> &Structure<F, I> {
        &self.structure
    }

    /// Its values, in the format's order.
    pub fn values(&self) -> Slice<'_, T> {
        self.values.as_slice()
    }

    /// Its values, for writing. Plans stay valid.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.values.as_slice_mut()
    }

    /// Its structure and its values.
    pub fn into_parts(self) -> (Structure<F, I>, Buffer<T>) {
        (self.structure, self.values)
    }

    /// A matrix with the same structure, and a copy of the values.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn duplicate(&self, stream: &Stream) -> Result<Self> {
        let values = Source::from(&self.values).copy_to_device(stream)?;
        Self::new(self.structure.clone(), values)
    }

    /// Declares that `work` reads all of it, and gives the address of the values.
    #[inline]
    pub(crate) fn declare<'a>(&'a self, work: &mut Submission<'a>) -> Result<*const T> {
        self.structure.declare(work)?;
        work.read(&self.values)
    }
}

impl<T: Value, I: Index> CsrMatrix<T, I> {
    /// Validates and copies the arrays of the [`Csr`] format, from the host or a device.
    ///
    /// # Errors
    /// If they break a rule of the format; the error names the position.
    #[doc(
        alias = "rocsparse_create_csr_descr",
        alias = "rocsparse_check_matrix_csr"
    )]
    pub fn from_arrays<'a>(
        stream: &Stream,
        shape: [usize; 2],
        row_offsets: impl Into<Source<'a, I>>,
        column_indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let indices = [row_offsets.into(), column_indices.into()];
        Self::from_sources(stream, (shape, 1), indices, values.into())
    }

    /// Its transpose, at no cost: the same arrays, read as columns.
    pub fn into_transpose(self) -> CscMatrix<T, I> {
        SparseMatrix {
            structure: self.structure.into_transpose(),
            values: self.values,
        }
    }
}

impl<T: Value, I: Index> CscMatrix<T, I> {
    /// Validates and copies the arrays of the [`Csc`] format, from the host or a device.
    ///
    /// # Errors
    /// If they break a rule of the format; the error names the position.
    #[doc(alias = "rocsparse_create_csc_descr")]
    pub fn from_arrays<'a>(
        stream: &Stream,
        shape: [usize; 2],
        column_offsets: impl Into<Source<'a, I>>,
        row_indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let indices = [column_offsets.into(), row_indices.into()];
        Self::from_sources(stream, (shape, 1), indices, values.into())
    }

    /// Its transpose, at no cost: the same arrays, read as rows.
    pub fn into_transpose(self) -> CsrMatrix<T, I> {
        SparseMatrix {
            structure: self.structure.into_transpose(),
            values: self.values,
        }
    }
}

impl<T: Value, I: Index> CooMatrix<T, I> {
    /// Validates and copies the arrays of the [`Coo`] format, from the host or a device.
    ///
    /// # Errors
    /// If they break a rule of the format; the error names the position.
    #[doc(alias = "rocsparse_create_coo_descr")]
    pub fn from_arrays<'a>(
        stream: &Stream,
        shape: [usize; 2],
        row_indices: impl Into<Source<'a, I>>,
        column_indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let indices = [row_indices.into(), column_indices.into()];
        Self::from_sources(stream, (shape, 1), indices, values.into())
    }
}

impl<T: Value, I: Index> BsrMatrix<T, I> {
    /// Validates and copies the arrays of the [`Bsr`] format, from the host or a device. `shape`
    /// counts entries, and the offsets and indices count blocks.
    ///
    /// # Errors
    /// If they break a rule of the format; the error names the position.
    #[doc(alias = "rocsparse_create_bsr_descr")]
    pub fn from_arrays<'a>(
        stream: &Stream,
        shape: [usize; 2],
        block_size: usize,
        row_offsets: impl Into<Source<'a, I>>,
        column_indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let indices = [row_offsets.into(), column_indices.into()];
        Self::from_sources(stream, (shape, block_size), indices, values.into())
    }
}

impl<T: Value, I: Index> EllMatrix<T, I> {
    /// Validates and copies the arrays of the [`Ell`] format, from the host or a device.
    ///
    /// # Errors
    /// If they break a rule of the format; the error names the position.
    #[doc(alias = "rocsparse_create_ell_descr")]
    pub fn from_arrays<'a>(
        stream: &Stream,
        shape: [usize; 2],
        width: usize,
        column_indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let indices = [Source::from(&[]), column_indices.into()];
        Self::from_sources(stream, (shape, width), indices, values.into())
    }
}

impl<F: Format, T: Value, I: Index> fmt::Debug for SparseMatrix<F, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.structure, std::any::type_name::<T>())
    }
}
