//! The element types.

use std::fmt;

use hip::element::Compact;
use hip::{bf16, f16};
use hipblaslt_sys::hipDataType;
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};

pub(crate) mod sealed {
    /// An element type as hipBLASLt and error messages name it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Type {
        pub(crate) raw: hipblaslt_sys::hipDataType,
        pub(crate) name: &'static str,
    }

    pub trait Typed {
        const ELEMENT: Type;
    }
}

pub(crate) use sealed::{Type, Typed};

impl Type {
    pub(crate) fn is_integer(self) -> bool {
        self == i8::ELEMENT || self == i32::ELEMENT
    }

    pub(crate) fn is_ocp_fp8(self) -> bool {
        self == F8E4M3::ELEMENT || self == F8E5M2::ELEMENT
    }

    pub(crate) fn is_fnuz(self) -> bool {
        self == F8E4M3Fnuz::ELEMENT || self == F8E5M2Fnuz::ELEMENT
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An element of a matrix: `f32`, `f16`, `bf16`, `i8`, `i32`, or one of `lowp`'s four FP8 types.
pub trait Number: hip::Element + hip::map::Real + Typed {
    /// The type of the sums, and of `alpha` and `beta`: `i32` for integers, otherwise `f32`.
    type Factor: Number + From<i8> + PartialEq + fmt::Debug;
}

/// The [`Compact`] types as elements of a matrix: `f32`, `f16` or `bf16`.
pub trait Float: Compact + Number<Factor = f32> {}

impl<T: Compact + Number<Factor = f32>> Float for T {}

macro_rules! numbers {
    ($($type:ident: $raw:ident, $scalar:ty;)*) => {$(
        impl Typed for $type {
            const ELEMENT: Type = Type { raw: hipDataType::$raw, name: stringify!($type) };
        }

        impl Number for $type {
            type Factor = $scalar;
        }
    )*};
}

numbers! {
    f32: HIP_R_32F, f32;
    f16: HIP_R_16F, f32;
    bf16: HIP_R_16BF, f32;
    i8: HIP_R_8I, i32;
    i32: HIP_R_32I, i32;
    F8E4M3: HIP_R_8F_E4M3, f32;
    F8E5M2: HIP_R_8F_E5M2, f32;
    F8E4M3Fnuz: HIP_R_8F_E4M3_FNUZ, f32;
    F8E5M2Fnuz: HIP_R_8F_E5M2_FNUZ, f32;
}
