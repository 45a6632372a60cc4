//! The error type.

use core::num::ParseFloatError;

/// Why an input was refused. A call that fails has written nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A slice is too long or too short.
    #[non_exhaustive]
    #[error("expected {expected} {what}, but the slice has {actual}")]
    Length {
        /// What the slice holds.
        what: &'static str,
        /// The length that the other arguments call for.
        expected: usize,
        /// Its length.
        actual: usize,
    },
    /// The size of a matrix does not fit a `usize`.
    #[non_exhaustive]
    #[error("a {rows} x {columns} matrix is too large to address")]
    TooLarge {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },
    /// The bits after the last element of a row are not zero.
    #[non_exhaustive]
    #[error(
        "the padding after the last element of row {row} is not zero: check the length and the element type"
    )]
    Padding {
        /// The first such row; 0 for a vector.
        row: usize,
    },
    /// A scale to quantise with is not a positive, normal number.
    #[error("a scale must be positive, finite and normal, but is {0:e}")]
    Scale(f32),
    /// Scaled values cannot all be moved to another type without a change.
    #[non_exhaustive]
    #[error(
        "{format} cannot hold all of these values exactly, at any scale: they include an infinity, or both ends of their type's range"
    )]
    Inexact {
        /// The name of that type.
        format: &'static str,
    },
    /// Text is not a number.
    #[error(transparent)]
    Parse(ParseFloatError),
    /// Text names a NaN, an infinity or a sign that the type cannot hold.
    #[non_exhaustive]
    #[error("{format} cannot hold {value}")]
    Unrepresentable {
        /// The name of the type.
        format: &'static str,
        /// The value that the text names.
        value: f64,
    },
    /// Text was to be parsed in this radix, which is not 10.
    #[error("only radix 10 can be parsed, not {0}")]
    Radix(u32),
}

pub(crate) fn check_len(what: &'static str, expected: usize, actual: usize) -> Result<(), Error> {
    if expected == actual {
        Ok(())
    } else {
        Err(Error::Length {
            what,
            expected,
            actual,
        })
    }
}

/// Checks that `len` values make a `rows × columns` matrix.
pub(crate) fn check_shape(rows: usize, columns: usize, len: usize) -> Result<(), Error> {
    let expected = rows
        .checked_mul(columns)
        .ok_or(Error::TooLarge { rows, columns })?;
    check_len("values", expected, len)
}
