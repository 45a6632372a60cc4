//! Whether a library has kernels for a GPU. HIP crashes when one is launched that it lacks.

use std::sync::Mutex;

use rocm_core::{Library, Symbol};

#[cfg(target_os = "linux")]
use super::format::mapped::bundle;
use crate::runtime::{explain_missing_kernels, lock, output};
use crate::sys::{self, hipError_t};
use crate::{Device, ErrorKind, Result, call};

static PASSED: Mutex<Vec<(Library, Device)>> = Mutex::new(Vec::new());

#[cfg(not(target_os = "linux"))]
fn bundle(_: &std::path::Path, _: *mut std::ffi::c_void) -> Option<*mut std::ffi::c_void> {
    None
}

/// Checks that the library of `function` has kernels for `device`.
///
/// It asks HIP to load the library's first bundle of kernels. A library that keeps its kernels in
/// other files passes, and so does any outside Linux.
///
/// # Errors
/// [`ErrorKind::MissingKernels`] if it has none, or if it cannot be loaded.
#[inline]
pub fn check_built_in_kernels(function: &Symbol, device: Device) -> Result<()> {
    let library = function.library();
    let mut passed = lock(&PASSED);
    if passed.contains(&(library, device)) {
        return Ok(());
    }
    let (path, function) = (
        rocm_core::platform::library_path(library)?,
        function.address()?,
    );
    if let Some(bundle) = path.and_then(|path| bundle(&path, function)) {
        // SAFETY: the library stays mapped, and has a bundle there, which is not run.
        let load = || unsafe { output(|out| call!(sys::hipModuleLoadData(out, bundle))) };
        match device.visit(load) {
            // SAFETY: the module is ours, and unused.
            Ok(module) => unsafe { call!(sys::hipModuleUnload(module)) }?,
            Err(error) => {
                let invalid = i64::from(hipError_t::hipErrorInvalidImage.0);
                let status = error.vendor_status().map(|status| status.code);
                if error.kind() != ErrorKind::MissingKernels && status != Some(invalid) {
                    return Err(error);
                }
                let crate::Properties { name, arch, .. } = device.properties();
                let cause = format_args!("{library} has no kernels for {name} ({arch})");
                let advice = format!("install a build of {library} that includes {arch}");
                return Err(explain_missing_kernels(error.context(cause), &advice));
            }
        }
    }
    passed.push((library, device));
    Ok(())
}
