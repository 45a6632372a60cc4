//! Finding the kernels of a shared library that is loaded.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The address of the first bundle of kernels in the file at `path`, which holds `function`.
#[inline]
pub(crate) fn bundle(path: &Path, function: *mut c_void) -> Option<*mut c_void> {
    const MAGICS: [&[u8]; 2] = [b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];
    let library = base(function)?;
    let start = library.wrapping_byte_add(section_offset(path)?);
    // An upgrade may have replaced the file, so the library itself has the last word.
    let ends = [start, start.wrapping_byte_add(MAGICS[0].len() - 1)];
    if ends.map(base) != [Some(library); 2] {
        return None;
    }
    // SAFETY: both ends are in segments of the library, which is never unloaded.
    let head = unsafe { start.cast::<[u8; MAGICS[0].len()]>().read() };
    let is_bundle = MAGICS.iter().any(|magic| head.starts_with(magic));
    is_bundle.then_some(start)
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

/// The offset in memory of an ELF64 file's `.hip_fatbin` section.
#[inline]
fn section_offset(path: &Path) -> Option<usize> {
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
    usize::try_from(section(index, 0x10, 8)?).ok()
}
