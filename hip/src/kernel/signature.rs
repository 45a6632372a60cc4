//! A kernel's parameters as Rust types, and the arguments that fit them.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::{ParameterInfo, ParameterKind};
use crate::storage::{Storage, StorageMut};
use crate::work::Submission;
use crate::{Element, Result, Slice, SliceMut, Span, Strided};

/// In a signature, a pointer that the kernel only reads through: `const T *`.
///
/// Its argument is a `&` to a buffer or array, a [`Slice`], or a `*const T` that takes no part in
/// ordering. An array gives the address of its first element, whatever its strides.
#[derive(Debug)]
pub struct In<T>(PhantomData<T>);

/// In a signature, a pointer that the kernel writes through, and may read through: `T *`.
///
/// Its argument is a `&mut` to a buffer or array, a [`SliceMut`], or a `*mut T` that takes no part
/// in ordering.
#[derive(Debug)]
pub struct Out<T>(PhantomData<T>);

/// A type in a [`Signature`]: [`In`], [`Out`], or an [`Element`] that is passed by value.
pub trait Parameter: sealed::Parameter {}

/// A tuple of up to 16 [`Parameter`]s.
pub trait Signature: sealed::Signature {}

/// What can be passed for the parameter `P`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed for a kernel's `{P}`")]
pub trait Argument<'a, P>: sealed::Argument<'a, P> {}

/// A tuple with an [`Argument`] for each parameter of the signature `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the kernel's signature `{S}`")]
pub trait Arguments<'a, S>: sealed::Arguments<'a, S> {}

pub(super) mod sealed {
    use super::{ParameterInfo, Result, Submission, c_void};

    pub trait Parameter {
        const INFO: ParameterInfo;
    }

    pub trait Signature {
        const PARAMETERS: &[ParameterInfo];
    }

    pub trait Argument<'a, P> {
        /// What the kernel receives.
        type Value;

        fn declare(self, work: &mut Submission<'a>) -> Result<Self::Value>;
    }

    pub trait Arguments<'a, S> {
        /// Declares the arguments, and calls `launch` with pointers to their values.
        fn pass<R>(
            self,
            work: &mut Submission<'a>,
            launch: impl FnOnce(&mut Submission<'a>, &mut [*mut c_void]) -> Result<R>,
        ) -> Result<R>;
    }
}

const POINTER: ParameterInfo = ParameterInfo {
    kind: ParameterKind::Pointer,
    size: size_of::<*const c_void>(),
};

impl<P: sealed::Parameter> Parameter for P {}

impl<T: Element> sealed::Parameter for In<T> {
    const INFO: ParameterInfo = POINTER;
}

impl<T: Element> sealed::Parameter for Out<T> {
    const INFO: ParameterInfo = POINTER;
}

impl<T: Element> sealed::Parameter for T {
    const INFO: ParameterInfo = ParameterInfo {
        kind: ParameterKind::Value,
        size: size_of::<T>(),
    };
}

macro_rules! arguments {
    ($([$($generics:tt)*] $argument:ty => $parameter:ty, $value:ty, $declare:expr;)*) => {$(
        impl<'a, T: Element, $($generics)*> Argument<'a, $parameter> for $argument {}

        impl<'a, T: Element, $($generics)*> sealed::Argument<'a, $parameter> for $argument {
            type Value = $value;

            #[inline]
            fn declare(self, work: &mut Submission<'a>) -> Result<$value> {
                $declare(work, self)
            }
        }
    )*};
}

fn as_is<V>(_: &mut Submission<'_>, value: V) -> Result<V> {
    Ok(value)
}

arguments! {
    [] T => T, T, as_is;
    [] *const T => In<T>, *const T, as_is;
    [] Slice<'a, T> => In<T>, *const T, Submission::read;
    [S: Storage] &'a Span<T, S> => In<T>, *const T, Submission::read;
    [S: Storage, const N: usize] &'a Strided<T, S, N> => In<T>, *const T, Submission::read;
    [] *mut T => Out<T>, *mut T, as_is;
    [] SliceMut<'a, T> => Out<T>, *mut T, Submission::write;
    [S: StorageMut] &'a mut Span<T, S> => Out<T>, *mut T, Submission::write;
    [S: StorageMut, const N: usize] &'a mut Strided<T, S, N> => Out<T>, *mut T, Submission::write;
}

/// Implements the traits for the tuple of all these elements, and for each shorter one.
macro_rules! tuples {
    () => { tuples!(@one); };
    ($p:ident $a:ident $v:ident $(, $P:ident $A:ident $value:ident)*) => {
        tuples!(@one $p $a $v $(, $P $A $value)*);
        tuples!($($P $A $value),*);
    };
    (@one $($P:ident $A:ident $value:ident),*) => {
        impl<$($P: Parameter),*> Signature for ($($P,)*) {}

        impl<$($P: Parameter),*> sealed::Signature for ($($P,)*) {
            const PARAMETERS: &[ParameterInfo] = &[$($P::INFO),*];
        }

        impl<'a, $($P, $A: Argument<'a, $P>),*> Arguments<'a, ($($P,)*)> for ($($A,)*) {}

        impl<'a, $($P, $A: Argument<'a, $P>),*> sealed::Arguments<'a, ($($P,)*)> for ($($A,)*) {
            #[inline]
            fn pass<R>(
                self,
                work: &mut Submission<'a>,
                launch: impl FnOnce(&mut Submission<'a>, &mut [*mut c_void]) -> Result<R>,
            ) -> Result<R> {
                let ($($value,)*) = self;
                $(let mut $value = $value.declare(work)?;)*
                launch(work, &mut [$((&raw mut $value).cast()),*])
            }
        }
    };
}

tuples!(
    P0 A0 a0, P1 A1 a1, P2 A2 a2, P3 A3 a3, P4 A4 a4, P5 A5 a5, P6 A6 a6, P7 A7 a7, P8 A8 a8,
    P9 A9 a9, P10 A10 a10, P11 A11 a11, P12 A12 a12, P13 A13 a13, P14 A14 a14, P15 A15 a15
);
