//! rocSPARSE on cuSPARSE.

use rocm_core::{Export, Result};

/// The functions of rocSPARSE that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}
