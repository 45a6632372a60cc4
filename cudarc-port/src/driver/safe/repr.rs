//! What device memory and kernel arguments can hold.

/// A type that a kernel can take by value, and that can be copied to and from a device.
///
/// # Safety
/// It has C's layout and no interior mutability, and a copy of its bytes is a value in its own
/// right, on any thread.
pub unsafe trait DeviceRepr {}

/// A type whose zero bytes are a value.
///
/// # Safety
/// They are.
pub unsafe trait ValidAsZeroBits {}

macro_rules! plain {
    ($($(#[$gate:meta])? $type:ty,)*) => {$(
        $(#[$gate])?
        // SAFETY: it is made of numbers alone.
        unsafe impl DeviceRepr for $type {}
        $(#[$gate])?
        // SAFETY: as above.
        unsafe impl ValidAsZeroBits for $type {}
    )*};
}

plain! {
    bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize,
    half::f16, half::bf16, f32, f64,
    #[cfg(feature = "f8")] float8::F8E4M3,
    #[cfg(feature = "f8")] float8::F8E5M2,
    #[cfg(feature = "f4")] float4::F4E2M1,
    #[cfg(feature = "f4")] float4::F4E2M1x2,
    #[cfg(feature = "f4")] float4::E8M0,
    #[cfg(feature = "cufft")] crate::cufft::sys::float2,
    #[cfg(feature = "cufft")] crate::cufft::sys::double2,
}

// SAFETY: an array is its elements.
unsafe impl<T: DeviceRepr, const N: usize> DeviceRepr for [T; N] {}
// SAFETY: as above.
unsafe impl<T: ValidAsZeroBits, const N: usize> ValidAsZeroBits for [T; N] {}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        // SAFETY: a tuple is its elements, and padding.
        unsafe impl<$first: ValidAsZeroBits, $($rest: ValidAsZeroBits),*> ValidAsZeroBits
            for ($first, $($rest),*) {}
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
