//! What kernels call Rust's types.

/// A type with a name in CUDA C++.
pub trait CudaTypeName {
    /// That name.
    const NAME: &'static str;
}

macro_rules! names {
    ($($(#[$gate:meta])? $type:ty = $name:literal,)*) => {$(
        $(#[$gate])?
        impl CudaTypeName for $type {
            const NAME: &'static str = $name;
        }
    )*};
}

names! {
    bool = "bool", f32 = "float", f64 = "double", isize = "intptr_t", usize = "size_t",
    i8 = "char", i16 = "short", i32 = "int", i64 = "long",
    u8 = "unsigned char", u16 = "unsigned short", u32 = "unsigned int", u64 = "unsigned long",
    half::f16 = "__half", half::bf16 = "__nv_bfloat16",
    #[cfg(feature = "f8")] float8::F8E4M3 = "__nv_fp8_e4m3",
    #[cfg(feature = "f8")] float8::F8E5M2 = "__nv_fp8_e5m2",
    #[cfg(feature = "f4")] float4::F4E2M1 = "__nv_fp4_e2m1",
    #[cfg(feature = "f4")] float4::F4E2M1x2 = "__nv_fp4x2_e2m1",
    #[cfg(feature = "f4")] float4::E8M0 = "__nv_fp8_e8m0",
}
