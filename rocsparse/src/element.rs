//! The types of indices and values.

use std::ffi::c_void;
use std::fmt::Debug;
use std::ops::Add;

use hip::element::{Field, Ieee, Inexact};
use hip::interop::Type;
use hip::{Complex32, Complex64, Element, Error, ErrorKind, Result, f16};
use rocm_core::Function;

use crate::sys::{
    self, rocsparse_analysis_policy, rocsparse_datatype, rocsparse_handle, rocsparse_indextype,
    rocsparse_mat_descr, rocsparse_mat_info, rocsparse_solve_policy, rocsparse_status,
};

/// The type of a structure's indices and offsets: `i32` or `i64`.
pub trait Index: Element + Debug + Into<i64> + sealed::Index {}

/// The type of stored values: a [`Number`], or [`f16`](struct@f16).
pub trait Value: Inexact + Debug + Add<Output = Self> {
    /// The type of factors, sums and results: `f32` for `f16`, and otherwise the type itself.
    type Factor: Number;
}

/// A type that every routine takes: `f32`, `f64`, [`Complex32`] or [`Complex64`].
pub trait Number: Field + Value<Factor = Self> + sealed::Number {}

/// `f32` or `f64`.
pub trait Real: Number + Ieee {}

impl Value for f16 {
    type Factor = f32;
}

impl Real for f32 {}
impl Real for f64 {}

#[inline]
pub(crate) const fn datatype<T: Value>() -> rocsparse_datatype {
    match T::TYPE {
        Type::F16 => rocsparse_datatype::rocsparse_datatype_f16_r,
        Type::F32 => rocsparse_datatype::rocsparse_datatype_f32_r,
        Type::F64 => rocsparse_datatype::rocsparse_datatype_f64_r,
        Type::C32 => rocsparse_datatype::rocsparse_datatype_f32_c,
        _ => rocsparse_datatype::rocsparse_datatype_f64_c,
    }
}

/// Checks that `I` can count to `count`, and one further.
pub(crate) fn check_fits<I: Index>(count: usize, what: &str) -> Result<()> {
    if count < I::LIMIT {
        return Ok(());
    }
    let bits = 8 * size_of::<I>();
    let message = format_args!("{count} {what} are too many for {bits}-bit indices");
    let error = Error::new(ErrorKind::Overflow, message);
    Err(match bits {
        32 => error.with_hint("use i64 as the index type"),
        _ => error,
    })
}

pub(crate) mod sealed {
    use super::*;

    pub trait Index: Sized {
        const TYPE: rocsparse_indextype;
        const LIMIT: usize;
        /// What marks an unused slot of an ELL matrix.
        const PADDING: Self;

        /// `position` is at most `LIMIT`.
        fn new(position: usize) -> Self;
        /// It is not negative.
        fn position(self) -> usize;
    }

    /// The three functions of an incomplete factorisation.
    #[derive(Clone, Copy, Debug)]
    pub struct Factorisation<C: 'static> {
        pub size: &'static Function<FactorSize<C>>,
        pub analyse: &'static Function<FactorAnalysis<C>>,
        pub factor: &'static Function<Factor<C>>,
    }

    type FactorSize<C> = unsafe extern "C" fn(
        rocsparse_handle,
        i32,
        i32,
        rocsparse_mat_descr,
        *const C,
        *const i32,
        *const i32,
        rocsparse_mat_info,
        *mut usize,
    ) -> rocsparse_status;
    type FactorAnalysis<C> = unsafe extern "C" fn(
        rocsparse_handle,
        i32,
        i32,
        rocsparse_mat_descr,
        *const C,
        *const i32,
        *const i32,
        rocsparse_mat_info,
        rocsparse_analysis_policy,
        rocsparse_solve_policy,
        *mut c_void,
    ) -> rocsparse_status;
    type Factor<C> = unsafe extern "C" fn(
        rocsparse_handle,
        i32,
        i32,
        rocsparse_mat_descr,
        *mut C,
        *const i32,
        *const i32,
        rocsparse_mat_info,
        rocsparse_solve_policy,
        *mut c_void,
    ) -> rocsparse_status;

    pub trait Number: Sized {
        /// The C type, which has the same layout.
        type C: 'static;

        const ONE: Self;
        const ILU0: Factorisation<Self::C>;
        const IC0: Factorisation<Self::C>;
    }
}

macro_rules! indices {
    ($($type:ty: $code:ident;)*) => {$(
        impl Index for $type {}

        impl sealed::Index for $type {
            const TYPE: rocsparse_indextype = rocsparse_indextype::$code;
            const LIMIT: usize = <$type>::MAX as usize;
            const PADDING: Self = -1;

            #[inline]
            fn new(position: usize) -> Self {
                position as Self
            }

            #[inline]
            fn position(self) -> usize {
                self as usize
            }
        }
    )*};
}

indices! {
    i32: rocsparse_indextype_i32;
    i64: rocsparse_indextype_i64;
}

macro_rules! numbers {
    ($($type:ty: $c:ty, $one:expr,
        $([$constant:ident $size:ident $analyse:ident $factor:ident])*;)*) => {$(
        impl Value for $type {
            type Factor = Self;
        }

        impl Number for $type {}

        impl sealed::Number for $type {
            type C = $c;

            const ONE: Self = $one;
            $(const $constant: sealed::Factorisation<$c> = sealed::Factorisation {
                size: &sys::$size,
                analyse: &sys::$analyse,
                factor: &sys::$factor,
            };)*
        }
    )*};
}

numbers! {
    f32: f32, 1.0,
        [ILU0 rocsparse_scsrilu0_buffer_size rocsparse_scsrilu0_analysis rocsparse_scsrilu0]
        [IC0 rocsparse_scsric0_buffer_size rocsparse_scsric0_analysis rocsparse_scsric0];
    f64: f64, 1.0,
        [ILU0 rocsparse_dcsrilu0_buffer_size rocsparse_dcsrilu0_analysis rocsparse_dcsrilu0]
        [IC0 rocsparse_dcsric0_buffer_size rocsparse_dcsric0_analysis rocsparse_dcsric0];
    Complex32: sys::rocsparse_float_complex, Complex32::ONE,
        [ILU0 rocsparse_ccsrilu0_buffer_size rocsparse_ccsrilu0_analysis rocsparse_ccsrilu0]
        [IC0 rocsparse_ccsric0_buffer_size rocsparse_ccsric0_analysis rocsparse_ccsric0];
    Complex64: sys::rocsparse_double_complex, Complex64::ONE,
        [ILU0 rocsparse_zcsrilu0_buffer_size rocsparse_zcsrilu0_analysis rocsparse_zcsrilu0]
        [IC0 rocsparse_zcsric0_buffer_size rocsparse_zcsric0_analysis rocsparse_zcsric0];
}
