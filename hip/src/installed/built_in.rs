//! The kernels that a library launches through HIP, which crashes at one that it lacks.

use std::ffi::c_void;

use rocm_core::{Library, Symbol};

use super::{check_archives, is_about_missing_kernels, mapped, no_kernels};
use crate::runtime::output;
use crate::sync::{Mutex, Rank};
use crate::{Device, Error, Result, call, sys};

/// Checks that the library of `function` has kernels for `device`.
///
/// If they are in archives, the device's must be installed. If they are in the library's own file,
/// HIP must load one of a sample. Any other library passes.
///
/// # Errors
/// [`MissingKernels`](crate::ErrorKind::MissingKernels) if it has none, or if it cannot be loaded.
pub fn check_built_in_kernels(function: &Symbol, device: Device) -> Result<()> {
    static PASSED: Mutex<Vec<(Library, Device)>> = Mutex::new(Rank::Table, Vec::new());

    let library = function.library();
    if PASSED.lock().contains(&(library, device)) {
        return Ok(());
    }
    let (path, function) = (
        rocm_core::platform::library_path(library)?,
        function.address()?,
    );
    if !check_archives(library, device)?
        && let Some(bundles) = path.and_then(|path| mapped::sample_bundles(&path, function))
        // SAFETY: they are bundles, in a library that stays mapped.
        && let Some(error) = unsafe { refusal(bundles, device) }
    {
        return Err(no_kernels(error, library, device));
    }
    PASSED.lock().push((library, device));
    Ok(())
}

/// HIP's error, if it finds no code for `device` in any of `bundles`.
///
/// # Safety
/// Each is the address of a whole offload bundle.
unsafe fn refusal(bundles: [*const c_void; 3], device: Device) -> Option<Error> {
    let mut last = None;
    for bundle in bundles {
        // SAFETY: the caller's promise. Nothing in the module is run, and then it is ours to unload.
        let load = || unsafe {
            let module = output(|out| call!(sys::hipModuleLoadData(out, bundle)))?;
            call!(sys::hipModuleUnload(module))
        };
        last = Some(device.visit(load).err().filter(is_about_missing_kernels)?);
    }
    last
}
