//! Noticing kernels that were not launched, which rocSPARSE reports as a success.

use hip::interop::{check, function};
use hip::sys::{hipError_t, hipGetLastError};
use hip::{ErrorKind, Result};

/// Makes `calls`, and fails if HIP has no kernel for one of them, or refused its grid.
#[inline]
pub(crate) fn watched<R>(calls: impl FnOnce() -> Result<R>) -> Result<R> {
    let take = function(&hipGetLastError)?;
    // SAFETY: it takes no arguments.
    let (_earlier, result, status) = (unsafe { take() }, calls()?, unsafe { take() });
    let Err(error) = check(status, &hipGetLastError) else {
        return Ok(result);
    };
    if error.kind() == ErrorKind::MissingKernels
        || status == hipError_t::hipErrorInvalidConfiguration
    {
        return Err(error.context("rocSPARSE could not launch a kernel"));
    }
    Ok(result)
}
