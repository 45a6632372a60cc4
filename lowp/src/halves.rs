//! Slices of `f16` and `bf16` as sources and targets of conversion.

use half::{bf16, f16};

use crate::codec::{F32_INFINITY, power_of_two};
use crate::traits::{Wide, private};

impl Wide for bf16 {}
impl private::Wide for bf16 {
    #[inline(always)]
    fn load(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn store(value: f32) -> Self {
        bf16::from_f32(value)
    }
}

impl Wide for f16 {}
impl private::Wide for f16 {
    // `half`'s own conversion branches, which keeps a loop around it from vectorising.
    #[inline(always)]
    fn load(self) -> f32 {
        let bits = u32::from(self.to_bits());
        let fields = bits & 0x7FFF;
        let magnitude = match fields {
            ..0x0400 => (fields as f32 * power_of_two(-24)).to_bits(),
            0x0400..0x7C00 => (fields << 13) + power_of_two(-15).to_bits(),
            _ => (fields << 13) | F32_INFINITY,
        };
        f32::from_bits(((bits & 0x8000) << 16) | magnitude)
    }

    #[inline(always)]
    fn store(value: f32) -> Self {
        f16::from_f32(value)
    }
}
