//! Finding the kernels of a shared library that is loaded.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The address of the first bundle of kernels in the file at `path`, which holds `function`.
#[inline]
pub(crate) fn bundle(path: &Path, function: *mut c_void) -> Option<*mut c_void> {
    Some(base(function)?.wrapping_byte_add(first_bundle(path)?))
}

/// Where the shared library that holds `address` is mapped.
#[inline]
fn base(address: *mut c_void) -> Option<*mut c_void> {
    unsafe extern "C" {
        fn dladdr(address: *const c_void, info: *mut [*mut c_void; 4]) -> c_int;
    }
    let mut info = [std::ptr::null_mut(); 4];
    // SAFETY: a `Dl_info` is four pointers.
    (unsafe { dladdr(address, &mut info) } != 0).then_some(info[1])
}

/// The offset in memory of an ELF64 file's `.hip_fatbin` section, if that starts with a bundle.
#[inline]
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
