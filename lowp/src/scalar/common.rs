//! What all nine types share: comparison, classification, parsing and printing.

use crate::Error;

/// Parses through `f64`, and refuses text whose NaN, infinity or sign would be lost.
pub(super) fn parse<T: Copy + Into<f64>>(
    text: &str,
    format: &'static str,
    round: fn(f64) -> T,
) -> Result<T, Error> {
    let mut value: f64 = text.parse().map_err(Error::Parse)?;
    if text.bytes().any(|byte| byte.is_ascii_digit()) {
        // A numeral is finite, even if it is too large for `f64`.
        value = value.clamp(f64::MIN, f64::MAX);
    }
    let rounded = round(value);
    let held: f64 = rounded.into();
    if held.is_nan() == value.is_nan() && held.is_finite() == value.is_finite() {
        Ok(rounded)
    } else {
        Err(Error::Unrepresentable { format, value })
    }
}

/// Implements formatting traits by forwarding to the result of a method.
macro_rules! format_through {
    ($name:ident.$method:ident: $($style:ident)*) => {$(
        impl core::fmt::$style for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::$style::fmt(&self.$method(), f)
            }
        }
    )*};
}

/// Declares a type, given that it has `from_bits`, `to_bits`, `from_f64` and `to_f32`.
macro_rules! scalar {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The exact value.
            #[inline]
            pub const fn to_f64(self) -> f64 {
                self.to_f32() as f64
            }

            /// Whether this is NaN.
            #[inline]
            pub const fn is_nan(self) -> bool {
                self.to_f32().is_nan()
            }

            /// Whether this is an infinity, which only `F8E5M2` has.
            #[inline]
            pub const fn is_infinite(self) -> bool {
                self.to_f32().is_infinite()
            }

            /// Whether this is neither NaN nor an infinity.
            #[inline]
            pub const fn is_finite(self) -> bool {
                self.to_f32().is_finite()
            }

            /// Whether the sign is positive. A NaN that has no sign counts as positive.
            #[inline]
            pub const fn is_sign_positive(self) -> bool {
                self.to_f32().is_sign_positive()
            }

            /// Whether the sign is negative, as it is for negative zero.
            #[inline]
            pub const fn is_sign_negative(self) -> bool {
                self.to_f32().is_sign_negative()
            }

            /// The larger of the two. If one is NaN, the other.
            #[inline]
            #[must_use]
            pub fn max(self, other: Self) -> Self {
                if self.is_nan() || other > self { other } else { self }
            }

            /// The smaller of the two. If one is NaN, the other.
            #[inline]
            #[must_use]
            pub fn min(self, other: Self) -> Self {
                if self.is_nan() || other < self { other } else { self }
            }

            /// The nearest value from `min` to `max`. NaN stays NaN.
            ///
            /// # Panics
            /// If `min > max`, or either is NaN.
            #[inline]
            #[must_use]
            pub fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "cannot clamp to the range from {min} to {max}");
                if self.is_nan() { self } else { self.max(min).min(max) }
            }

            /// Orders all codes, as [`f32::total_cmp`] does. A NaN that has no sign comes last.
            #[inline]
            pub fn total_cmp(&self, other: &Self) -> core::cmp::Ordering {
                let payloads = self.to_bits().cmp(&other.to_bits());
                let ties = if self.is_sign_negative() { payloads.reverse() } else { payloads };
                self.to_f32().total_cmp(&other.to_f32()).then(ties)
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl From<$name> for f32 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f64()
            }
        }

        /// Reads an `f64` and rounds it. A NaN or infinity that the type lacks is an error.
        impl core::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                super::common::parse(text, stringify!($name), Self::from_f64)
            }
        }

        format_through!($name.to_f32: Debug Display LowerExp UpperExp);
        format_through!($name.to_bits: Binary Octal LowerHex UpperHex);

        // SAFETY: the type is a transparent `u8`, and every method accepts every byte.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as for `Zeroable`.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Pod for $name {}

        /// Writes the code, as a `u8`.
        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u8(self.to_bits())
            }
        }

        /// Reads the code, and refuses one that is too wide for the type.
        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let last = Self::from_bits(u8::MAX).to_bits();
                super::common::deserialize_code(deserializer, stringify!($name), last).map(Self)
            }
        }
    };
}

#[cfg(feature = "serde")]
pub(super) fn deserialize_code<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
    format: &str,
    last: u8,
) -> Result<u8, D::Error> {
    match serde::Deserialize::deserialize(deserializer)? {
        code if code <= last => Ok(code),
        code => Err(serde::de::Error::custom(format_args!(
            "the codes of {format} end at {last}, but this one is {code}"
        ))),
    }
}
