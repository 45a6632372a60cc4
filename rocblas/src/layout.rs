//! Where an operand's elements lie, in BLAS's terms.

use std::fmt;

use hip::{Error, ErrorKind, Result};

use crate::sys::rocblas_operation;

pub(crate) const PLAIN: rocblas_operation = rocblas_operation::rocblas_operation_none;
pub(crate) const TRANSPOSE: rocblas_operation = rocblas_operation::rocblas_operation_transpose;
pub(crate) const ADJOINT: rocblas_operation =
    rocblas_operation::rocblas_operation_conjugate_transpose;

/// How the items of an operand are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Items {
    One,
    /// This many elements apart.
    Strided(isize),
    List,
    /// A list whose items differ in shape or strides, which no routine takes.
    Ragged,
}

/// The layout of each item of an operand. A vector is one column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) shape: [usize; 2],
    pub(crate) strides: [isize; 2],
    pub(crate) count: usize,
    pub(crate) items: Items,
    pub(crate) is_vector: bool,
    /// Whether the operand is the conjugate of what is stored. Real ones never are.
    pub(crate) conjugate: bool,
}

impl Layout {
    #[inline]
    pub(crate) fn transpose_if(mut self, flip: bool) -> Self {
        if flip {
            self.shape = [self.shape[1], self.shape[0]];
            self.strides = [self.strides[1], self.strides[0]];
        }
        self
    }

    /// The leading dimension, if what is stored is column-major.
    #[inline]
    fn stored_lead(&self) -> Option<usize> {
        let ([rows, columns], [step, lead]) = (self.shape, self.strides);
        let least = rows.max(1);
        if rows == 0 || columns == 0 || self.count == 0 {
            return Some(least);
        }
        let lead = match columns {
            1 => least,
            _ => usize::try_from(lead).ok()?,
        };
        ((rows == 1 || step == 1) && lead >= least).then_some(lead)
    }

    /// The leading dimension, if it is column-major and not conjugated.
    #[inline]
    pub(crate) fn lead(&self) -> Option<usize> {
        self.stored_lead().filter(|_| !self.conjugate)
    }

    /// The operation that makes it from a column-major matrix, and that one's leading dimension.
    #[inline]
    pub(crate) fn operation(&self) -> Option<(rocblas_operation, usize)> {
        if let Some(lead) = self.lead() {
            return Some((PLAIN, lead));
        }
        let operation = if self.conjugate { ADJOINT } else { TRANSPOSE };
        Some((operation, self.transpose_if(true).stored_lead()?))
    }

    /// The leading dimension of the column-major matrix that `operation` makes it from.
    pub(crate) fn lead_for(&self, operation: rocblas_operation) -> Option<usize> {
        if operation == PLAIN {
            return self.lead();
        }
        let stored = self.transpose_if(true).stored_lead();
        stored.filter(|_| self.conjugate == (operation == ADJOINT))
    }

    /// The length of a vector, or the rows of a matrix.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.shape[0]
    }

    /// The distance from an item's first element back to its lowest, where BLAS starts.
    #[inline]
    pub(crate) fn lowest(&self) -> isize {
        (self.shape[0].saturating_sub(1) as isize).wrapping_mul(self.strides[0].min(0))
    }

    /// The elements from an item's lowest to its highest.
    #[inline]
    pub(crate) fn reach(&self) -> usize {
        let along = |axis: usize| {
            (self.shape[axis].saturating_sub(1)).saturating_mul(self.strides[axis].unsigned_abs())
        };
        along(0).saturating_add(along(1))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.items != Items::One {
            write!(f, "{} times ", self.count)?;
        }
        match self.shape {
            [len, _] if self.is_vector => write!(f, "length {len}"),
            [rows, columns] => write!(f, "{rows}x{columns}"),
        }
    }
}

/// Checks that the shapes agree by `rule`, which says how they have to.
#[inline]
pub(crate) fn require(agree: bool, rule: &str) -> Result<()> {
    match agree {
        true => Ok(()),
        false => Err(mismatch(rule)),
    }
}

#[cold]
fn mismatch(rule: &str) -> Error {
    let message = format_args!("the shapes do not agree: {rule}");
    Error::new(ErrorKind::ShapeMismatch, message)
}

pub(crate) const CONTIGUOUS: &str = "matrices with contiguous rows or columns";
pub(crate) const CONJUGABLE: &str = "matrices with contiguous rows or columns; a complex adjoint \
                                     must be of a matrix in the order of the output";
pub(crate) const SAME_ORDER: &str = "matrices that are all row-major or all column-major";

/// The pair, exchanged if `flip` is set.
#[inline]
pub(crate) fn swap_if<T>(flip: bool, first: T, second: T) -> (T, T) {
    if flip {
        (second, first)
    } else {
        (first, second)
    }
}

/// Plans a call as it stands or else, as row-major operands need, with both sides transposed.
#[inline]
pub(crate) fn orient<P>(needs: &str, plan: impl Fn(bool) -> Option<P>) -> Result<P> {
    (plan(false).or_else(|| plan(true))).ok_or_else(|| unsuitable(needs))
}

/// The error for layouts that rocBLAS cannot take. `needs` says which it can.
#[cold]
pub(crate) fn unsuitable(needs: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format_args!("it needs {needs}"))
        .with_hint("copy the matrices with to_dense(&stream, Order::ColumnMajor)")
}

/// Runs the body of the routine `name`, and names it and its operands' shapes in any error.
#[inline]
pub(crate) fn routine<R: Default>(
    name: &str,
    operands: &[Layout],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let single = operands.iter().all(|it| it.items == Items::One);
    let result = match if single {
        Ok(true)
    } else {
        check_batch(operands)
    } {
        Ok(true) => body(),
        Ok(false) => Ok(R::default()),
        Err(error) => Err(error),
    };
    result.map_err(|error| describe(error, name, operands))
}

/// Whether there are shapes to check, which an empty list lacks.
fn check_batch(operands: &[Layout]) -> Result<bool> {
    let batches = || operands.iter().filter(|it| it.items != Items::One);
    require(
        batches().all(|it| it.items != Items::Ragged),
        "the items of a list must have the same shape and strides",
    )?;
    let count = batches().next().map(|it| it.count);
    require(
        batches().all(|it| Some(it.count) == count),
        "the batches must have the same number of items",
    )?;
    Ok(!batches().any(|it| it.items == Items::List && it.count == 0))
}

#[cold]
fn describe(error: Error, name: &str, operands: &[Layout]) -> Error {
    let mut attempt = format!("{name} of");
    for (index, operand) in operands.iter().enumerate() {
        let joint = match index {
            0 => "",
            _ if index + 1 == operands.len() => " and",
            _ => ",",
        };
        attempt += &format!("{joint} {operand}");
    }
    error.context(attempt)
}
