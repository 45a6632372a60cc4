//! RCCL on NCCL.

use rocm_core::{Export, Result};

/// The functions of RCCL that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}
