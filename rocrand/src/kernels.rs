//! Whether a library has kernels for a GPU. HIP crashes when one is launched that it lacks.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hip::interop::{explain_missing_kernels, output};
use hip::sys::{self, hipError_t};
use hip::{Device, ErrorKind, Result, call};
use rocm_core::{Library, Symbol};

/// Fails if HIP finds nothing for `device`, which is current, in the first bundle of kernels in
/// `library`, the library of `function`. One that keeps its kernels elsewhere passes.
pub(crate) fn check(library: Library, function: &Symbol, device: Device) -> Result<()> {
    static PASSED: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    let mut passed = PASSED.lock().unwrap_or_else(PoisonError::into_inner);
    if passed.contains(&device) {
        return Ok(());
    }
    let path = rocm_core::platform::library_path(library)?;
    let bundle = (path.as_deref().and_then(first_bundle)).zip(base(function.address()?));
    if let Some((offset, base)) = bundle {
        let bundle = base.wrapping_byte_add(offset);
        // SAFETY: the library stays mapped, and has a bundle there, which is not run.
        match unsafe { output(|out| call!(sys::hipModuleLoadData(out, bundle))) } {
            // SAFETY: the module is ours, and unused.
            Ok(module) => unsafe { call!(sys::hipModuleUnload(module)) }?,
            Err(error) => {
                let invalid = i64::from(hipError_t::hipErrorInvalidImage.0);
                let status = error.vendor_status().map(|status| status.code);
                if error.kind() != ErrorKind::MissingKernels && status != Some(invalid) {
                    return Err(error);
                }
                let hip::Properties { name, arch, .. } = device.properties();
                let cause = format_args!("{library} has no kernels for {name} ({arch})");
                let advice = format!("install a build of {library} that includes {arch}");
                return Err(explain_missing_kernels(error.context(cause), &advice));
            }
        }
    }
    passed.push(device);
    Ok(())
}

/// Where the shared library that holds `address` is mapped.
fn base(address: *mut c_void) -> Option<*mut c_void> {
    unsafe extern "C" {
        fn dladdr(address: *const c_void, info: *mut [*mut c_void; 4]) -> c_int;
    }
    let mut info = [std::ptr::null_mut(); 4];
    // SAFETY: a `Dl_info` is four pointers.
    (unsafe { dladdr(address, &mut info) } != 0).then_some(info[1])
}

/// The offset in memory of an ELF64 file's `.hip_fatbin` section, if that starts with a bundle.
fn first_bundle(path: &Path) -> Option<usize> {
    let file = File::open(path).ok()?;
    let field = |at: u64, len: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..len], at).ok()?;
        Some(u64::from_le_bytes(bytes))
    };
    let holds = |at: u64, text: &[u8]| {
        let mut found = vec![0; text.len()];
        file.read_exact_at(&mut found, at).is_ok() && found == text
    };
    let (table, count) = (field(0x28, 8)?, field(0x3c, 2)?);
    let section = |index: u64, at: u64, len| field(table.checked_add(index * 64 + at)?, len);
    let names = section(field(0x3e, 2)?, 0x18, 8)?;
    let index = (0..count).find(|&index| {
        section(index, 0, 4).is_some_and(|at| holds(names.saturating_add(at), b".hip_fatbin\0"))
    })?;
    let (address, start) = (section(index, 0x10, 8)?, section(index, 0x18, 8)?);
    let is_bundle = holds(start, b"__CLANG_OFFLOAD_BUNDLE__") || holds(start, b"CCOB");
    usize::try_from(address)
        .ok()
        .filter(|&it| is_bundle && it != 0)
}
