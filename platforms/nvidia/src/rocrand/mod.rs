//! rocRAND on cuRAND.

use rocm_core::{Export, Result};

/// The functions of rocRAND that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    Ok(Vec::new())
}
