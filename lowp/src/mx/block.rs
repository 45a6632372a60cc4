//! One block, and the rules that choose its scale.

use crate::codec::F32_MANTISSA_BITS;
use crate::convert::fill;
use crate::scaled::dequantizer;
use crate::{E8M0, MxElement, Wide};

/// The number of elements that share a scale.
pub const MX_BLOCK_LEN: usize = 32;

/// How a block's scale follows from its largest magnitude, `amax`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ScaleRule {
    /// The OCP specification's rule: `2^(floor(log2(amax)) − emax)`. The largest values of a
    /// block may saturate.
    #[default]
    Ocp,
    /// The smallest power of two for which `amax / scale` is at most the element type's maximum.
    /// Nothing saturates, and the smallest values of a block may lose a bit.
    RoundUp,
}

impl ScaleRule {
    /// The scale for a block of `E` whose largest magnitude is `amax`, clamped to the range of
    /// [`E8M0`]. It is NaN if `amax` is NaN or infinite.
    #[inline(always)]
    pub fn scale<E: MxElement>(self, amax: f32) -> E8M0 {
        // Written without branches, which the data would make unpredictable.
        let field = (amax.abs().to_bits() >> F32_MANTISSA_BITS) as i32;
        let floor = (field - E::FORMAT.emax()).max(0);
        let largest = E::FORMAT.max() * E8M0::from_bits(floor as u8).to_f32();
        let up = (self == Self::RoundUp) & (amax.abs() > largest);
        let code = (floor + i32::from(up)).min(E8M0::MAX.to_bits().into());
        if amax.is_finite() {
            E8M0::from_bits(code as u8)
        } else {
            E8M0::NAN
        }
    }
}

/// 32 elements and the scale that they share. Value `i` is `element(i) × scale()`.
///
/// A block that is given a NaN or an infinity gets the NaN scale and zero elements, so all of it
/// reads back as NaN.
///
/// ```
/// # use lowp::{F4E2M1, MxBlock};
/// let block = MxBlock::<F4E2M1>::quantize(&[100.0; 32]);
/// assert_eq!(block.scale().to_f32(), 16.0);
/// assert_eq!(block.element(0).to_f32(), 6.0);
/// assert_eq!(block.dequantize(), [96.0; 32]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct MxBlock<E> {
    scale: E8M0,
    elements: [E; MX_BLOCK_LEN],
}

impl<E: MxElement> MxBlock<E> {
    /// A block with this scale and these elements.
    pub const fn new(scale: E8M0, elements: [E; MX_BLOCK_LEN]) -> Self {
        Self { scale, elements }
    }

    /// Quantises by the OCP scale rule.
    pub fn quantize(values: &[f32; MX_BLOCK_LEN]) -> Self {
        Self::quantize_with(values, ScaleRule::Ocp)
    }

    /// Takes the scale from `rule`. Each element is then `value / scale`, rounded once to
    /// nearest-even, saturating.
    pub fn quantize_with(values: &[f32; MX_BLOCK_LEN], rule: ScaleRule) -> Self {
        let scale = rule.scale::<E>(largest_magnitude(values));
        let mut elements = [E::default(); MX_BLOCK_LEN];
        encode(values, scale.recip().to_f32(), &mut elements);
        Self { scale, elements }
    }

    /// The shared scale.
    pub const fn scale(&self) -> E8M0 {
        self.scale
    }

    /// The element at `index`, unscaled.
    ///
    /// # Panics
    /// If `index` is 32 or more.
    pub const fn element(&self, index: usize) -> E {
        self.elements[index]
    }

    /// All the elements, unscaled.
    pub const fn elements(&self) -> &[E; MX_BLOCK_LEN] {
        &self.elements
    }

    /// Each element times the scale, as an `f32` product.
    pub fn dequantize(&self) -> [f32; MX_BLOCK_LEN] {
        self.elements.map(dequantizer(self.scale.to_f32()))
    }
}

// SAFETY: the fields are `Pod` and have an alignment of one, so `repr(C)` leaves no padding.
#[cfg(feature = "bytemuck")]
unsafe impl<E: MxElement> bytemuck::Zeroable for MxBlock<E> {}
// SAFETY: as for `Zeroable`.
#[cfg(feature = "bytemuck")]
unsafe impl<E: MxElement> bytemuck::Pod for MxBlock<E> {}

/// Compares bits, by which infinity and NaN are the largest.
#[inline(always)]
pub(super) fn largest_magnitude<W: Wide>(values: &[W; MX_BLOCK_LEN]) -> f32 {
    let mut largest = 0;
    for value in values {
        largest = largest.max(value.load().abs().to_bits() as i32);
    }
    f32::from_bits(largest as u32)
}

/// Rounds a block's values to elements. `factor` is the reciprocal of its scale.
#[inline(always)]
pub(super) fn encode<W: Wide, E: MxElement>(
    values: &[W; MX_BLOCK_LEN],
    factor: f32,
    out: &mut [E; MX_BLOCK_LEN],
) {
    if factor.is_nan() {
        out.fill(E::default());
    } else {
        // The product is exact unless it underflows `f32`, and then it rounds to zero anyway.
        fill(
            values,
            out,
            #[inline(always)]
            |value| E::from_bits(E::FORMAT.encode_finite(value.load(), factor)),
        );
    }
}
