//! Slice conversion without a scale.

use crate::error::check_len;
use crate::path::{JOB_LEN, LANES, Path, run};
use crate::{Element, Error, Fp8, Wide};

/// Rounds each value as [`Element::from_f32`] does.
///
/// ```
/// # use lowp::F8E4M3;
/// let mut out = [F8E4M3::ZERO; 3];
/// lowp::convert(&[0.3f32, -17.0, 1e9], &mut out)?;
/// assert_eq!(out.map(F8E4M3::to_f32), [0.3125, -16.0, 448.0]);
/// # Ok::<(), lowp::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ.
pub fn convert<W: Wide, E: Element>(values: &[W], out: &mut [E]) -> Result<(), Error> {
    encode(values, out, Saturating)
}

/// Rounds each value as [`Fp8::from_f32_unsaturated`] does.
///
/// # Errors
/// If the lengths differ.
pub fn convert_unsaturated<W: Wide, E: Fp8>(values: &[W], out: &mut [E]) -> Result<(), Error> {
    encode(values, out, Unsaturated)
}

/// Writes each element's exact value.
///
/// # Errors
/// If the lengths differ.
pub fn widen<E: Element, W: Wide>(elements: &[E], out: &mut [W]) -> Result<(), Error> {
    map(
        elements,
        out,
        #[inline(always)]
        |element| W::store(element.to_f32()),
    )
}

/// Rounds each element to another format, such as from OCP FP8 to FNUZ, as
/// [`Element::from_f32`] does.
///
/// # Errors
/// If the lengths differ.
pub fn transcode<A: Element, B: Element>(elements: &[A], out: &mut [B]) -> Result<(), Error> {
    map(
        elements,
        out,
        #[inline(always)]
        |element| B::from_f32(element.to_f32()),
    )
}

/// A way of rounding to `E`.
pub(crate) trait Rounding<E: Element>: Copy + Sync {
    /// The largest magnitude that a finite value is given.
    const LIMIT: u8 = E::FORMAT.max_code();

    /// What values are multiplied by first.
    #[inline(always)]
    fn factor(self) -> f32 {
        1.0
    }

    /// Rounds any one value.
    fn round(self, value: f32) -> E;
}

#[derive(Clone, Copy)]
struct Saturating;

impl<E: Element> Rounding<E> for Saturating {
    #[inline(always)]
    fn round(self, value: f32) -> E {
        E::from_f32(value)
    }
}

#[derive(Clone, Copy)]
struct Unsaturated;

impl<E: Fp8> Rounding<E> for Unsaturated {
    const LIMIT: u8 = E::FORMAT.max_code() + 1;

    #[inline(always)]
    fn round(self, value: f32) -> E {
        E::from_f32_unsaturated(value)
    }
}

/// Rounds every value, on the best path.
pub(crate) fn encode<W: Wide, E: Element>(
    values: &[W],
    out: &mut [E],
    rounding: impl Rounding<E>,
) -> Result<(), Error> {
    check_len("outputs", values.len(), out.len())?;
    let jobs = values.chunks(JOB_LEN).zip(out.chunks_mut(JOB_LEN));
    run(
        jobs,
        #[inline(always)]
        move |path, (values, out)| encode_kernel(path, values, out, rounding),
    );
    Ok(())
}

#[inline(always)]
pub(crate) fn encode_kernel<W: Wide, E: Element, R: Rounding<E>>(
    path: Path,
    values: &[W],
    out: &mut [E],
    rounding: R,
) {
    if path == Path::PORTABLE {
        // One long loop vectorises better than many short ones.
        return round_each(values, out, rounding);
    }
    let (blocks, rest) = values.as_chunks::<LANES>();
    let (out_blocks, out_rest) = out.as_chunks_mut::<LANES>();
    for (block, out) in blocks.iter().zip(out_blocks) {
        match path.encode::<W, E>(block, rounding.factor(), R::LIMIT) {
            Some(codes) => fill(&codes, out, E::from_bits),
            None => round_each(block, out, rounding),
        }
    }
    round_each(rest, out_rest, rounding);
}

#[inline(always)]
fn round_each<W: Wide, E: Element>(values: &[W], out: &mut [E], rounding: impl Rounding<E>) {
    fill(
        values,
        out,
        #[inline(always)]
        |value| rounding.round(value.load()),
    );
}

/// Applies `convert` to every input, on the best path.
pub(crate) fn map<I: Copy + Sync, O: Send>(
    inputs: &[I],
    out: &mut [O],
    convert: impl Fn(I) -> O + Copy + Sync,
) -> Result<(), Error> {
    check_len("outputs", inputs.len(), out.len())?;
    let jobs = inputs.chunks(JOB_LEN).zip(out.chunks_mut(JOB_LEN));
    run(
        jobs,
        #[inline(always)]
        |_, (inputs, out)| fill(inputs, out, convert),
    );
    Ok(())
}

/// The loop that the compiler vectorises.
#[inline(always)]
pub(crate) fn fill<I: Copy, O>(inputs: &[I], out: &mut [O], convert: impl Fn(I) -> O) {
    for (output, &input) in out.iter_mut().zip(inputs) {
        *output = convert(input);
    }
}
