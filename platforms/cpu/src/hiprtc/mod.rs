//! HIP's run-time compiler on the host.

use rocm_core::Export;

pub(crate) fn exports() -> Vec<Export> {
    Vec::new()
}

/// The HIP runtime's functions that load modules and launch kernels.
pub(crate) fn hip_exports() -> Vec<Export> {
    Vec::new()
}
