//! The compute capability, which is the same on every AMD GPU.

use cuda_dialect::CAPABILITY;

use crate::Result;

pub(crate) const BASE: usize = (CAPABILITY.0 * 10 + CAPABILITY.1) as usize;

/// A compute capability.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuArch {
    /// Its digits, such as 89.
    pub base: usize,
    /// A letter after them.
    pub suffix: Option<String>,
}

impl GpuArch {
    /// The one with these digits.
    pub fn new(base: usize) -> Self {
        Self { base, suffix: None }
    }

    /// Its digits.
    pub fn base(&self) -> usize {
        self.base
    }

    /// Its name, such as `sm_89`.
    pub fn to_nvcc_arch(&self) -> String {
        format!(
            "sm_{}{}",
            self.base,
            self.suffix.as_deref().unwrap_or_default()
        )
    }
}

/// The capability that the port reports for an AMD GPU, which is 8.9.
///
/// # Errors
/// Never.
pub fn detect_compute_cap() -> Result<GpuArch> {
    Ok(GpuArch::new(BASE))
}

/// The name of the capability with these digits.
pub fn get_gpu_arch_string(compute_cap: usize) -> String {
    GpuArch::new(compute_cap).to_nvcc_arch()
}
