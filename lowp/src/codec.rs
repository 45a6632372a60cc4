//! Rounding to a format and decoding from it.
//!
//! Callers pass a constant [`Format`], so its matches fold away. What is left has selects and no
//! branches, which lets the compiler vectorise any loop around it.

use crate::{Encoding, Format};

pub(crate) const F32_MANTISSA_BITS: u32 = 23;
pub(crate) const F32_BIAS: i32 = 127;
pub(crate) const F32_SIGN: u32 = 1 << 31;
pub(crate) const F32_INFINITY: u32 = 0x7F80_0000;
const F32_NAN: u32 = 0x7FC0_0000;

/// `2^exponent`, for an exponent of a normal `f32`.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + F32_BIAS) as u32) << F32_MANTISSA_BITS)
}

/// The smaller of the two, or `limit` if `value` is NaN. One instruction on x86, unlike `f32::min`.
#[inline(always)]
const fn at_most(value: f32, limit: f32) -> f32 {
    if value < limit { value } else { limit }
}

/// Narrows by rounding to odd: an inexact result has its last bit set, so that rounding it again
/// to a much shorter format gives what rounding `value` would. A finite value stays finite.
#[inline(always)]
pub(crate) const fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let rounded_away = (nearest as f64).abs() > value.abs();
    let inexact = nearest as f64 != value;
    let magnitude = (nearest.abs().to_bits() - rounded_away as u32) | inexact as u32;
    // A cast does not promise to keep the sign of a NaN.
    f32::from_bits(magnitude | ((value.to_bits() >> 32) as u32 & F32_SIGN))
}

impl Format {
    /// Rounds to nearest-even; finite values saturate.
    #[inline(always)]
    pub(crate) const fn encode(self, value: f32) -> u8 {
        self.finish(self.round(at_most(value.abs(), self.max())), value)
    }

    /// Encodes `value × factor`, for a positive factor. A product that overflows saturates.
    #[inline(always)]
    pub(crate) const fn encode_scaled(self, value: f32, factor: f32) -> u8 {
        self.finish(self.round_scaled(value, factor), value)
    }

    /// [`encode_scaled`](Self::encode_scaled) for a value that is known to be finite.
    #[inline(always)]
    pub(crate) const fn encode_finite(self, value: f32, factor: f32) -> u8 {
        self.with_sign(self.round_scaled(value, factor), value)
    }

    /// Rounds to nearest-even in an FP8 format. In all four, the code after the largest finite
    /// one is what an overflow becomes.
    #[inline(always)]
    pub(crate) const fn encode_unsaturated(self, value: f32) -> u8 {
        let overflow = self.decode_magnitude(self.max_code() as u32 + 1);
        let magnitude = self.round(at_most(value.abs(), overflow));
        self.with_sign(self.keep_nan(magnitude, value), value)
    }

    /// Adds `random / 2³²` of a step to the magnitude, and truncates.
    #[inline]
    pub(crate) const fn encode_stochastic(self, value: f32, random: u32) -> u8 {
        let magnitude = at_most(value.abs(), self.max());
        let exponent = (self.binade(magnitude) >> F32_MANTISSA_BITS) as i32 - F32_BIAS;
        let fixed_point = magnitude * power_of_two(32 + self.mantissa_bits() as i32 - exponent);
        let steps = ((fixed_point as u64 + random as u64) >> 32) as u32;
        let first = ((exponent - self.emin()) as u32) << self.mantissa_bits();
        self.finish(first + steps, value)
    }

    /// The value of a code whose unused high bits are clear.
    #[inline(always)]
    pub(crate) const fn decode(self, code: u8) -> f32 {
        let sign_bit = self.sign_bit() as u32;
        let sign = (code as u32 & sign_bit) << (32 - self.bits());
        let magnitude = match self.encoding() {
            Encoding::TwosComplement => (code as i8).unsigned_abs() as u32,
            _ => code as u32 & (sign_bit - 1),
        };
        let overflow = self.max_code() as u32 + 1;
        f32::from_bits(match self.encoding() {
            Encoding::Ieee if magnitude == overflow => sign | F32_INFINITY,
            Encoding::Ieee | Encoding::FiniteNan if magnitude >= overflow => sign | F32_NAN,
            Encoding::Fnuz if code as u32 == sign_bit => F32_NAN,
            _ => sign | self.decode_magnitude(magnitude).to_bits(),
        })
    }

    /// The value of exponent and mantissa fields, as if no code were special.
    #[inline(always)]
    pub(crate) const fn decode_magnitude(self, fields: u32) -> f32 {
        if fields < 1 << self.mantissa_bits() {
            fields as i32 as f32 * power_of_two(self.emin() - self.mantissa_bits() as i32)
        } else {
            let rebias = ((F32_BIAS - self.bias()) as u32) << F32_MANTISSA_BITS;
            f32::from_bits((fields << self.dropped_bits()) + rebias)
        }
    }

    /// How many more mantissa bits an `f32` has.
    #[inline(always)]
    const fn dropped_bits(self) -> u32 {
        F32_MANTISSA_BITS - self.mantissa_bits()
    }

    /// The bits of the power of two that sets the format's step size at `magnitude`.
    #[inline(always)]
    const fn binade(self, magnitude: f32) -> u32 {
        let own = (magnitude.to_bits() & F32_INFINITY) as i32;
        let lowest = power_of_two(self.emin()).to_bits() as i32;
        (if own > lowest { own } else { lowest }) as u32
    }

    /// The exponent and mantissa fields nearest to a magnitude that is in range.
    #[inline(always)]
    const fn round(self, magnitude: f32) -> u32 {
        let binade = self.binade(magnitude);
        // The last place of `anchor` is one step of the format, so the addition rounds to
        // nearest-even and leaves the number of steps in the low bits of the sum.
        let anchor = f32::from_bits(binade + (self.dropped_bits() << F32_MANTISSA_BITS));
        let steps = (anchor + magnitude).to_bits();
        let first = (binade - power_of_two(self.emin()).to_bits()) >> self.dropped_bits();
        (first + steps) & 0xFF
    }

    #[inline(always)]
    const fn round_scaled(self, value: f32, factor: f32) -> u32 {
        self.round(at_most(value.abs() * factor, self.max()))
    }

    /// Completes a saturated magnitude: a `value` that is not finite stays so, where it can.
    #[inline(always)]
    const fn finish(self, magnitude: u32, value: f32) -> u8 {
        let beyond = self.nan_code().is_some() && value.abs().to_bits() >= F32_INFINITY;
        self.with_sign(self.keep_nan(magnitude + beyond as u32, value), value)
    }

    /// Tells NaN from overflow, in the one encoding that gives them different codes.
    #[inline(always)]
    const fn keep_nan(self, magnitude: u32, value: f32) -> u32 {
        match self.encoding() {
            Encoding::Ieee if value.is_nan() => self.sign_bit() as u32 - 1,
            _ => magnitude,
        }
    }

    #[inline(always)]
    const fn with_sign(self, magnitude: u32, value: f32) -> u8 {
        let sign = (value.to_bits() >> (32 - self.bits())) & self.sign_bit() as u32;
        (match self.encoding() {
            Encoding::TwosComplement if sign != 0 => magnitude.wrapping_neg(),
            Encoding::Fnuz if magnitude == 0 => 0,
            _ => sign | magnitude,
        }) as u8
    }
}
