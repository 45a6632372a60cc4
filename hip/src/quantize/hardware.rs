//! Which low-precision formats a device's matrix units have.

use crate::Properties;

/// Which pair of FP8 types a device computes with. The same byte means different numbers in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fp8Flavor {
    /// [`lowp::F8E4M3`] and [`lowp::F8E5M2`]: gfx950, gfx12, and NVIDIA's sm_89 and later.
    Ocp,
    /// [`lowp::F8E4M3Fnuz`] and [`lowp::F8E5M2Fnuz`]: gfx942.
    Fnuz,
}

impl Properties {
    /// The FP8 types that it multiplies, or `None` if it has none or is not known to have any.
    /// Storing, casting and quantising work for every type on every device.
    pub fn fp8(&self) -> Option<Fp8Flavor> {
        let number = |prefix| self.arch.strip_prefix(prefix)?.parse::<u32>().ok();
        match (number("gfx"), number("sm_")) {
            (Some(940..=942), _) => Some(Fp8Flavor::Fnuz),
            (Some(950 | 1200..=1299), _) | (_, Some(89..)) => Some(Fp8Flavor::Ocp),
            _ => None,
        }
    }

    /// Whether it is known to multiply MX matrices as they are, as gfx950 does.
    pub fn has_mx(&self) -> bool {
        self.arch == "gfx950"
    }
}
