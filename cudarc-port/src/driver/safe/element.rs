//! The type of a slice's elements, at run time.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// A type, and what other types may do with its bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct ElementType {
    id: TypeId,
    pub(super) name: &'static str,
    pub(super) size: usize,
}

impl PartialEq for ElementType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl ElementType {
    pub(super) fn of<T>() -> Self {
        Self {
            id: id_without_lifetimes::<T>(),
            name: type_name::<T>(),
            size: size_of::<T>(),
        }
    }

    pub(super) fn is<T: 'static>(self) -> bool {
        self.id == TypeId::of::<T>()
    }

    /// Whether every bit pattern is known to be valid: the type is a number, or an array of
    /// built-in ones.
    pub(super) fn takes_any_bits(self) -> bool {
        const BUILT_IN: [&str; 14] = [
            "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
            "f32", "f64",
        ];
        // An array has no identifier that covers every length. Its name is `[element; length]`,
        // and the name of a type that is not built in starts with its crate's.
        let innermost = self.name.trim_start_matches('[').split(';').next();
        let others = [
            TypeId::of::<half::f16>(),
            TypeId::of::<half::bf16>(),
            #[cfg(feature = "f8")]
            TypeId::of::<float8::F8E4M3>(),
            #[cfg(feature = "f8")]
            TypeId::of::<float8::F8E5M2>(),
            #[cfg(feature = "f4")]
            TypeId::of::<float4::F4E2M1x2>(),
            #[cfg(feature = "f4")]
            TypeId::of::<float4::E8M0>(),
            #[cfg(feature = "cufft")]
            TypeId::of::<crate::cufft::sys::float2>(),
            #[cfg(feature = "cufft")]
            TypeId::of::<crate::cufft::sys::double2>(),
        ];
        innermost.is_some_and(|name| BUILT_IN.contains(&name)) || others.contains(&self.id)
    }

    /// Whether an element stays valid when writes race, and its bytes come from different writes.
    pub(super) fn survives_races(self) -> bool {
        self.takes_any_bits() || self.is::<bool>()
    }
}

/// `TypeId::of`, for cudarc's signatures, which do not say that `T` is `'static`.
fn id_without_lifetimes<T>() -> TypeId {
    trait Marker {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }
    impl<T> Marker for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }
    let marker: &dyn Marker = &PhantomData::<T>;
    // SAFETY: only a lifetime changes, and the marker holds nothing that could outlive it.
    unsafe { std::mem::transmute::<&dyn Marker, &(dyn Marker + 'static)>(marker) }.id()
}
