//! Which GPUs an install of hipBLASLt has kernel files for.

use hip::interop::KernelFiles;
use hip::{Device, Library, Result};

/// The architectures, such as `gfx942`, that hipBLASLt has kernel files for. It looks where
/// `HIPBLASLT_TENSILE_LIBPATH` says or else beside the library, and starts no GPU work.
///
/// `None` means that the files are laid out in a way that it does not know.
///
/// # Errors
/// If hipBLASLt is not installed.
pub fn installed_architectures() -> Result<Option<Vec<String>>> {
    Ok(KernelFiles::find(Library::Hipblaslt)?.map(KernelFiles::into_architectures))
}

/// Fails if hipBLASLt is known to have no kernels for `device`, as
/// [`BlasLt::new`](crate::BlasLt::new) does.
///
/// # Errors
/// `MissingKernels`, naming the GPU and the architectures installed; or if hipBLASLt
/// is not installed.
pub fn check_kernels(device: &Device) -> Result<()> {
    match KernelFiles::find(Library::Hipblaslt)? {
        Some(files) => files.check(*device, || None),
        None => Ok(()),
    }
}
