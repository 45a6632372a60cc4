//! Quantisation with one `f32` scale for a tensor, or one for each row.

use crate::codec::F32_INFINITY;
use crate::convert::{Rounding, encode, encode_kernel, fill, map};
use crate::error::{check_len, check_shape};
use crate::path::{JOB_LEN, run};
use crate::{Element, Error, Wide};

/// The largest finite magnitude, or zero if there is none. NaN and infinity are passed over.
pub fn amax<W: Wide>(values: &[W]) -> f32 {
    f32::from_bits(run(
        values.chunks(JOB_LEN),
        #[inline(always)]
        |_, values| amax_bits(values),
    ))
}

/// The scale that maps `amax` to `E`'s largest value: `amax / max`, but at least
/// [`f32::MIN_POSITIVE`], and rounded down if the largest value would otherwise dequantise to
/// infinity. It is one if `amax` is not positive and finite.
#[inline]
pub fn scale_for<E: Element>(amax: f32) -> f32 {
    if amax > 0.0 && amax.is_finite() {
        let scale = (amax / E::FORMAT.max()).max(f32::MIN_POSITIVE);
        if (scale * E::FORMAT.max()).is_finite() {
            scale
        } else {
            scale.next_down()
        }
    } else {
        1.0
    }
}

/// Quantises with a scale chosen beforehand: each output is `value × (1 / scale)`.
///
/// The division and the product are each rounded to `f32`, and the product is then rounded as by
/// [`Element::from_f32`]. A finite value saturates even if its product overflows `f32`.
///
/// # Errors
/// If the lengths differ, or `scale` is not positive, finite and normal.
pub fn quantize_with_scale<W: Wide, E: Element>(
    values: &[W],
    scale: f32,
    out: &mut [E],
) -> Result<(), Error> {
    if !(f32::MIN_POSITIVE..=f32::MAX).contains(&scale) {
        return Err(Error::Scale(scale));
    }
    encode(values, out, Scaled::new(scale))
}

/// Quantises with the scale [`scale_for::<E>`](scale_for)`(`[`amax`]`(values))`, and returns it.
///
/// ```
/// # use lowp::F8E4M3;
/// let (mut codes, mut back) = ([F8E4M3::ZERO; 2], [0f32; 2]);
/// let scale = lowp::quantize_per_tensor(&[896f32, -3.0], &mut codes)?;
/// lowp::dequantize_per_tensor(&codes, scale, &mut back)?;
/// assert_eq!((scale, back), (2.0, [896.0, -3.0]));
/// # Ok::<(), lowp::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ.
pub fn quantize_per_tensor<W: Wide, E: Element>(values: &[W], out: &mut [E]) -> Result<f32, Error> {
    let scale = scale_for::<E>(amax(values));
    quantize_with_scale(values, scale, out).map(|()| scale)
}

/// Writes `element × scale`, rounded to `f32` and then to `W`.
///
/// # Errors
/// If the lengths differ.
pub fn dequantize_per_tensor<E: Element, W: Wide>(
    elements: &[E],
    scale: f32,
    out: &mut [W],
) -> Result<(), Error> {
    map(elements, out, dequantizer(scale))
}

/// Treats each row of a row-major matrix as [`quantize_per_tensor`] would, and writes the rows'
/// scales. There are `scales.len()` rows of `columns` values.
///
/// # Errors
/// If `values` or `out` does not hold that many.
pub fn quantize_per_row<W: Wide, E: Element>(
    values: &[W],
    columns: usize,
    out: &mut [E],
    scales: &mut [f32],
) -> Result<(), Error> {
    check_shape(scales.len(), columns, values.len())?;
    check_len("outputs", values.len(), out.len())?;
    if columns == 0 {
        scales.fill(scale_for::<E>(0.0));
        return Ok(());
    }
    let rows = JOB_LEN.div_ceil(columns);
    let jobs = values
        .chunks(rows * columns)
        .zip(out.chunks_mut(rows * columns));
    run(
        jobs.zip(scales.chunks_mut(rows)),
        #[inline(always)]
        |path, ((values, out), scales)| {
            for ((row, out), scale) in values
                .chunks(columns)
                .zip(out.chunks_mut(columns))
                .zip(scales)
            {
                *scale = scale_for::<E>(f32::from_bits(amax_bits(row)));
                encode_kernel(path, row, out, Scaled::new(*scale));
            }
        },
    );
    Ok(())
}

/// Treats each row of a row-major matrix as [`dequantize_per_tensor`] would. There are
/// `scales.len()` rows of `columns` elements.
///
/// # Errors
/// If `elements` or `out` does not hold that many.
pub fn dequantize_per_row<E: Element, W: Wide>(
    elements: &[E],
    columns: usize,
    scales: &[f32],
    out: &mut [W],
) -> Result<(), Error> {
    check_shape(scales.len(), columns, elements.len())?;
    check_len("outputs", elements.len(), out.len())?;
    if columns == 0 {
        return Ok(());
    }
    let rows = JOB_LEN.div_ceil(columns);
    let jobs = elements
        .chunks(rows * columns)
        .zip(out.chunks_mut(rows * columns));
    run(
        jobs.zip(scales.chunks(rows)),
        #[inline(always)]
        |_, ((elements, out), scales)| {
            for ((row, out), &scale) in elements
                .chunks(columns)
                .zip(out.chunks_mut(columns))
                .zip(scales)
            {
                fill(row, out, dequantizer(scale));
            }
        },
    );
    Ok(())
}

/// Magnitudes are ordered like their bits, and an integer maximum vectorises.
#[inline(always)]
fn amax_bits<W: Wide>(values: &[W]) -> u32 {
    let mut largest = 0;
    for value in values {
        let bits = value.load().abs().to_bits() as i32;
        largest = largest.max(if bits < F32_INFINITY as i32 { bits } else { 0 });
    }
    largest as u32
}

#[derive(Clone, Copy)]
struct Scaled {
    factor: f32,
}

impl Scaled {
    #[inline(always)]
    fn new(scale: f32) -> Self {
        Self {
            factor: 1.0 / scale,
        }
    }
}

impl<E: Element> Rounding<E> for Scaled {
    #[inline(always)]
    fn factor(self) -> f32 {
        self.factor
    }

    #[inline(always)]
    fn round(self, value: f32) -> E {
        E::from_bits(E::FORMAT.encode_scaled(value, self.factor))
    }
}

#[inline(always)]
pub(crate) fn dequantizer<E: Element, W: Wide>(scale: f32) -> impl Fn(E) -> W + Copy + Sync {
    #[inline(always)]
    move |element| W::store(element.to_f32() * scale)
}
