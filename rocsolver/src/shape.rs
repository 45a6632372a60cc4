//! Checks of shapes, and the words for them in errors.

use std::fmt;

use hip::interop::refuse_during_capture;
use hip::{Error, ErrorKind, Result};

/// The numbers of matrices, rows and columns.
pub(crate) type Shape = [usize; 3];

pub(crate) struct Shown(pub Shape);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [1, rows, columns] => write!(f, "{rows}x{columns}"),
            [count, rows, columns] => write!(f, "{count} matrices of {rows}x{columns}"),
        }
    }
}

/// Runs `routine`, and names it and its matrix in an error.
pub(crate) fn attempt<R>(what: &str, of: Shape, routine: impl FnOnce() -> Result<R>) -> Result<R> {
    let outcome = indexable(of).and_then(|()| routine());
    outcome.map_err(|error| error.context(format_args!("{what} of {}", Shown(of))))
}

/// The same for a routine that a graph cannot hold.
pub(crate) fn attempt_now<R>(
    what: &str,
    of: Shape,
    routine: impl FnOnce() -> Result<R>,
) -> Result<R> {
    refuse_during_capture(what)?;
    attempt(what, of, routine)
}

/// rocSOLVER's kernels compute offsets in 32 bits, within a batch's workspace too.
pub(crate) fn indexable(shape: Shape) -> Result<()> {
    let elements = (shape.iter()).fold(1, |all: usize, &len| all.saturating_mul(len.max(1)));
    if i32::try_from(elements).is_ok() {
        return Ok(());
    }
    let message = format!("{} is beyond rocSOLVER's 32-bit sizes", Shown(shape));
    Err(Error::new(ErrorKind::Overflow, message)
        .with_hint("split it into parts of under 2^31 elements"))
}

/// Fails unless the operand `name` has one of the `allowed` shapes.
pub(crate) fn require<const N: usize>(name: &str, found: Shape, allowed: [Shape; N]) -> Result<()> {
    if allowed.contains(&found) {
        return indexable(found);
    }
    let mut allowed = allowed.map(|shape| Shown(shape).to_string()).to_vec();
    allowed.dedup();
    let message = format_args!(
        "{name} is {}, but must be {}",
        Shown(found),
        allowed.join(" or ")
    );
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

pub(crate) fn require_square([_, rows, columns]: Shape) -> Result<()> {
    if rows == columns {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::ShapeMismatch,
        "the matrix is not square",
    ))
}

/// Checks the shapes in ax = b.
pub(crate) fn require_system([count, m, n]: Shape, b: Shape, x: Shape) -> Result<()> {
    require("b", b, [[count, m, b[2]]])?;
    require("x", x, [[count, n, b[2]]])
}
