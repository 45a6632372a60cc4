//! The element types.

mod tables;

use hip::interop::Type;
use hip::{Complex32, Complex64, Element};
#[cfg(feature = "half")]
use hip::{bf16, f16};

use crate::signature::{Geam, Gemm, Gemv};
use crate::sys::{self, rocblas_datatype};
use crate::table::table;

/// An element type that some routine takes.
pub trait Number: Element + Default + sealed::Number {}

/// An element type whose matrices [`gemm`](crate::Blas::gemm) multiplies into matrices of `C`.
///
/// | `Self` | `C` | factors and sums |
/// | --- | --- | --- |
/// | `f32`, `f64`, `Complex32`, `Complex64` | the same | the same |
/// | `f16`, `bf16` | the same, or `f32` | `f32` |
/// | `i8` | `i32` | `i32` |
pub trait Multiply<C = Self>: Number + sealed::Multiply<C, <Self as Multiply<C>>::Factor> {
    /// The type of alpha and beta, and of the sums.
    type Factor: Number;
}

/// A floating-point element type: a [`Field`], or `f16` or `bf16`, which are summed in `f32`.
pub trait Float: Multiply + sealed::Float + sealed::Number<Part = <Self as Float>::Real> {
    /// The type of its absolute value.
    type Real: Number;
}

/// An element type that all of BLAS takes: `f32`, `f64`, `Complex32` or `Complex64`.
pub trait Field: Float + Multiply<Factor = Self> + sealed::Field {}

/// `f32` or `f64`.
pub trait Real: Field + Float<Real = Self> + sealed::Real {}

pub(crate) mod sealed {
    pub(crate) use super::tables::{Field, Float, Real};
    use super::{Geam, Gemm, Gemv, Type, rocblas_datatype};

    pub trait Number: PartialEq + Sized {
        /// The C type with its layout.
        type Raw;
        type Part;
        const DATATYPE: rocblas_datatype;
        const IN_KERNELS: Type;
        const IS_COMPLEX: bool;
        const ONE: Self;
    }

    pub trait Multiply<C, F>: Sized {
        const GEMM: Gemm<F, Self, C>;
        const GEMV: Option<Gemv<F, Self, C>>;
        /// The `geam` that conjugates a complex matrix.
        const CONJUGATE: Option<Geam<Self>>;
    }
}

macro_rules! numbers {
    ($($type:ty: $raw:ty, $part:ty, $datatype:ident, $in_kernels:ident, $is_complex:literal, $one:expr;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            type Raw = $raw;
            type Part = $part;
            const DATATYPE: rocblas_datatype = rocblas_datatype::$datatype;
            const IN_KERNELS: Type = Type::$in_kernels;
            const IS_COMPLEX: bool = $is_complex;
            const ONE: Self = $one;
        }
    )*};
}

numbers! {
    i8: i8, i8, rocblas_datatype_i8_r, I8, false, 1;
    i32: i32, i32, rocblas_datatype_i32_r, I32, false, 1;
    i64: i64, i64, rocblas_datatype_invalid, I64, false, 1;
    f32: f32, f32, rocblas_datatype_f32_r, F32, false, 1.0;
    f64: f64, f64, rocblas_datatype_f64_r, F64, false, 1.0;
    Complex32: sys::rocblas_float_complex, f32, rocblas_datatype_f32_c, C32, true, Complex32::ONE;
    Complex64: sys::rocblas_double_complex, f64, rocblas_datatype_f64_c, C64, true, Complex64::ONE;
}

#[cfg(feature = "half")]
numbers! {
    f16: sys::rocblas_half, f16, rocblas_datatype_f16_r, F16, false, f16::ONE;
    bf16: sys::rocblas_bfloat16, bf16, rocblas_datatype_bf16_r, Bf16, false, bf16::ONE;
}

macro_rules! products {
    ($($input:ty => $output:ty, $factor:ty: $gemm:tt, $gemv:tt, $conjugate:tt;)*) => {$(
        impl Multiply<$output> for $input {
            type Factor = $factor;
        }

        impl sealed::Multiply<$output, $factor> for $input {
            const GEMM: Gemm<$factor, Self, $output> = table!(gemm $gemm Level3 QueriesLate);
            const GEMV: Option<Gemv<$factor, Self, $output>> = table!(gemv $gemv);
            const CONJUGATE: Option<Geam<Self>> = table!(geam $conjugate);
        }
    )*};
}

products! {
    f32 => f32, f32: sgemm, [sgemv], [];
    f64 => f64, f64: dgemm, [dgemv], [];
    Complex32 => Complex32, Complex32: cgemm, [cgemv], [cgeam];
    Complex64 => Complex64, Complex64: zgemm, [zgemv], [zgeam];
    i8 => i32, i32: (gemm ex), [], [];
}

#[cfg(feature = "half")]
products! {
    f16 => f16, f32: (gemm ex), [(hshgemv batches)], [];
    f16 => f32, f32: (gemm ex), [(hssgemv batches)], [];
    bf16 => bf16, f32: (gemm ex), [(tstgemv batches)], [];
    bf16 => f32, f32: (gemm ex), [(tssgemv batches)], [];
}

macro_rules! floats {
    ($($type:ty: $real:ty $(, $trait:ident)*;)*) => {$(
        impl Float for $type {
            type Real = $real;
        }
        $(impl $trait for $type {})*
    )*};
}

#[cfg(feature = "half")]
floats! {
    f16: f16;
    bf16: bf16;
}

floats! {
    f32: f32, Field, Real;
    f64: f64, Field, Real;
    Complex32: f32, Field;
    Complex64: f64, Field;
}
