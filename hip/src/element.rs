//! The sets of element types that several libraries take.
//!
//! A library's own trait for one of these sets is that trait, or extends it. So generic code has
//! one `T::Real`, whichever libraries it calls. [`map`](crate::map) has the sets that kernels take.

use crate::map::{Float, Number};
use crate::{Complex32, Complex64};
#[cfg(feature = "half")]
use crate::{bf16, f16};

mod sealed {
    use super::{Family, Field};

    /// The `Real` of a [`Field`]. It is one too, but by an `impl`: as a supertrait that would be a
    /// circle, and an equality with another associated type would clash with a user's `Real = f32`.
    pub trait Part: Sized {
        fn select_part<F: Family>(s: F::Of<f32>, d: F::Of<f64>) -> F::Of<Self>
        where
            Self: Field;
    }

    pub trait Ieee {}
    pub trait Compact {}
}

/// A [`Float`], or a complex number.
pub trait Inexact: Number + Default + PartialEq {
    /// The type of its parts and its absolute value.
    type Real: Inexact<Real = Self::Real> + Float;
    /// Whether it has an imaginary part.
    const HAS_IMAGINARY_PART: bool;
}

/// What all of BLAS and LAPACK takes: `f32`, `f64`, [`Complex32`] or [`Complex64`].
///
/// Its `Real` is a `Field` too, and can be bound further:
///
/// ```
/// use hip::element::{Field, Ieee};
///
/// fn any<T: Field>(_: T) {}
/// fn part<T: Field>(x: T::Real) { any(x) }
/// fn single<T: Field<Real = f32>>() { part::<T>(1.0f32) }
/// fn real<T: Field + Ieee>(x: T) { part::<T>(x) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32`, `f64`, `Complex32` or `Complex64`"
)]
pub trait Field: Inexact<Real: sealed::Part> {
    /// `Self` if it is real. Otherwise `C` or `Z`, a library's types for the two complex ones.
    #[doc(hidden)]
    type Raw<C: 'static, Z: 'static>: 'static;

    /// The one of a library's four tables, or other values, that is for this type.
    #[doc(hidden)]
    fn select<F: Family>(
        s: F::Of<f32>,
        d: F::Of<f64>,
        c: F::Of<Complex32>,
        z: F::Of<Complex64>,
    ) -> F::Of<Self>;
}

/// A type for each [`Field`], for [`Field::select`].
#[doc(hidden)]
pub trait Family {
    type Of<T: Field>;
}

/// IEEE 754's binary formats: `f16`, `f32` or `f64`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not `f16`, `f32` or `f64`")]
pub trait Ieee: Inexact<Real = Self> + Float + Into<f64> + sealed::Ieee {}

/// The formats of neural networks: `f16`, `bf16` or `f32`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not `f16`, `bf16` or `f32`")]
pub trait Compact: Inexact<Real = Self> + Float + Into<f32> + sealed::Compact {}

macro_rules! inexact {
    ($($type:ty: $real:ty, $is_complex:literal $(, $set:ident)*;)*) => {$(
        impl Inexact for $type {
            type Real = $real;
            const HAS_IMAGINARY_PART: bool = $is_complex;
        }
        $(
            impl sealed::$set for $type {}
            impl $set for $type {}
        )*
    )*};
}

inexact! {
    f32: f32, false, Ieee, Compact;
    f64: f64, false, Ieee;
    Complex32: f32, true;
    Complex64: f64, true;
}

#[cfg(feature = "half")]
inexact! {
    f16: f16, false, Ieee, Compact;
    bf16: bf16, false, Compact;
}

#[diagnostic::do_not_recommend]
impl<T: sealed::Part + Inexact<Real = T>> Field for T {
    type Raw<C: 'static, Z: 'static> = T;

    #[inline]
    fn select<F: Family>(
        s: F::Of<f32>,
        d: F::Of<f64>,
        _: F::Of<Complex32>,
        _: F::Of<Complex64>,
    ) -> F::Of<T> {
        T::select_part::<F>(s, d)
    }
}

macro_rules! fields {
    ($($part:ty, $complex:ty: $raw:ty, $position:tt;)*) => {$(
        impl sealed::Part for $part {
            #[inline]
            fn select_part<F: Family>(s: F::Of<f32>, d: F::Of<f64>) -> F::Of<Self> {
                (s, d).$position
            }
        }

        impl Field for $complex {
            type Raw<C: 'static, Z: 'static> = $raw;

            #[inline]
            fn select<F: Family>(
                _: F::Of<f32>,
                _: F::Of<f64>,
                c: F::Of<Complex32>,
                z: F::Of<Complex64>,
            ) -> F::Of<Self> {
                (c, z).$position
            }
        }
    )*};
}

fields! {
    f32, Complex32: C, 0;
    f64, Complex64: Z, 1;
}
