//! The element types.

use hip::{bf16, f16};

use crate::sys::miopenDataType_t;

/// `f32`, [`struct@f16`] or [`bf16`].
pub trait Number: hip::map::Float + sealed::Number {}

pub(crate) mod sealed {
    pub trait Number {
        const DATA_TYPE: super::miopenDataType_t;
        const LARGEST: Self;
    }
}

macro_rules! numbers {
    ($($type:ty: $name:ident;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            const DATA_TYPE: miopenDataType_t = miopenDataType_t::$name;
            const LARGEST: Self = Self::MAX;
        }
    )*};
}

numbers! {
    f32: miopenFloat;
    f16: miopenHalf;
    bf16: miopenBFloat16;
}
