//! Whether an installed library has kernels for a GPU.
//!
//! Without them rocBLAS aborts and HIP crashes, so these checks come before the first call. Each
//! refuses only what is known to fail, and passes whatever it does not recognise.

mod archives;
mod built_in;
mod mapped;
mod tensile;

pub use archives::check_archives;
pub use built_in::check_built_in_kernels;
use rocm_core::Packaging;
pub use tensile::KernelFiles;

use crate::runtime::explain_missing_kernels;
use crate::sys::{hipError_t, hipGetLastError};
use crate::{Device, Error, ErrorKind, Library, Properties, Result, runtime};

/// Marks `error` as one about `library`'s lack of kernels for `device`, and says what to install.
pub fn no_kernels(error: Error, library: Library, device: Device) -> Error {
    let Properties { name, arch, .. } = device.properties();
    let cause = format_args!("{library} has no kernels for {name} ({arch})");
    let advice = Packaging::current().kernels_advice(library, arch);
    explain_missing_kernels(error.context(cause), &advice)
}

/// Whether HIP has refused code for not being the device's. It calls the code of a library whose
/// device package is absent an invalid image.
pub(crate) fn is_about_missing_kernels(error: &Error) -> bool {
    let invalid = i64::from(hipError_t::hipErrorInvalidImage.0);
    error.kind() == ErrorKind::MissingKernels
        || error.vendor_status().is_some_and(|it| it.code == invalid)
}

/// Makes `calls` of `library`, which does not look whether HIP has launched its kernels.
///
/// # Errors
/// Those of `calls`; if HIP has no kernel for one of their launches, or has refused its grid.
#[inline]
pub fn check_launches<R>(
    library: Library,
    device: Device,
    calls: impl FnOnce() -> Result<R>,
) -> Result<R> {
    // SAFETY: it takes no arguments.
    let take_last_error = || Ok::<_, Error>(unsafe { runtime::function(&hipGetLastError)?() });
    let (_earlier, result, status) = (take_last_error()?, calls()?, take_last_error()?);
    match runtime::check(status, &hipGetLastError) {
        Err(error) if is_about_missing_kernels(&error) => Err(no_kernels(error, library, device)),
        Err(error) if status == hipError_t::hipErrorInvalidConfiguration => {
            Err(error.context(format_args!("{library} could not launch a kernel")))
        }
        _ => Ok(result),
    }
}

/// The names in `folder`, unless it cannot be listed.
fn names(folder: &std::path::Path) -> Option<Vec<String>> {
    let entries = folder.read_dir().ok()?.flatten();
    Some(Vec::from_iter(entries.map(|entry| {
        entry.file_name().to_string_lossy().into_owned()
    })))
}
