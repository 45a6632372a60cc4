//! Which frequency lies where.

use hip::{Element, Error, ErrorKind, Result, Stream, TensorView, TensorViewMut};

use crate::geometry::check_axes;

/// The frequency of each element in the spectrum of `len` samples that are `spacing` apart, in
/// cycles per unit of the spacing.
///
/// ```
/// assert_eq!(rocfft::fftfreq(4, 0.5), [0.0, 0.5, -1.0, -0.5]);
/// ```
///
/// # Panics
/// If the host's memory cannot hold them.
pub fn fftfreq(len: usize, spacing: f64) -> Vec<f64> {
    let negative = (1..=len / 2).rev().map(|cycles| -(cycles as f64));
    let cycles = (0..len.div_ceil(2))
        .map(|cycles| cycles as f64)
        .chain(negative);
    per_unit(cycles, len, spacing)
}

/// Like [`fftfreq`], for the half spectrum of `len` real samples.
///
/// ```
/// assert_eq!(rocfft::rfftfreq(4, 0.5), [0.0, 0.5, 1.0]);
/// ```
///
/// # Panics
/// If the host's memory cannot hold them.
pub fn rfftfreq(len: usize, spacing: f64) -> Vec<f64> {
    let cycles = 0..len.min(len / 2 + 1);
    per_unit(cycles.map(|cycles| cycles as f64), len, spacing)
}

/// A plain `collect` would abort the process where this panics.
fn per_unit(cycles: impl Iterator<Item = f64>, len: usize, spacing: f64) -> Vec<f64> {
    let frequencies = cycles.map(|cycles| cycles / (len as f64 * spacing));
    hip::interop::try_collect(frequencies).unwrap_or_else(|error| panic!("{error}"))
}

/// Copies `input` to `output` with the zero frequency moved to the middle of each of `axes`.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let (input, mut output) = (stream.upload(&[0, 1, 2, -2, -1])?, stream.zeros(5)?);
/// rocfft::fftshift(&stream, &[0], &input, &mut output)?;
/// assert_eq!(stream.download(&output)?, [-2, -1, 0, 1, 2]);
/// # Ok(()) }
/// ```
///
/// # Errors
/// If the shapes differ, or an axis is missing or named twice.
pub fn fftshift<'a, T: Element, const N: usize>(
    stream: &Stream,
    axes: &[usize],
    input: impl Into<TensorView<'a, T, N>>,
    output: impl Into<TensorViewMut<'a, T, N>>,
) -> Result<()> {
    roll(stream, axes, |len| len / 2, input.into(), output.into())
        .map_err(|error| error.context("fftshift"))
}

/// Undoes [`fftshift`]. The two differ along axes of odd length.
///
/// # Errors
/// If the shapes differ, or an axis is missing or named twice.
pub fn ifftshift<'a, T: Element, const N: usize>(
    stream: &Stream,
    axes: &[usize],
    input: impl Into<TensorView<'a, T, N>>,
    output: impl Into<TensorViewMut<'a, T, N>>,
) -> Result<()> {
    roll(
        stream,
        axes,
        |len| len.div_ceil(2),
        input.into(),
        output.into(),
    )
    .map_err(|error| error.context("ifftshift"))
}

/// Moves each element `shift(len)` places along each of `axes`, wrapping round.
fn roll<T: Element, const N: usize>(
    stream: &Stream,
    axes: &[usize],
    shift: fn(usize) -> usize,
    input: TensorView<'_, T, N>,
    output: TensorViewMut<'_, T, N>,
) -> Result<()> {
    check_axes(axes, N)?;
    let (from, to) = (input.shape(), output.shape());
    if from != to {
        let message = format_args!("the input has shape {from:?}, but the output {to:?}");
        return Err(Error::new(ErrorKind::ShapeMismatch, message));
    }
    let Some((&axis, rest)) = axes.split_first() else {
        return stream.copy(input, output);
    };
    let shifted = shift(from[axis]);
    let cut = from[axis] - shifted;
    let (front, back) = output.split_at(axis, shifted)?;
    roll(stream, rest, shift, input.narrow(axis, cut..)?, front)?;
    roll(stream, rest, shift, input.narrow(axis, ..cut)?, back)
}
