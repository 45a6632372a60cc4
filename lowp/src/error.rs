//! The error type.
//!
//! It does without thiserror, whose macros would be the only ones in a default build, and would add
//! an eighth to its time.

use core::fmt;
use core::num::ParseFloatError;

/// Why an input was refused. A call that fails has written nothing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A slice is too long or too short.
    #[non_exhaustive]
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
    TooLarge {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },
    /// The bits after the last element of a row are not zero.
    #[non_exhaustive]
    Padding {
        /// The first such row; 0 for a vector.
        row: usize,
    },
    /// A scale to quantise with is not a positive, normal number.
    Scale(f32),
    /// Scaled values cannot all be moved to another type without a change.
    #[non_exhaustive]
    Inexact {
        /// The name of that type.
        format: &'static str,
    },
    /// Text is not a number.
    Parse(ParseFloatError),
    /// Text names a NaN, an infinity or a sign that the type cannot hold.
    #[non_exhaustive]
    Unrepresentable {
        /// The name of the type.
        format: &'static str,
        /// The value that the text names.
        value: f64,
    },
    /// Text was to be parsed in this radix, which is not 10.
    Radix(u32),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length {
                what,
                expected,
                actual,
            } => {
                write!(f, "expected {expected} {what}, but the slice has {actual}")
            }
            Self::TooLarge { rows, columns } => {
                write!(f, "a {rows} x {columns} matrix is too large to address")
            }
            Self::Padding { row } => write!(
                f,
                "the padding after the last element of row {row} is not zero: check the length and the element type"
            ),
            Self::Scale(scale) => {
                write!(
                    f,
                    "a scale must be positive, finite and normal, but is {scale:e}"
                )
            }
            Self::Inexact { format } => write!(
                f,
                "{format} cannot hold all of these values exactly, at any scale: they include an infinity, or both ends of their type's range"
            ),
            Self::Parse(cause) => cause.fmt(f),
            Self::Unrepresentable { format, value } => write!(f, "{format} cannot hold {value}"),
            Self::Radix(radix) => write!(f, "only radix 10 can be parsed, not {radix}"),
        }
    }
}

impl core::error::Error for Error {}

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
