//! The element types.

use hip::map::{self, Expr};
use hip::{Complex, Complex32, Complex64};

use crate::sys::{self, rocblas_operation};
use crate::table::{Table, table};

/// An element type: `f32`, `f64`, `Complex32` or `Complex64`.
pub trait Number: map::Number + Default + sealed::Number {
    /// The type of its parts, and of eigenvalues and singular values.
    type Real: Number<Real = Self::Real> + map::Float;
}

pub(crate) mod sealed {
    use super::{Complex64, Expr, Table, rocblas_operation};

    pub trait Number: Sized {
        /// The C types with its layout, and with that of its parts.
        type Raw: 'static;
        type RawPart: 'static;
        /// The type of the same kind with parts of `f64`.
        type Wide: super::Number;

        const TABLE: Table<Self::Raw, Self::RawPart>;
        const ADJOINT: rocblas_operation;
        /// Powers of two up to this one, and their reciprocals, are normal numbers.
        const MOST_EXPONENT: i32;
        const EPSILON: f64;

        fn to_wide(self) -> Complex64;
        fn from_wide(value: Complex64) -> Self;
        fn parts_expr(x: Expr<Self>) -> [Expr<f64>; 2];
        /// A real type drops the imaginary part.
        fn from_parts_expr(parts: [Expr<f64>; 2]) -> Expr<Self>;
        fn real_expr(x: Expr<Self>) -> Expr<Self>;
        fn scale_expr(x: Expr<Self>, factor: Expr<f64>) -> Expr<Self>;
    }
}

/// The square of the magnitude.
pub(crate) fn square<T: Number>(x: Expr<T>) -> Expr<f64> {
    let [re, im] = T::parts_expr(x);
    re * re + im * im
}

macro_rules! numbers {
    ($($real:ty, $real_letter:ident, $complex:ty, $raw:ty, $complex_letter:ident;)*) => {$(
        impl Number for $real {
            type Real = $real;
        }

        impl sealed::Number for $real {
            type Raw = $real;
            type RawPart = $real;
            type Wide = f64;

            const TABLE: Table<$real, $real> = table!($real_letter orgqr ormqr syevd syrk);
            const ADJOINT: rocblas_operation = rocblas_operation::rocblas_operation_transpose;
            const MOST_EXPONENT: i32 = <$real>::MAX_EXP - 2;
            const EPSILON: f64 = <$real>::EPSILON as f64;

            fn to_wide(self) -> Complex64 {
                f64::from(self).into()
            }

            fn from_wide(value: Complex64) -> Self {
                value.re as $real
            }

            fn parts_expr(x: Expr<Self>) -> [Expr<f64>; 2] {
                [x.cast(), 0.0.into()]
            }

            fn from_parts_expr([re, _]: [Expr<f64>; 2]) -> Expr<Self> {
                re.cast()
            }

            fn real_expr(x: Expr<Self>) -> Expr<Self> {
                x
            }

            fn scale_expr(x: Expr<Self>, factor: Expr<f64>) -> Expr<Self> {
                x * factor.cast::<$real>()
            }
        }

        impl Number for $complex {
            type Real = $real;
        }

        impl sealed::Number for $complex {
            type Raw = $raw;
            type RawPart = $real;
            type Wide = Complex64;

            const TABLE: Table<$raw, $real> = table!($complex_letter ungqr unmqr heevd herk);
            const ADJOINT: rocblas_operation =
                rocblas_operation::rocblas_operation_conjugate_transpose;
            const MOST_EXPONENT: i32 = <$real>::MOST_EXPONENT;
            const EPSILON: f64 = <$real>::EPSILON as f64;

            fn to_wide(self) -> Complex64 {
                Complex::new(self.re.into(), self.im.into())
            }

            fn from_wide(value: Complex64) -> Self {
                Complex::new(value.re as $real, value.im as $real)
            }

            fn parts_expr(x: Expr<Self>) -> [Expr<f64>; 2] {
                [x.re().cast(), x.im().cast()]
            }

            fn from_parts_expr([re, im]: [Expr<f64>; 2]) -> Expr<Self> {
                re.cast::<$real>().complex(im.cast::<$real>())
            }

            fn real_expr(x: Expr<Self>) -> Expr<Self> {
                x.re().complex(<$real>::default())
            }

            fn scale_expr(x: Expr<Self>, factor: Expr<f64>) -> Expr<Self> {
                x.scale(factor.cast::<$real>())
            }
        }
    )*};
}

numbers! {
    f32, s, Complex32, sys::rocblas_float_complex, c;
    f64, d, Complex64, sys::rocblas_double_complex, z;
}
