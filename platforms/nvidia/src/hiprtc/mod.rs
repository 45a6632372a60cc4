//! hiprtc on NVRTC.

use rocm_core::{Export, Result};

/// The functions of hiprtc that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}

/// The HIP runtime's functions for modules and launches that this platform has.
pub(crate) fn hip_exports() -> Vec<Export> {
    Vec::new()
}
