//! Checks on shapes.

use std::ops::Range;

use hip::{Error, ErrorKind, Result};

pub(crate) fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub(crate) fn at_most(what: &str, count: usize, most: usize) -> Result<usize> {
    if count > most {
        let message = format_args!("there can be at most {most} {what}");
        return Err(Error::new(ErrorKind::Overflow, message).with_hint("work on it in parts"));
    }
    Ok(count)
}

/// The number of elements, which is not zero and fits the kernels' 32-bit integers.
pub(crate) fn elements(shape: &[usize]) -> Result<usize> {
    if shape.contains(&0) {
        return Err(invalid(format_args!("shape {shape:?} is empty")));
    }
    let count = shape.iter().copied().fold(1, usize::saturating_mul);
    at_most("elements in a tensor", count, i32::MAX as usize)
}

/// Checks that each named operand has the `wanted` shape.
pub(crate) fn expect<const N: usize>(
    wanted: [usize; N],
    operands: &[(&str, [usize; N])],
) -> Result<()> {
    let Some((name, found)) = operands.iter().find(|(_, shape)| *shape != wanted) else {
        return Ok(());
    };
    let message = format_args!("{name} has shape {found:?}, but needs {wanted:?}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// Checks that each axis of `part` is that of `whole`, or 1.
pub(crate) fn expect_part<const N: usize>(
    name: &str,
    part: [usize; N],
    whole: [usize; N],
) -> Result<()> {
    if (0..N).all(|axis| part[axis] == 1 || part[axis] == whole[axis]) {
        return Ok(());
    }
    let message = format_args!("{name} has shape {part:?}; each axis must be 1 or as in {whole:?}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// The numbers of elements before, in and after the `axes` of a checked shape.
pub(crate) fn split(shape: &[usize], axes: Range<usize>) -> [usize; 3] {
    [0..axes.start, axes.clone(), axes.end..shape.len()].map(|axes| shape[axes].iter().product())
}

/// A number for each axis of space, at that axis's place in an image's shape.
pub(crate) fn in_space<const S: usize, const N: usize>(numbers: [usize; S]) -> [usize; N] {
    const { assert!(N == 4 || N == 5, "an image has 4 or 5 axes") };
    const { assert!(S + 2 == N, "give one number for each axis of space") };
    std::array::from_fn(|axis| axis.checked_sub(2).map_or(0, |axis| numbers[axis]))
}

/// The number of places that a `window` has along an axis of `len`.
pub(crate) fn places(len: usize, window: usize, stride: usize, padding: usize) -> Result<usize> {
    if window == 0 || stride == 0 {
        return Err(invalid("a window or a stride is zero"));
    }
    let padded = len.saturating_add(padding.saturating_mul(2));
    let reach = padded.saturating_add(stride);
    at_most(
        "elements along a padded axis and a stride",
        reach,
        i32::MAX as usize,
    )?;
    let slack = padded.checked_sub(window).ok_or_else(|| {
        let message = format_args!("a window of {window} does not fit a padded axis of {padded}");
        Error::new(ErrorKind::ShapeMismatch, message)
    })?;
    Ok(slack / stride + 1)
}

/// The error of a gradient that comes before its `forward` pass.
pub(crate) fn unfilled(forward: &str) -> Error {
    invalid("nothing has been saved for this gradient")
        .with_hint(format_args!("pass it to {forward} first"))
}
