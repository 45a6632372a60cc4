//! Which platform answers the ROCm calls of this process, and how to choose it.
//!
//! The choice is shared with `hip`, and the first call into either crate makes it. A program that
//! uses both and has a stand-in needs this crate's feature for that stand-in too.

pub use rocm_core::platform::{Choice, Platform, allow_cpu_fallback, select};

use crate::Result;

/// The platform in use, and why. The first call makes the choice.
///
/// # Errors
/// If the platform asked for is unknown, not built in, or absent.
pub fn current() -> Result<&'static Choice> {
    #[cfg(feature = "cpu")]
    rocm_core::platform::register(&rocm_cpu::PROVIDER);
    #[cfg(feature = "nvidia")]
    rocm_core::platform::register(&rocm_nvidia::PROVIDER);
    // `hip` may have stand-ins that this crate lacks, and they must be among the candidates.
    #[cfg(feature = "hip")]
    hip::platform::current()?;
    rocm_core::platform::current()
}
