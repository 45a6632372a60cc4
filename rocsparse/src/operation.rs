//! Which part of a sparse matrix a routine reads, and which way round.

use hip::{Error, ErrorKind, Result};

use crate::element::{Index, Value};
use crate::format::{Format, Kind};
use crate::structure::Structure;
use crate::sys::rocsparse_operation;

/// How a routine reads its sparse matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_operation")]
pub enum Operation {
    /// As it is.
    Plain,
    /// Transposed.
    Transpose,
    /// Transposed and conjugated.
    Adjoint,
}

pub(crate) const PLAIN: rocsparse_operation = rocsparse_operation::rocsparse_operation_none;

impl Operation {
    pub(crate) fn raw<T: Value>(self) -> rocsparse_operation {
        match self {
            Self::Plain => PLAIN,
            Self::Adjoint if T::HAS_IMAGINARY_PART => {
                rocsparse_operation::rocsparse_operation_conjugate_transpose
            }
            _ => rocsparse_operation::rocsparse_operation_transpose,
        }
    }

    /// The shape of a product's sparse factor.
    pub(crate) fn shape<F: Format, I: Index>(
        self,
        structure: &Structure<F, I>,
    ) -> Result<[usize; 2]> {
        let [rows, columns] = structure.shape();
        match self {
            Self::Plain => Ok([rows, columns]),
            _ if F::KIND == Kind::Bsr => Err(Error::new(
                ErrorKind::Unsupported,
                "rocSPARSE reads BSR matrices only as they are",
            )
            .with_hint("make the transpose with SparseMatrix::transpose")),
            _ => Ok([columns, rows]),
        }
    }
}

/// The half of a stored matrix that a solve reads. Entries in the other half are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_fill_mode")]
pub enum Triangle {
    /// The entries on and below the diagonal.
    Lower,
    /// The entries on and above the diagonal.
    Upper,
}

/// What a solve divides by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_diag_type")]
pub enum Diagonal {
    /// The matrix's own diagonal, which must be stored in full.
    Stored,
    /// Ones, whatever the matrix stores.
    Unit,
}
