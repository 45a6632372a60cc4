//! rocRAND on the host.

use rocm_core::Export;

pub(crate) fn exports() -> Vec<Export> {
    Vec::new()
}
