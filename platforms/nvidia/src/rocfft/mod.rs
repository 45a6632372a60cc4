//! rocFFT on cuFFT.

use rocm_core::{Export, Result};

/// The functions of rocFFT that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}
