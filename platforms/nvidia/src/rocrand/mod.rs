//! rocRAND on cuRAND.
//!
//! cuRAND lacks Threefry, MRG31k3p, LFSR113 and half precision, and its quasi-random engines fill
//! only integers of their own width. Those give [`rocrand_status::UNSUPPORTED`] or are not exported.

mod curand;
mod generate;
mod generator;

use rocm_core::{Export, Result};
use rocrand_sys::rocrand_status;

/// The result of a step of a rocRAND function.
type Outcome<T = ()> = Result<T, rocrand_status>;

pointers!(rocrand_status::ROCRAND_STATUS_NOT_CREATED);

/// The functions of rocRAND that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    curand::CURAND.open()?;
    Ok([generator::exports(), generate::exports()].concat())
}

/// rocRAND's code for a failure of the driver.
fn internal<E>(_: E) -> rocrand_status {
    rocrand_status::ROCRAND_STATUS_INTERNAL_ERROR
}
