//! What the seven floats have beyond conversion: constants, signs and arithmetic.

use core::num::FpCategory;

use crate::Format;

pub(super) const fn classify(format: Format, value: f32) -> FpCategory {
    match value.classify() {
        FpCategory::Normal if value.abs() < crate::codec::power_of_two(format.emin()) => {
            FpCategory::Subnormal
        }
        category => category,
    }
}

/// `floor(log10(value))`, for a value of at least one.
pub(super) const fn log10(value: f32) -> i32 {
    (value as u32).ilog10() as i32
}

macro_rules! mathematical_constants {
    ($($constant:ident)*) => {$(
        #[doc = concat!("The value nearest to [`core::f64::consts::", stringify!($constant), "`].")]
        pub const $constant: Self = Self::from_f64(core::f64::consts::$constant);
    )*};
}

macro_rules! operators {
    ($name:ident: $($op:ident $method:ident $assign_op:ident $assign:ident,)*) => {$(
        /// Gives the exact result, rounded as `from_f32` rounds.
        impl core::ops::$op for $name {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self::from_f32(core::ops::$op::$method(self.to_f32(), other.to_f32()))
            }
        }

        impl core::ops::$assign_op for $name {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = core::ops::$op::$method(*self, other);
            }
        }
    )*};
}

macro_rules! floats {
    ($($name:ident)*) => {$(
        impl $name {
            /// The most negative finite value.
            pub const MIN: Self = Self::from_f32(-Self::FORMAT.max());
            /// The smallest positive normal value.
            pub const MIN_POSITIVE: Self = Self(1 << Self::FORMAT.mantissa_bits());
            /// The smallest positive value.
            pub const MIN_POSITIVE_SUBNORMAL: Self = Self(1);
            /// The largest subnormal value.
            pub const MAX_SUBNORMAL: Self = Self(Self::MIN_POSITIVE.0 - 1);
            /// The base of the exponent.
            pub const RADIX: u32 = 2;
            /// The number of significant bits, the implicit one included.
            pub const MANTISSA_DIGITS: u32 = Self::FORMAT.mantissa_bits() + 1;
            /// The number of decimal digits that always survive a round trip.
            pub const DIGITS: u32 = (1u32 << Self::FORMAT.mantissa_bits()).ilog10();
            /// One more than the exponent of [`MAX`](Self::MAX), as in [`f32::MAX_EXP`].
            pub const MAX_EXP: i32 = Self::FORMAT.emax() + 1;
            /// One more than the exponent of [`MIN_POSITIVE`](Self::MIN_POSITIVE).
            pub const MIN_EXP: i32 = Self::FORMAT.emin() + 1;
            /// The largest `n` for which `10ⁿ` is in the normal range.
            pub const MAX_10_EXP: i32 = super::float::log10(Self::FORMAT.max());
            /// The smallest `n` for which `10ⁿ` is in the normal range.
            pub const MIN_10_EXP: i32 = -super::float::log10(1.0 / Self::MIN_POSITIVE.to_f32());

            mathematical_constants!(
                E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
                FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2 FRAC_2_SQRT_PI
                FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
            );

            /// The category of the value in this format.
            #[inline]
            pub const fn classify(self) -> core::num::FpCategory {
                super::float::classify(Self::FORMAT, self.to_f32())
            }

            /// Whether this is finite, and neither zero nor subnormal.
            #[inline]
            pub const fn is_normal(self) -> bool {
                matches!(self.classify(), core::num::FpCategory::Normal)
            }

            /// Whether the magnitude lies strictly between zero and `MIN_POSITIVE`.
            #[inline]
            pub const fn is_subnormal(self) -> bool {
                matches!(self.classify(), core::num::FpCategory::Subnormal)
            }

            /// The magnitude.
            #[inline]
            #[must_use]
            pub const fn abs(self) -> Self {
                self.copysign(Self::ONE)
            }

            /// One with the sign of this value, or NaN for NaN.
            #[inline]
            #[must_use]
            pub const fn signum(self) -> Self {
                if self.is_nan() { self } else { Self::ONE.copysign(self) }
            }

            /// This magnitude with the sign of `sign`. FNUZ's zero and NaN have no sign to change.
            #[inline]
            #[must_use]
            pub const fn copysign(self, sign: Self) -> Self {
                Self::from_f32(self.to_f32().copysign(sign.to_f32()))
            }
        }

        impl core::ops::Neg for $name {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self::from_f32(-self.to_f32())
            }
        }

        // `f32` has more than twice the precision, so rounding through it equals rounding once.
        operators!($name:
            Add add AddAssign add_assign,
            Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign,
            Div div DivAssign div_assign,
            Rem rem RemAssign rem_assign,
        );
    )*};
}
