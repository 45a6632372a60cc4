//! The table of element types.

use crate::{Element, Encoding, Format, Fp8, MxElement};

element! {
    /// OCP FP8 with 4 exponent and 3 mantissa bits, as on gfx950 and gfx12: up to ±448, no infinity.
    #[doc(alias = "__hip_fp8_e4m3", alias = "float8_e4m3fn")]
    F8E4M3: 4, 3, 7, FiniteNan
}
element! {
    /// OCP FP8 with 5 exponent and 2 mantissa bits, as on gfx950 and gfx12: up to ±57344, and infinity.
    #[doc(alias = "__hip_fp8_e5m2", alias = "float8_e5m2", alias = "bf8")]
    F8E5M2: 5, 2, 15, Ieee
}
element! {
    /// gfx942's FP8 with 4 exponent and 3 mantissa bits: up to ±240, no infinity or negative zero.
    #[doc(alias = "__hip_fp8_e4m3_fnuz", alias = "float8_e4m3fnuz")]
    F8E4M3Fnuz: 4, 3, 8, Fnuz
}
element! {
    /// gfx942's FP8 with 5 exponent and 2 mantissa bits: up to ±57344, no infinity or negative zero.
    #[doc(alias = "__hip_fp8_e5m2_fnuz", alias = "float8_e5m2fnuz")]
    F8E5M2Fnuz: 5, 2, 16, Fnuz
}
element! {
    /// OCP FP6 with 2 exponent and 3 mantissa bits, in a byte: up to ±7.5, no NaN or infinity.
    #[doc(alias = "__hip_fp6_e2m3", alias = "float6_e2m3fn")]
    F6E2M3: 2, 3, 1, Finite
}
element! {
    /// OCP FP6 with 3 exponent and 2 mantissa bits, in a byte: up to ±28, no NaN or infinity.
    #[doc(alias = "__hip_fp6_e3m2", alias = "float6_e3m2fn", alias = "bf6")]
    F6E3M2: 3, 2, 3, Finite
}
element! {
    /// OCP FP4 with 2 exponent bits and 1 mantissa bit, in a byte: up to ±6, no NaN or infinity.
    #[doc(alias = "__hip_fp4_e2m1", alias = "float4_e2m1fn")]
    F4E2M1: 2, 1, 1, Finite
}
element! {
    /// The element of MXINT8: an `i8` that counts 64ths.
    ///
    /// Rounding saturates at ±127/64, so that it is symmetric; the code `0x80` still reads as −2.
    /// The magnitudes are those of a float with 1 exponent and 6 mantissa bits, which is how its
    /// [`Format`] describes it.
    #[doc(alias = "MXINT8")]
    MxInt8: 1, 6, 1, TwosComplement
}

floats!(F8E4M3 F8E5M2 F8E4M3Fnuz F8E5M2Fnuz F6E2M3 F6E3M2 F4E2M1);

macro_rules! flavors {
    ($($ocp:ident $fnuz:ident),*) => {$(
        flavors!($ocp: $ocp $fnuz);
        flavors!($fnuz: $ocp $fnuz);
    )*};
    ($name:ident: $ocp:ident $fnuz:ident) => {
        impl Fp8 for $name {
            type Ocp = $ocp;
            type Fnuz = $fnuz;
        }
    };
}

flavors!(F8E4M3 F8E4M3Fnuz, F8E5M2 F8E5M2Fnuz);
fp8!(F8E4M3, F8E4M3Fnuz: to_fnuz, from_ocp, "Magnitudes above 240 saturate, and zero loses its sign.");
fp8!(F8E5M2, F8E5M2Fnuz: to_fnuz, from_ocp, "Infinity becomes NaN, and zero loses its sign.");
fp8!(F8E4M3Fnuz, F8E4M3: to_ocp, from_fnuz, "Magnitudes below 2⁻⁶ lose a bit.");
fp8!(F8E5M2Fnuz, F8E5M2: to_ocp, from_fnuz, "Magnitudes below 2⁻¹⁴ lose a bit.");

macro_rules! ocp_floats {
    ($($name:ident)*) => {$(
        impl MxElement for $name {}

        impl $name {
            /// Negative zero.
            pub const NEG_ZERO: Self = Self(Self::FORMAT.sign_bit());
        }
    )*};
}

ocp_floats!(F8E4M3 F8E5M2 F6E2M3 F6E3M2 F4E2M1);

impl F8E5M2 {
    /// Positive infinity.
    pub const INFINITY: Self = Self::from_f32(f32::INFINITY);
    /// Negative infinity.
    pub const NEG_INFINITY: Self = Self::from_f32(f32::NEG_INFINITY);
}

impl MxElement for MxInt8 {}

impl MxInt8 {
    /// The most negative value, −2, which rounding never gives.
    pub const MIN: Self = Self(0x80);
}
