//! hipBLASLt on cuBLASLt.

use rocm_core::{Export, Result};

/// The functions of hipBLASLt that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}
