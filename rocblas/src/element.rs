//! The element types, and each one's entry points.

use hip::{Complex32, Complex64, Element, bf16, f16};

use crate::sys::rocblas_datatype;
use crate::table::{Table, table};

/// An element type that some routine takes.
pub trait Number: Element + Default + sealed::Number {}

/// An element type whose matrices [`gemm`](crate::Blas::gemm) multiplies into matrices of `C`.
///
/// | `Self` | `C` | factors and sums |
/// | --- | --- | --- |
/// | `f32`, `f64`, `Complex32`, `Complex64` | the same | the same |
/// | `f16`, `bf16` | the same, or `f32` | `f32` |
/// | `i8` | `i32` | `i32` |
pub trait Multiply<C = Self>: Number + sealed::Multiply<C> {
    /// The type of alpha and beta, and of the sums.
    type Factor: Number;
}

pub(crate) mod sealed {
    use super::{Table, rocblas_datatype};

    pub trait Number {
        const DATATYPE: rocblas_datatype;
        const IS_COMPLEX: bool;
    }

    pub trait Multiply<C> {
        const GEMM: Table;
    }
}

macro_rules! numbers {
    ($($type:ty: $datatype:ident, $is_complex:literal;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            const DATATYPE: rocblas_datatype = rocblas_datatype::$datatype;
            const IS_COMPLEX: bool = $is_complex;
        }
    )*};
}

numbers! {
    i8: rocblas_datatype_i8_r, false;
    i32: rocblas_datatype_i32_r, false;
    f16: rocblas_datatype_f16_r, false;
    bf16: rocblas_datatype_bf16_r, false;
    f32: rocblas_datatype_f32_r, false;
    f64: rocblas_datatype_f64_r, false;
    Complex32: rocblas_datatype_f32_c, true;
    Complex64: rocblas_datatype_f64_c, true;
}

macro_rules! products {
    ($($input:ty => $output:ty, $factor:ty: $gemm:tt;)*) => {$(
        impl Multiply<$output> for $input {
            type Factor = $factor;
        }

        impl sealed::Multiply<$output> for $input {
            const GEMM: Table = table!($gemm Level3 AsksLate);
        }
    )*};
}

products! {
    f32 => f32, f32: sgemm;
    f64 => f64, f64: dgemm;
    Complex32 => Complex32, Complex32: cgemm;
    Complex64 => Complex64, Complex64: zgemm;
    f16 => f16, f32: (gemm ex);
    f16 => f32, f32: (gemm ex);
    bf16 => bf16, f32: (gemm ex);
    bf16 => f32, f32: (gemm ex);
    i8 => i32, i32: (gemm ex);
}
