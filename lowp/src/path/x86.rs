//! Rounds and packs 32 values at a time with AVX2 and AVX-512.
//!
//! The rounding is that of `codec`: adding an anchor leaves the number of steps in the low bits of
//! the sum. What the compiler does not find by itself is to narrow early, with saturating packs,
//! and to clamp, sign and pack on bytes.

use core::arch::x86_64::*;
use core::mem::transmute;
use std::is_x86_feature_detected as has;

use super::{Isa, LANES, Path, TILE};
use crate::codec::{F32_BIAS, F32_INFINITY, F32_MANTISSA_BITS, power_of_two};
use crate::convert::fill;
use crate::{Element, Encoding, Format, Wide};

/// The bits of a magnitude above which an anchor could overflow.
const CEILING: i32 = power_of_two(100).to_bits() as i32;

pub(super) fn has_avx2() -> bool {
    has!("avx2")
}

pub(super) fn has_avx512() -> bool {
    has_avx2() && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")
}

#[target_feature(enable = "avx2")]
pub(super) fn with_avx2<J, R>(kernel: &impl Fn(Path, J) -> R, job: J) -> R {
    kernel(Path(Isa::Avx2), job)
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn with_avx512<J, R>(kernel: &impl Fn(Path, J) -> R, job: J) -> R {
    kernel(Path(Isa::Avx512), job)
}

impl Path {
    /// The codes of each `value × factor`, with magnitudes clamped to the code `limit`. `None` on
    /// the portable path, or if a product is huge or NaN.
    #[inline(always)]
    pub(crate) fn encode<W: Wide, E: Element>(
        self,
        values: &[W; LANES],
        factor: f32,
        limit: u8,
    ) -> Option<[u8; LANES]> {
        let rounded = self.round::<W, E>(values, factor)?;
        // SAFETY: only the paths that have AVX2 round.
        let codes = unsafe { rounded.codes::<E>(limit) };
        rounded.valid.then_some(codes)
    }

    /// The saturated codes of an MX block under a scale that is not NaN, packed into the first
    /// bytes of the result. `None` on the portable path.
    #[inline(always)]
    pub(crate) fn encode_packed<W: Wide, E: Element>(
        self,
        values: &[W; LANES],
        factor: f32,
    ) -> Option<[u8; LANES]> {
        let rounded = self.round::<W, E>(values, factor)?;
        // SAFETY: only the paths that have AVX2 round.
        Some(unsafe { pack::<E>(rounded.codes::<E>(E::FORMAT.max_code())) })
    }

    /// Each block's largest magnitude, by its bits. `None` on the portable path.
    #[inline(always)]
    pub(crate) fn largest_magnitudes<W: Wide>(
        self,
        tile: &[W; TILE * LANES],
    ) -> Option<[f32; TILE]> {
        if self == Self::PORTABLE {
            return None;
        }
        // SAFETY: the other paths have AVX2.
        unsafe {
            let mut columns = [_mm256_setzero_si256(); TILE];
            for (block, columns) in tile.as_chunks().0.iter().zip(&mut columns) {
                *columns = largest_by_column(load(block));
            }
            Some(largest_of_each(columns))
        }
    }

    #[inline(always)]
    fn round<W: Wide, E: Element>(self, values: &[W; LANES], factor: f32) -> Option<Rounded> {
        prefetch(values);
        match self.0 {
            Isa::Portable => None,
            // SAFETY: this path exists only after `has_avx2`.
            Isa::Avx2 => Some(unsafe { round_avx2::<E>(load(values), factor) }),
            // SAFETY: this path exists only after `has_avx512`.
            Isa::Avx512 => Some(unsafe { round_avx512::<E>(load(values), factor) }),
        }
    }
}

#[inline(always)]
fn load<W: Wide>(values: &[W; LANES]) -> [f32; LANES] {
    let mut floats = [0.0; LANES];
    fill(values, &mut floats, W::load);
    floats
}

/// Asks for the memory some way past `block`. The work on a block is long enough that the
/// processor would otherwise keep too few loads in flight.
#[inline(always)]
fn prefetch<T>(block: &[T; LANES]) {
    const AHEAD: usize = 4096;
    const LINE: usize = 64;
    for line in 0..size_of_val(block) / LINE {
        let address = block
            .as_ptr()
            .cast::<i8>()
            .wrapping_add(AHEAD + line * LINE);
        // SAFETY: SSE is part of x86-64, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
}

/// A format's rounding constants, for one 32-bit lane.
struct Constants {
    /// The bits of the smallest normal value.
    lowest: i32,
    /// What turns a binade into its anchor. The low half, read as an `i16`, cancels the exponent
    /// of the lowest anchor; it is even, so ties are unaffected.
    to_anchor: i32,
    /// Weights for the two halves of a sum, steps and exponent, that add up to `code << shift`.
    weights: i32,
    shift: i32,
}

impl Constants {
    const fn of(format: Format) -> Self {
        let mantissa_bits = format.mantissa_bits() as i32;
        let dropped = F32_MANTISSA_BITS as i32 - mantissa_bits;
        let lowest_anchor = (F32_BIAS + format.emin() + dropped) << mantissa_bits;
        let shift = dropped - 16;
        Self {
            lowest: power_of_two(format.emin()).to_bits() as i32,
            to_anchor: (dropped << F32_MANTISSA_BITS) | (-lowest_anchor & 0xFFFF),
            weights: (1 << 16) | (1 << shift),
            shift,
        }
    }
}

/// 32 rounded values, a byte each, in the order that the packs left them.
#[derive(Clone, Copy)]
struct Rounded {
    /// The exponent and mantissa fields, not yet clamped.
    magnitudes: __m256i,
    /// The signs, in the top bits.
    signs: __m256i,
    /// The permutation of 32-bit lanes that restores the order.
    order: __m256i,
    /// Whether no magnitude was above `CEILING` or NaN. If one was, its byte means nothing.
    valid: bool,
}

#[inline]
#[target_feature(enable = "avx2")]
fn round_avx2<E: Element>(values: [f32; LANES], factor: f32) -> Rounded {
    let constants = const { Constants::of(E::FORMAT) };
    let splat = |value| _mm256_set1_epi32(value);
    let mut largest = splat(0);
    let mut round = |bits| {
        let magnitude = _mm256_castsi256_ps(_mm256_and_si256(bits, splat(i32::MAX)));
        let scaled = _mm256_mul_ps(magnitude, _mm256_set1_ps(factor));
        largest = _mm256_max_epu32(largest, _mm256_castps_si256(scaled));
        let binade = _mm256_and_si256(_mm256_castps_si256(scaled), splat(F32_INFINITY as i32));
        let binade = _mm256_max_epi32(binade, splat(constants.lowest));
        let anchor = _mm256_castsi256_ps(_mm256_add_epi32(binade, splat(constants.to_anchor)));
        _mm256_madd_epi16(
            _mm256_castps_si256(_mm256_add_ps(anchor, scaled)),
            splat(constants.weights),
        )
    };
    let mut narrow = |low, high| {
        _mm256_srl_epi16(
            _mm256_packs_epi32(round(low), round(high)),
            _mm_cvtsi32_si128(constants.shift),
        )
    };
    // SAFETY: the sizes are equal, and any bits are a valid vector.
    let [a, b, c, d] = unsafe { transmute::<[f32; LANES], [__m256i; 4]>(values) };
    let magnitudes = _mm256_packus_epi16(narrow(a, b), narrow(c, d));
    let within = _mm256_cmpeq_epi32(_mm256_max_epu32(largest, splat(CEILING)), splat(CEILING));
    Rounded {
        magnitudes,
        signs: _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)),
        order: _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7),
        valid: _mm256_movemask_epi8(within) == -1,
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn round_avx512<E: Element>(values: [f32; LANES], factor: f32) -> Rounded {
    let constants = const { Constants::of(E::FORMAT) };
    let splat = |value| _mm512_set1_epi32(value);
    let mut largest = splat(0);
    let mut round = |bits| {
        let scaled = _mm512_mul_ps(
            _mm512_abs_ps(_mm512_castsi512_ps(bits)),
            _mm512_set1_ps(factor),
        );
        largest = _mm512_max_epu32(largest, _mm512_castps_si512(scaled));
        let binade = _mm512_and_si512(_mm512_castps_si512(scaled), splat(F32_INFINITY as i32));
        let binade = _mm512_max_epi32(binade, splat(constants.lowest));
        let anchor = _mm512_castsi512_ps(_mm512_add_epi32(binade, splat(constants.to_anchor)));
        _mm512_madd_epi16(
            _mm512_castps_si512(_mm512_add_ps(anchor, scaled)),
            splat(constants.weights),
        )
    };
    // SAFETY: the sizes are equal, and any bits are a valid vector.
    let [a, b] = unsafe { transmute::<[f32; LANES], [__m512i; 2]>(values) };
    let words = _mm512_packs_epi32(round(a), round(b));
    Rounded {
        magnitudes: _mm512_cvtusepi16_epi8(_mm512_srl_epi16(
            words,
            _mm_cvtsi32_si128(constants.shift),
        )),
        signs: _mm512_cvtsepi16_epi8(_mm512_packs_epi32(a, b)),
        order: _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7),
        valid: _mm512_cmpgt_epu32_mask(largest, splat(CEILING)) == 0,
    }
}

impl Rounded {
    /// The codes, in order, with magnitudes clamped to `limit`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn codes<E: Element>(self, limit: u8) -> [u8; LANES] {
        let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
        let magnitudes = _mm256_min_epu8(self.magnitudes, splat(limit));
        let signs = _mm256_and_si256(self.signs, splat(0x80));
        let codes = match E::FORMAT.encoding() {
            Encoding::TwosComplement => _mm256_blendv_epi8(
                magnitudes,
                _mm256_sub_epi8(splat(0), magnitudes),
                self.signs,
            ),
            Encoding::Fnuz => {
                let nonzero = _mm256_adds_epu8(magnitudes, splat(0x7F));
                _mm256_or_si256(magnitudes, _mm256_and_si256(signs, nonzero))
            }
            _ => {
                let unused = _mm_cvtsi32_si128(8 - E::FORMAT.bits() as i32);
                _mm256_or_si256(magnitudes, _mm256_srl_epi16(signs, unused))
            }
        };
        // SAFETY: the sizes are equal, and any bits are valid bytes.
        unsafe { transmute(_mm256_permutevar8x32_epi32(codes, self.order)) }
    }
}

/// Packs codes densely into the first bytes of the result.
#[inline]
#[target_feature(enable = "avx2")]
fn pack<E: Element>(codes: [u8; LANES]) -> [u8; LANES] {
    // SAFETY: the sizes are equal, and any bits are a valid vector.
    let codes = unsafe { transmute::<[u8; LANES], __m256i>(codes) };
    let pairs = |bits: u32| _mm256_maddubs_epi16(codes, _mm256_set1_epi16(1 | (256 << bits)));
    let packed = match E::FORMAT.bits() {
        4 => _mm256_permute4x64_epi64::<0b1000>(_mm256_packus_epi16(pairs(4), pairs(4))),
        6 => {
            let fours = _mm256_madd_epi16(pairs(6), _mm256_set1_epi32(1 | (1 << (16 + 12))));
            let three_of_four = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
            let halves = _mm256_shuffle_epi8(fours, _mm256_broadcastsi128_si256(three_of_four));
            _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0))
        }
        _ => codes,
    };
    // SAFETY: the sizes are equal, and any bits are valid bytes.
    unsafe { transmute(packed) }
}

/// The bits of the largest magnitude in each column of four rows of eight.
#[inline]
#[target_feature(enable = "avx2")]
fn largest_by_column(values: [f32; LANES]) -> __m256i {
    // SAFETY: the sizes are equal, and any bits are a valid vector.
    let [a, b, c, d] = unsafe { transmute::<[f32; LANES], [__m256i; 4]>(values) };
    let abs = |bits| _mm256_and_si256(bits, _mm256_set1_epi32(i32::MAX));
    _mm256_max_epi32(
        _mm256_max_epi32(abs(a), abs(b)),
        _mm256_max_epi32(abs(c), abs(d)),
    )
}

/// The largest lane of each vector, as an `f32`.
#[inline]
#[target_feature(enable = "avx2")]
fn largest_of_each([a, b, c, d, e, f, g, h]: [__m256i; TILE]) -> [f32; TILE] {
    let two = |x, y| _mm256_max_epi32(_mm256_unpacklo_epi32(x, y), _mm256_unpackhi_epi32(x, y));
    let four = |x, y| _mm256_max_epi32(_mm256_unpacklo_epi64(x, y), _mm256_unpackhi_epi64(x, y));
    let (x, y) = (four(two(a, b), two(c, d)), four(two(e, f), two(g, h)));
    let all = _mm256_max_epi32(
        _mm256_permute2x128_si256::<0x20>(x, y),
        _mm256_permute2x128_si256::<0x31>(x, y),
    );
    // SAFETY: the sizes are equal, and any bits are valid floats.
    unsafe { transmute(all) }
}
