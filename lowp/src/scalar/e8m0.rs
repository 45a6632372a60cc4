//! The scale of an MX block.

use core::num::FpCategory;

use crate::codec::{F32_BIAS, F32_MANTISSA_BITS};

scalar! {
    /// The scale of an MX block: `2^(code − 127)`, or NaN for the code `0xFF`. It has no sign and
    /// no zero.
    ///
    /// HIP's `__amd_scale_t` is not this byte but the unbiased [`exponent`](Self::exponent).
    #[doc(alias = "UE8M0", alias = "float8_e8m0fnu")]
    E8M0
}

impl E8M0 {
    /// One.
    pub const ONE: Self = Self(127);
    /// The smallest value, 2⁻¹²⁷.
    pub const MIN: Self = Self(0);
    /// The same as [`MIN`](Self::MIN).
    pub const MIN_POSITIVE: Self = Self::MIN;
    /// The largest value, 2¹²⁷.
    pub const MAX: Self = Self(0xFE);
    /// Not a number.
    pub const NAN: Self = Self(0xFF);
    /// The distance from one to the next larger value.
    pub const EPSILON: Self = Self::ONE;
    /// The base of the exponent.
    pub const RADIX: u32 = 2;
    /// The number of significant bits: only the implicit one.
    pub const MANTISSA_DIGITS: u32 = 1;
    /// The number of decimal digits that always survive a round trip.
    pub const DIGITS: u32 = 0;
    /// One more than the exponent of [`MAX`](Self::MAX), as in [`f32::MAX_EXP`].
    pub const MAX_EXP: i32 = 128;
    /// One more than the exponent of [`MIN`](Self::MIN).
    pub const MIN_EXP: i32 = -126;
    /// The largest `n` for which `10ⁿ` is in range.
    pub const MAX_10_EXP: i32 = 38;
    /// The smallest `n` for which `10ⁿ` is in range.
    pub const MIN_10_EXP: i32 = -38;

    /// The value with this code.
    #[inline]
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    /// The code.
    #[inline]
    pub const fn to_bits(self) -> u8 {
        self.0
    }

    /// `2^exponent`, saturating.
    #[inline]
    pub const fn from_exponent(exponent: i32) -> Self {
        match exponent {
            ..-127 => Self::MIN,
            128.. => Self::MAX,
            _ => Self((exponent + F32_BIAS) as u8),
        }
    }

    /// The power to which two is raised, or `None` for NaN.
    #[inline]
    pub const fn exponent(self) -> Option<i32> {
        if self.0 == Self::NAN.0 {
            None
        } else {
            Some(self.0 as i32 - F32_BIAS)
        }
    }

    /// The nearest power of two; a tie goes up. Finite values saturate, so zero becomes
    /// [`MIN`](Self::MIN). Negative values, infinity and NaN become NaN.
    #[inline]
    pub const fn from_f32(value: f32) -> Self {
        Self::from_f64(value as f64)
    }

    /// As [`from_f32`](Self::from_f32), rounding once.
    #[inline]
    pub const fn from_f64(value: f64) -> Self {
        if value < 0.0 || !value.is_finite() {
            return Self::NAN;
        }
        Self::from_exponent(((value.abs().to_bits() + (1 << 51)) >> 52) as i32 - 1023)
    }

    /// The exact value. [`MIN`](Self::MIN) is a subnormal `f32`.
    #[inline]
    pub const fn to_f32(self) -> f32 {
        // The top mantissa bit turns zero into 2⁻¹²⁷, and infinity into NaN.
        let is_extreme = self.0.wrapping_add(1) < 2;
        f32::from_bits(
            ((self.0 as u32) << F32_MANTISSA_BITS)
                | ((is_extreme as u32) << (F32_MANTISSA_BITS - 1)),
        )
    }

    /// One divided by this value, which is exact.
    #[inline]
    #[must_use]
    pub const fn recip(self) -> Self {
        Self(Self::MAX.0.wrapping_sub(self.0))
    }

    /// The category: normal or NaN.
    #[inline]
    pub const fn classify(self) -> FpCategory {
        if self.is_nan() {
            FpCategory::Nan
        } else {
            FpCategory::Normal
        }
    }

    /// Whether this is not NaN.
    #[inline]
    pub const fn is_normal(self) -> bool {
        !self.is_nan()
    }
}

/// One: the scale that changes nothing.
impl Default for E8M0 {
    fn default() -> Self {
        Self::ONE
    }
}
