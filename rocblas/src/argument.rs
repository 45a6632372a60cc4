//! The arguments of a call: typed for rocBLAS's signatures, and by role for planning the call.

use std::marker::PhantomData;

use crate::layout::{Items, Layout};
use crate::operand::Memory;
use crate::sys;

/// An argument by its role, whatever its element type.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'r> {
    /// An enumerator, or an argument that one of our kernels goes without.
    Other,
    Size(usize),
    /// The address and size in bytes of a factor or a result on the host.
    Host(*mut u8, usize),
    /// One value on the device, for all items.
    Factor(Array<'r>),
    /// One value on the device for each item, side by side.
    Results(Array<'r>),
    Array(Array<'r>),
}

/// An operand as one call sees it.
#[derive(Clone, Copy)]
pub(crate) struct Array<'r> {
    pub(crate) layout: &'r Layout,
    pub(crate) memory: &'r dyn Memory,
    pub(crate) element_size: usize,
    pub(crate) written: bool,
    /// The leading dimension or increment.
    pub(crate) lead: i64,
    /// The elements at the start of each item that the call leaves out.
    pub(crate) skipped: usize,
}

impl Array<'_> {
    /// The elements between the items of a strided batch.
    #[inline]
    pub(crate) fn step(&self) -> isize {
        match self.layout.items {
            Items::Strided(step) => step,
            _ => 0,
        }
    }

    /// The address of an item's lowest element.
    #[inline]
    pub(crate) fn start(&self, item: usize) -> *mut u8 {
        let within = self.layout.lowest().wrapping_add_unsigned(self.skipped);
        let offset = (item as isize * self.step()).wrapping_add(within);
        (self.memory.address(item)).wrapping_offset(offset.wrapping_mul(self.element_size as isize))
    }
}

/// A vector or matrix that C takes as the pointer `P`.
#[derive(Clone, Copy)]
pub struct Typed<'r, P>(pub(crate) Array<'r>, pub(crate) PhantomData<P>);
/// An array of `T` that the call reads.
pub(crate) type In<'r, T> = Typed<'r, *const T>;
/// An array of `T` that the call writes.
pub(crate) type Out<'r, T> = Typed<'r, *mut T>;

impl<P> Typed<'_, P> {
    /// The same array, from `elements` into each item.
    #[inline]
    pub(crate) fn skip(mut self, elements: usize) -> Self {
        self.0.skipped = elements;
        self
    }
}

/// A value on the host or on the device that C takes as the pointer `P`.
#[derive(Clone, Copy)]
pub struct Value<'r, P>(Argument<'r>, PhantomData<P>);
/// A `T` such as alpha.
pub(crate) type Factor<'r, T> = Value<'r, *const T>;
/// The place for a `T` from each item.
pub(crate) type Results<'r, T> = Value<'r, *mut T>;

impl<'r, T> Factor<'r, T> {
    #[inline]
    pub(crate) fn host(value: &'r T) -> Self {
        let address = std::ptr::from_ref(value).cast_mut().cast();
        Self(Argument::Host(address, size_of::<T>()), PhantomData)
    }

    pub(crate) fn device(value: In<'r, T>) -> Self {
        Self(Argument::Factor(value.0), PhantomData)
    }
}

impl<'r, T> Results<'r, T> {
    pub(crate) fn host(value: &'r mut T) -> Self {
        let address = std::ptr::from_mut(value).cast();
        Self(Argument::Host(address, size_of::<T>()), PhantomData)
    }

    pub(crate) fn device(values: Out<'r, T>) -> Self {
        Self(Argument::Results(values.0), PhantomData)
    }
}

macro_rules! roles {
    ($($(<$P:ident>)? [$type:ty] $value:pat => $role:expr;)*) => {$(
        impl<'r $(, $P)?> From<$type> for Argument<'r> {
            #[inline]
            fn from($value: $type) -> Self {
                $role
            }
        }
    )*};
}

roles! {
    [usize] size => Self::Size(size);
    [bool] flag => Self::Size(flag.into());
    <P> [Typed<'r, P>] array => Self::Array(array.0);
    <P> [Value<'r, P>] value => value.0;
    [()] () => Self::Other;
    [sys::rocblas_operation] _ => Self::Other;
    [sys::rocblas_fill] _ => Self::Other;
    [sys::rocblas_diagonal] _ => Self::Other;
    [sys::rocblas_side] _ => Self::Other;
    [sys::rocblas_geam_ex_operation] _ => Self::Other;
}

/// A tuple of `N` typed arguments.
pub(crate) trait Arguments<'r, const N: usize>: Copy {
    fn roles(self) -> [Argument<'r>; N];
}

macro_rules! tuples {
    ($($len:literal: $($A:ident)*;)*) => {$(
        impl<'r, $($A: Copy + Into<Argument<'r>>),*> Arguments<'r, $len> for ($($A,)*) {
            #[inline]
            #[expect(non_snake_case)]
            fn roles(self) -> [Argument<'r>; $len] {
                let ($($A,)*) = self;
                [$($A.into()),*]
            }
        }
    )*};
}

tuples! {
    3: A B C; 4: A B C D; 5: A B C D E; 6: A B C D E F; 7: A B C D E F G; 8: A B C D E F G H;
    9: A B C D E F G H I; 10: A B C D E F G H I J; 11: A B C D E F G H I J K;
    14: A B C D E F G H I J K L M N; 15: A B C D E F G H I J K L M N O;
}
