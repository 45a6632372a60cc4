//! The types that symbolic values can have.

use lowp::{F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Format, MxInt8};

use super::Like;
use crate::{Complex, Complex32, Complex64, Element};

/// A scalar type at run time. Its `Debug` form is its name in device code.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    C32,
    C64,
    F8E4M3,
    F8E5M2,
    F8E4M3Fnuz,
    F8E5M2Fnuz,
    F6E2M3,
    F6E3M2,
    F4E2M1,
    MxInt8,
}

/// The bytes of a scalar, padded with zeros.
pub(crate) type Words = [u64; 2];

pub(crate) mod sealed {
    use super::{Type, Words};

    pub trait Scalar: Copy + 'static {
        const TYPE: Type;

        fn to_words(self) -> Words;
        fn from_words(words: Words) -> Self;
    }

    /// Any scalar but `f64`, which stands for other floats too.
    pub trait Plain: super::Scalar {}

    pub trait Number {}

    pub trait Float {
        fn rounded(value: f64) -> Self;
    }

    pub trait Ordered {
        const LEAST: Self;
        const GREATEST: Self;
    }
}

/// A type that an [`Expr`](super::Expr) can have: `bool`, a [`Real`] or a [`Number`].
#[diagnostic::on_unimplemented(message = "kernels made from closures cannot compute with `{Self}`")]
pub trait Scalar: sealed::Scalar + Like<Self> {}

/// A [`Scalar`] that arrays hold: any but `bool`, whose arrays are [`Mask`](super::Mask)s.
pub trait Stored: Scalar + Element {}

/// A type that casts to any other such: an integer, a [`Float`], or a [`lowp::Element`].
pub trait Real: Stored {}

/// A type with arithmetic: an [`Integer`], a [`Float`], or a [`Complex`] of `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no arithmetic in a kernel",
    note = "cast it first, as in `x.cast::<f32>()`"
)]
pub trait Number: Stored + sealed::Number {}

/// An [`Integer`] or a [`Float`].
pub trait Ordered: Number + Real + sealed::Ordered {}

/// An integer of 8 to 64 bits.
pub trait Integer: Ordered + Bits {}

/// An [`Integer`] or `bool`.
pub trait Bits: Scalar {}

/// `f16`, `bf16`, `f32` or `f64`.
pub trait Float: Ordered + sealed::Float {
    /// The unsigned integer of its size.
    type Unsigned: Integer;
}

/// [`Complex32`] or [`Complex64`].
pub trait ComplexNumber: Number {}

impl ComplexNumber for Complex32 {}
impl ComplexNumber for Complex64 {}

impl Scalar for bool {}
impl Bits for bool {}
impl sealed::Plain for bool {}
impl sealed::Scalar for bool {
    const TYPE: Type = Type::Bool;

    fn to_words(self) -> Words {
        [self.into(), 0]
    }

    fn from_words(words: Words) -> Self {
        words[0] as u8 != 0
    }
}

macro_rules! elements {
    ($($rust:ty => $name:ident),*) => {$(
        impl Scalar for $rust {}
        impl Stored for $rust {}
        impl sealed::Scalar for $rust {
            const TYPE: Type = Type::$name;

            #[inline]
            fn to_words(self) -> Words {
                let mut words = [0; 2];
                *bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(&mut words)[..size_of::<Self>()]) = self;
                words
            }

            fn from_words(words: Words) -> Self {
                *bytemuck::from_bytes(&bytemuck::bytes_of(&words)[..size_of::<Self>()])
            }
        }
    )*};
}

macro_rules! ordered {
    ($rust:ty => $name:ident, $least:ident, $greatest:ident) => {
        elements!($rust => $name);
        impl Real for $rust {}
        impl Number for $rust {}
        impl Ordered for $rust {}
        impl sealed::Number for $rust {}
        impl sealed::Ordered for $rust {
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;
        }
    };
}

macro_rules! integers {
    ($($rust:ty => $name:ident),*) => {$(
        ordered!($rust => $name, MIN, MAX);
        impl sealed::Plain for $rust {}
        impl Bits for $rust {}
        impl Integer for $rust {}
    )*};
}

macro_rules! floats {
    ($($rust:ty => $name:ident in $unsigned:ty, $round:expr),*) => {$(
        ordered!($rust => $name, NEG_INFINITY, INFINITY);
        impl Float for $rust {
            type Unsigned = $unsigned;
        }
        impl sealed::Float for $rust {
            #[inline]
            fn rounded(value: f64) -> Self {
                $round(value)
            }
        }
    )*};
}

macro_rules! narrow {
    ($($name:ident),*) => {
        elements!($($name => $name),*);
        $(impl Real for $name {})*
        $(impl sealed::Plain for $name {})*

        impl Type {
            /// The format of a type from `lowp`.
            pub(super) fn format(self) -> Option<Format> {
                match self {
                    $(Self::$name => Some(<$name as lowp::Element>::FORMAT),)*
                    _ => None,
                }
            }
        }
    };
}

const _: () = assert!(usize::BITS == 64 && cfg!(target_endian = "little"));

integers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64);
integers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64);
#[cfg(feature = "half")]
floats!(half::f16 => F16 in u16, half::f16::from_f64, half::bf16 => Bf16 in u16, half::bf16::from_f64);
floats!(f32 => F32 in u32, |value| value as f32, f64 => F64 in u64, f64::from);
narrow!(
    F8E4M3, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz, F6E2M3, F6E3M2, F4E2M1, MxInt8
);
elements!(Complex32 => C32, Complex64 => C64);

#[cfg(feature = "half")]
impl sealed::Plain for half::f16 {}
#[cfg(feature = "half")]
impl sealed::Plain for half::bf16 {}
impl sealed::Plain for f32 {}
impl sealed::Plain for Complex32 {}
impl sealed::Plain for Complex64 {}

impl<T: Float> Number for Complex<T> where Self: Stored {}
impl<T: Float> sealed::Number for Complex<T> where Self: Stored {}

impl Type {
    #[inline]
    pub(super) fn size(self) -> usize {
        match self {
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
            _ => 1,
        }
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub(super) fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The integer of 64 bits that holds every value of an integer type.
    pub(super) fn widened(self) -> Self {
        if self.is_signed() {
            Self::I64
        } else {
            Self::U64
        }
    }

    /// The type that arithmetic on it is done in.
    pub(super) fn computed(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            other => other,
        }
    }
}
