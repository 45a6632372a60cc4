//! Which GPUs an install of rocBLAS has kernel files for.
//!
//! rocBLAS ends the process when it finds none for the GPU, so this looks first.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use hip::interop::KernelFiles;
use hip::{Device, Library, Result};

/// The architectures, such as `gfx942`, that rocBLAS has kernel files for. It looks where
/// `ROCBLAS_TENSILE_LIBPATH` says or else beside the library, and starts no GPU work.
///
/// `None` means that the files are laid out in a way that it does not know.
///
/// # Errors
/// If rocBLAS is not installed.
pub fn installed_architectures() -> Result<Option<Vec<String>>> {
    Ok(KernelFiles::find(Library::Rocblas)?.map(KernelFiles::into_architectures))
}

/// Fails if rocBLAS is known to have no kernels for `device`. Every routine starts with this.
///
/// # Errors
/// `MissingKernels`, naming the GPU and the architectures installed; or if rocBLAS
/// is not installed.
pub fn check_kernels(device: &Device) -> Result<()> {
    match KernelFiles::find(Library::Rocblas)? {
        Some(files) => files.check(*device, || architecture_for(device)),
        None => Ok(()),
    }
}

/// The architecture that rocBLAS takes `device` for, if it tells. Gentoo and NixOS patch this very
/// function, so that a GPU runs on a relative's kernels.
fn architecture_for(device: &Device) -> Option<String> {
    /// libstdc++'s `std::string`, which keeps a text of up to 15 bytes within itself.
    #[repr(C)]
    struct ShortString {
        start: *const u8,
        len: usize,
        text: [u8; 16],
    }
    type Name = unsafe extern "C" fn(c_int) -> ShortString;
    // The `B5cxx11` says that it returns that string. Later releases take the device's number.
    const NAMES: [&str; 2] = [
        "_Z30rocblas_internal_get_arch_nameB5cxx11i",
        "_Z30rocblas_internal_get_arch_nameB5cxx11v",
    ];

    rocm_core::platform::library_path(Library::Rocblas).ok()??;
    let address = NAMES
        .iter()
        .find_map(|it| Library::Rocblas.internal_function(it))?;
    device.make_current().ok()?;
    let _call = rocm_core::VendorCall::begin().ok()?;
    // SAFETY: the mangled name fixes the signature, a surplus integer argument is ignored, and C++
    // returns a string as C returns a struct of its size, through the caller's memory.
    let name = unsafe { std::mem::transmute::<NonNull<c_void>, Name>(address)(device.as_raw()) };
    let text = name.text[..15].get(..name.len)?;
    String::from_utf8(text.to_vec()).ok()
}
