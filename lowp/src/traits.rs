//! The sealed traits for generic code.

use core::fmt::{Debug, Display};
use core::str::FromStr;

use crate::codec::round_to_odd;
use crate::{Error, Format};

pub(crate) mod private {
    #[cfg(feature = "bytemuck")]
    pub trait Sealed: bytemuck::Pod {}
    #[cfg(not(feature = "bytemuck"))]
    pub trait Sealed {}

    pub trait Wide: Copy + Send + Sync + 'static {
        /// Exact, but for `f64`, which is rounded to odd.
        fn load(self) -> f32;
        /// Rounds to nearest-even.
        fn store(value: f32) -> Self;
    }
}

/// A one-byte element type: the seven floats, and [`MxInt8`](crate::MxInt8).
///
/// Every byte is a valid value; FP6 and FP4 ignore its high bits. With the `bytemuck` feature,
/// this trait implies `Pod`.
pub trait Element:
    private::Sealed
    + Copy
    + Default
    + PartialOrd
    + Debug
    + Display
    + FromStr<Err = Error>
    + Send
    + Sync
    + 'static
{
    /// The widths, bias, range and special codes.
    const FORMAT: Format;

    /// The value with this code. Bits above the format's width are ignored.
    fn from_bits(bits: u8) -> Self;

    /// The code, in the low bits.
    fn to_bits(self) -> u8;

    /// Rounds to nearest-even; finite values saturate. See [the table](crate#nan-and-infinity).
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self::from_bits(Self::FORMAT.encode(value))
    }

    /// As [`from_f32`](Self::from_f32), rounding once.
    #[inline]
    fn from_f64(value: f64) -> Self {
        Self::from_f32(round_to_odd(value))
    }

    /// Adds `random / 2³²` of a step to the magnitude, and truncates; finite values saturate.
    #[inline]
    fn from_f32_stochastic(value: f32, random: u32) -> Self {
        Self::from_bits(Self::FORMAT.encode_stochastic(value, random))
    }

    /// The exact value.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        Self::FORMAT.decode(self.to_bits())
    }
}

/// The four FP8 types.
pub trait Fp8: Element {
    /// The type with the same widths in the OCP flavour, which may be this one.
    type Ocp: Fp8;
    /// The type with the same widths in the FNUZ flavour, which may be this one.
    type Fnuz: Fp8;

    /// Rounds to nearest-even; a result out of range is infinity in `F8E5M2`, and otherwise NaN.
    #[inline(always)]
    fn from_f32_unsaturated(value: f32) -> Self {
        Self::from_bits(Self::FORMAT.encode_unsaturated(value))
    }
}

/// The element types of the OCP MX formats: every [`Element`] but the FNUZ ones.
pub trait MxElement: Element {}

/// A type that slices are converted from and to: `f32`, `f64`, or with the `half`
/// feature `f16` or `bf16`.
pub trait Wide: private::Wide {}

impl Wide for f32 {}
impl private::Wide for f32 {
    #[inline(always)]
    fn load(self) -> f32 {
        self
    }

    #[inline(always)]
    fn store(value: f32) -> Self {
        value
    }
}

impl Wide for f64 {}
impl private::Wide for f64 {
    #[inline(always)]
    fn load(self) -> f32 {
        round_to_odd(self)
    }

    #[inline(always)]
    fn store(value: f32) -> Self {
        value.into()
    }
}
