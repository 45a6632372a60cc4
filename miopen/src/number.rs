//! The element types.

use hip::{bf16, f16};

use crate::sys::miopenDataType_t;

/// `f32`, [`struct@f16`] or [`bf16`].
///
/// ```compile_fail,E0277
/// fn double(dnn: &miopen::Dnn, x: &hip::Vector<f64>, y: &mut hip::Vector<f64>) {
///     dnn.activate::<f64, 1>(miopen::Activation::Relu, x, y);
/// }
/// ```
pub trait Number: hip::map::Float + sealed::Number {}

pub(crate) mod sealed {
    pub trait Number {
        const DATA_TYPE: super::miopenDataType_t;
        /// What stands in where MIOpen has no `bf16` kernels. Some of those routines take any
        /// type that is not `f16` for `f32`, and would run past the end.
        type Ieee: super::Number;
    }
}

macro_rules! numbers {
    ($($type:ty: $name:ident, $ieee:ty;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            const DATA_TYPE: miopenDataType_t = miopenDataType_t::$name;
            type Ieee = $ieee;
        }
    )*};
}

numbers! {
    f32: miopenFloat, f32;
    f16: miopenHalf, f16;
    bf16: miopenBFloat16, f32;
}
