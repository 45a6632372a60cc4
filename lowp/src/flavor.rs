//! Moving scaled FP8 between the OCP and FNUZ flavours.

use crate::convert::map;
use crate::{Error, Fp8};

/// Converts scaled FP8 to gfx942's flavour, so that each `element × scale` stays exactly the same.
///
/// The codes keep their bits, apart from NaN and negative zero, and the scales double. There may be
/// any number of scales: one for the tensor, or one for each row or block.
///
/// ```
/// # use lowp::{F8E4M3, F8E4M3Fnuz};
/// let weights = [448.0, 320.0].map(F8E4M3::from_f32);
/// let (mut moved, mut scales) = ([F8E4M3Fnuz::ZERO; 2], [1.0]);
/// lowp::scaled_to_fnuz(&weights, &mut scales, &mut moved)?;
/// assert_eq!(moved.map(|code| code.to_f32() * scales[0]), [448.0, 320.0]);
/// # Ok::<(), lowp::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, or a value would change: FNUZ has no infinity.
pub fn scaled_to_fnuz<E: Fp8>(
    elements: &[E],
    scales: &mut [f32],
    out: &mut [E::Fnuz],
) -> Result<(), Error> {
    rescale(elements, scales, out)
}

/// The reverse of [`scaled_to_fnuz`], for gfx950 and gfx12.
///
/// OCP has fewer finite values, so FNUZ's very largest have no code with the same bits. If one of
/// those occurs, the elements keep their values instead, and the scales stay as they are.
///
/// # Errors
/// If the lengths differ, or neither way is exact. That takes one of FNUZ's largest values beside
/// one so small that OCP's steps are too coarse. [`transcode`](crate::transcode) rounds those.
pub fn scaled_to_ocp<E: Fp8>(
    elements: &[E],
    scales: &mut [f32],
    out: &mut [E::Ocp],
) -> Result<(), Error> {
    rescale(elements, scales, out)
}

/// What to multiply the elements by and divide the scales by: first the factor that keeps the
/// bits, then the one that keeps the values.
#[doc(hidden)]
pub fn flavor_factors<A: Fp8, B: Fp8>() -> [f32; 2] {
    [B::from_bits(1).to_f32() / A::from_bits(1).to_f32(), 1.0]
}

#[doc(hidden)]
pub fn inexact<B: Fp8>() -> Error {
    let format = B::FORMAT.name();
    Error::Inexact { format }
}

fn rescale<A: Fp8, B: Fp8>(elements: &[A], scales: &mut [f32], out: &mut [B]) -> Result<(), Error> {
    let mut occurs = [false; 256];
    for element in elements {
        occurs[usize::from(element.to_bits())] = true;
    }
    let moved = |element: A, factor: f32| B::from_f32(element.to_f32() * factor);
    let is_same = |before: f32, after: f32| before == after || before.is_nan();
    let is_exact = |&factor: &f32| {
        let codes = (0..=u8::MAX).filter(|&code| occurs[usize::from(code)]);
        let mut present = codes.map(A::from_bits);
        present.all(|it| is_same(it.to_f32(), moved(it, factor).to_f32() / factor))
            && scales.iter().all(|&it| is_same(it, it / factor * factor))
    };
    let factor = flavor_factors::<A, B>().into_iter().find(is_exact);
    let factor = factor.ok_or_else(inexact::<B>)?;
    map(elements, out, move |element| moved(element, factor))?;
    scales.iter_mut().for_each(|scale| *scale /= factor);
    Ok(())
}
