//! Slice conversion without a scale.

use crate::error::check_len;
use crate::path::{JOB_LEN, run};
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
    map(
        values,
        out,
        #[inline(always)]
        |value| E::from_f32(value.load()),
    )
}

/// Rounds each value as [`Fp8::from_f32_unsaturated`] does.
///
/// # Errors
/// If the lengths differ.
pub fn convert_unsaturated<W: Wide, E: Fp8>(values: &[W], out: &mut [E]) -> Result<(), Error> {
    map(
        values,
        out,
        #[inline(always)]
        |value| E::from_f32_unsaturated(value.load()),
    )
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
        |(inputs, out)| fill(inputs, out, convert),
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
