//! Calling and implementing rocBLAS's routines through lists of 64-bit words.
//!
//! A routine has up to 24 entry points, which differ in element type, index width and batching.
//! Every argument is an integer, an enumerator or a pointer, so one body can serve them all, while
//! each C call still has its exact signature.

use std::ffi::c_void;

use rocblas_sys::*;
use rocm_core::{Export, Function, Symbol};

/// A C argument that fits a word.
pub(crate) trait Word: Copy {
    fn from_word(word: i64) -> Option<Self>;
    fn into_word(self) -> i64;
}

macro_rules! words {
    ($($({$generic:ident})? $type:ty: $from:expr, $into:expr;)*) => {$(
        impl$(<$generic>)? Word for $type {
            #[inline]
            fn from_word(word: i64) -> Option<Self> {
                ($from)(word)
            }

            #[inline]
            fn into_word(self) -> i64 {
                ($into)(self)
            }
        }
    )*};
    ($($name:ident)*) => {
        words!($($name: |word| u32::from_word(word).map(Self), |it: Self| it.0.into();)*);
    };
}

words! {
    i32: |word| Self::try_from(word).ok(), i64::from;
    u32: |word| Self::try_from(word).ok(), i64::from;
    i64: Some, i64::from;
    {T} *const T: |word| Some(word as Self), |it| it as i64;
    {T} *mut T: |word| Some(word as Self), |it| it as i64;
}

words!(
    rocblas_operation rocblas_fill rocblas_diagonal rocblas_side rocblas_datatype
    rocblas_gemm_algo rocblas_geam_ex_operation
);

/// An entry point, whatever its signature.
pub trait Entry: Sync {
    /// Its name and address.
    fn symbol(&self) -> &Symbol;

    /// Calls `address`, unless the words are too many or too few or one does not fit its type.
    ///
    /// # Safety
    /// `address` is a function of this signature, and the words meet its contract.
    unsafe fn call(&self, address: *mut c_void, words: &[i64]) -> Option<rocblas_status>;
}

/// A stand-in platform's body for the entry point that the type stands for.
pub(crate) trait Body {
    /// # Safety
    /// The words meet that entry point's contract.
    unsafe fn run(words: &[i64]) -> rocblas_status;
}

/// An entry point that a [`Body`] can stand in for.
pub(crate) trait Implement {
    fn implement<B: Body>(&self) -> Export;
}

/// Implements both traits for the signature with these arguments, and for each shorter one.
macro_rules! signatures {
    () => {};
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
    (@one $($A:ident)*) => {
        impl<$($A: Word),*> Entry for Function<unsafe extern "C" fn($($A),*) -> rocblas_status> {
            fn symbol(&self) -> &Symbol {
                self
            }

            #[allow(non_snake_case)]
            unsafe fn call(&self, address: *mut c_void, words: &[i64]) -> Option<rocblas_status> {
                let &[$($A),*] = words else { return None };
                let ($(Some($A),)*) = ($($A::from_word($A),)*) else { return None };
                // SAFETY: the caller's promise.
                Some(unsafe {
                    let function: unsafe extern "C" fn($($A),*) -> rocblas_status =
                        std::mem::transmute(address);
                    function($($A),*)
                })
            }
        }

        impl<$($A: Word),*> Implement for Function<unsafe extern "C" fn($($A),*) -> rocblas_status> {
            fn implement<B: Body>(&self) -> Export {
                #[allow(non_snake_case)]
                unsafe extern "C" fn function<B: Body, $($A: Word),*>($($A: $A),*) -> rocblas_status {
                    // SAFETY: the same contract.
                    unsafe { B::run(&[$($A.into_word()),*]) }
                }
                self.export(function::<B, $($A),*>)
            }
        }
    };
}

/// The arguments of a C function, which has at most 29.
pub type Words = arrayvec::ArrayVec<i64, 29>;

signatures!(
    A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24 A25
    A26 A27 A28
);
