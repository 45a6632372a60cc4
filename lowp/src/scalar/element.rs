//! The conversions of the element types, as inherent methods: `const`, and with no trait to import.

/// Declares an element type from its exponent width, mantissa width, bias and encoding.
macro_rules! element {
    ($(#[$attribute:meta])* $name:ident: $exponent:literal, $mantissa:literal, $bias:literal, $encoding:ident) => {
        scalar!($(#[$attribute])* #[derive(Default)] $name);

        impl crate::traits::private::Sealed for $name {}

        impl Element for $name {
            const FORMAT: Format =
                Format::new(stringify!($name), $exponent, $mantissa, $bias, Encoding::$encoding);

            #[inline(always)]
            fn from_bits(bits: u8) -> Self {
                Self::from_bits(bits)
            }

            #[inline(always)]
            fn to_bits(self) -> u8 {
                self.to_bits()
            }
        }

        impl $name {
            /// Zero.
            pub const ZERO: Self = Self(0);
            /// One.
            pub const ONE: Self = Self::from_f32(1.0);
            /// Minus one.
            pub const NEG_ONE: Self = Self::from_f32(-1.0);
            /// The largest finite value.
            pub const MAX: Self = Self(Self::FORMAT.max_code());
            /// The distance from one to the next larger value.
            pub const EPSILON: Self = Self::from_f32(crate::codec::power_of_two(-$mantissa));

            /// The value with this code. Bits above the format's width are ignored.
            #[inline(always)]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & const { Self::FORMAT.mask() })
            }

            /// The code, in the low bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u8 {
                self.0 & const { Self::FORMAT.mask() }
            }

            /// Rounds to nearest-even. A finite value out of range becomes `MAX` with its sign;
            /// for the others see [the table](crate#nan-and-infinity).
            #[inline]
            pub const fn from_f32(value: f32) -> Self {
                Self(Self::FORMAT.encode(value))
            }

            /// As [`from_f32`](Self::from_f32), rounding once.
            #[inline]
            pub const fn from_f64(value: f64) -> Self {
                Self::from_f32(crate::codec::round_to_odd(value))
            }

            /// As [`from_f32`](Self::from_f32), rounding once.
            #[cfg(feature = "half")]
            #[inline]
            pub const fn from_f16(value: half::f16) -> Self {
                Self::from_f32(value.to_f32_const())
            }

            /// As [`from_f32`](Self::from_f32), rounding once.
            #[cfg(feature = "half")]
            #[inline]
            pub const fn from_bf16(value: half::bf16) -> Self {
                Self::from_f32(value.to_f32_const())
            }

            /// Rounds to one of the two neighbours, without bias if `random` is uniform: it adds
            /// `random / 2³²` of a step to the magnitude, and truncates. Values out of range go
            /// as in [`from_f32`](Self::from_f32).
            #[inline]
            pub const fn from_f32_stochastic(value: f32, random: u32) -> Self {
                Self(Self::FORMAT.encode_stochastic(value, random))
            }

            /// The exact value.
            #[inline]
            pub const fn to_f32(self) -> f32 {
                Self::FORMAT.decode(self.to_bits())
            }

            /// The exact value.
            #[cfg(feature = "half")]
            #[inline]
            pub const fn to_f16(self) -> half::f16 {
                half::f16::from_f32_const(self.to_f32())
            }

            /// The exact value.
            #[cfg(feature = "half")]
            #[inline]
            pub const fn to_bf16(self) -> half::bf16 {
                half::bf16::from_f32_const(self.to_f32())
            }
        }

        #[cfg(feature = "half")]
        impl From<$name> for half::f16 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f16()
            }
        }

        #[cfg(feature = "half")]
        impl From<$name> for half::bf16 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_bf16()
            }
        }
    };
}

/// Adds what only FP8 has, and the conversions to and from the type's twin in the other flavour.
macro_rules! fp8 {
    ($name:ident, $twin:ident: $to_twin:ident, $from_twin:ident, $loss:literal) => {
        impl $name {
            /// Not a number.
            pub const NAN: Self = Self(Self::FORMAT.nan_code().unwrap());

            /// Rounds to nearest-even. A result out of range is infinity in `F8E5M2`, and
            /// otherwise NaN.
            #[inline]
            pub const fn from_f32_unsaturated(value: f32) -> Self {
                Self(Self::FORMAT.encode_unsaturated(value))
            }

            /// As [`from_f32_unsaturated`](Self::from_f32_unsaturated), rounding once.
            #[inline]
            pub const fn from_f64_unsaturated(value: f64) -> Self {
                Self::from_f32_unsaturated(crate::codec::round_to_odd(value))
            }

            /// The nearest value in the other FP8 flavour.
            #[doc = $loss]
            ///
            #[doc = concat!("For values with a scale, [`crate::scaled_", stringify!($to_twin), "`] loses nothing.")]
            #[inline]
            pub const fn $to_twin(self) -> $twin {
                $twin::from_f32(self.to_f32())
            }
        }

        impl $twin {
            #[doc = concat!("The same as [`", stringify!($name), "::", stringify!($to_twin), "`].")]
            #[inline]
            pub const fn $from_twin(value: $name) -> Self {
                value.$to_twin()
            }
        }
    };
}
