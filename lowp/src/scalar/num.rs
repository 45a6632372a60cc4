//! `num-traits` support. `Float` is left out, since it demands an infinity.

use num_traits::{AsPrimitive, Bounded, FromPrimitive, Num, NumCast, One, ToPrimitive, Zero};

use super::{E8M0, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8};
use crate::Error;

macro_rules! as_primitives {
    ($name:ident: $($primitive:ty)*) => {$(
        impl AsPrimitive<$primitive> for $name {
            fn as_(self) -> $primitive {
                self.to_f64().as_()
            }
        }

        impl AsPrimitive<$name> for $primitive {
            fn as_(self) -> $name {
                $name::from_f64(self.as_())
            }
        }
    )*};
}

macro_rules! casts {
    ($($name:ident)*) => {$(
        impl Bounded for $name {
            fn min_value() -> Self {
                Self::MIN
            }

            fn max_value() -> Self {
                Self::MAX
            }
        }

        impl ToPrimitive for $name {
            fn to_i64(&self) -> Option<i64> {
                Self::to_f64(*self).to_i64()
            }

            fn to_u64(&self) -> Option<u64> {
                Self::to_f64(*self).to_u64()
            }

            fn to_f64(&self) -> Option<f64> {
                Some(Self::to_f64(*self))
            }
        }

        impl FromPrimitive for $name {
            fn from_i64(value: i64) -> Option<Self> {
                NumCast::from(value)
            }

            fn from_u64(value: u64) -> Option<Self> {
                NumCast::from(value)
            }

            fn from_f64(value: f64) -> Option<Self> {
                NumCast::from(value)
            }
        }

        /// Rounds and saturates, as `from_f64` does.
        impl NumCast for $name {
            fn from<T: ToPrimitive>(value: T) -> Option<Self> {
                value.to_f64().map(Self::from_f64)
            }
        }

        as_primitives!($name: f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
    )*};
}

macro_rules! numbers {
    ($($name:ident)*) => {$(
        impl Zero for $name {
            fn zero() -> Self {
                Self::ZERO
            }

            fn is_zero(&self) -> bool {
                *self == Self::ZERO
            }
        }

        impl One for $name {
            fn one() -> Self {
                Self::ONE
            }
        }

        impl Num for $name {
            type FromStrRadixErr = Error;

            fn from_str_radix(text: &str, radix: u32) -> Result<Self, Error> {
                if radix == 10 { text.parse() } else { Err(Error::Radix(radix)) }
            }
        }

        casts!($name);
    )*};
}

numbers!(F8E4M3 F8E5M2 F8E4M3Fnuz F8E5M2Fnuz F6E2M3 F6E3M2 F4E2M1);
casts!(E8M0 MxInt8);
