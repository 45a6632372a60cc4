//! The sections of a shared library, in its file and in memory.

use std::ffi::c_void;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// No section that is read from the file is larger.
const MAX_SECTION: u64 = 1 << 20;

/// Where a section lies.
struct Section {
    address: u64,
    offset: u64,
    size: u64,
}

fn read(mut file: &File, at: u64, len: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(len.min(MAX_SECTION)).ok()?];
    file.seek(SeekFrom::Start(at)).ok()?;
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// The section `name` of a little-endian ELF64 file.
fn section(file: &File, name: &str) -> Option<Section> {
    let field = |at, len| {
        let digits = read(file, at, len)?.into_iter().rev();
        Some(digits.fold(0, |number, digit| number << 8 | u64::from(digit)))
    };
    let (table, count) = (field(0x28, 8)?, field(0x3c, 2)?);
    let header = |index: u64, at: u64, len| field(table.checked_add(index * 64 + at)?, len);
    let (names, name) = (header(field(0x3e, 2)?, 0x18, 8)?, format!("{name}\0"));
    let index = (0..count).find(|&index| {
        let own = |at| read(file, names.saturating_add(at), name.len() as u64);
        header(index, 0, 4).and_then(own).as_deref() == Some(name.as_bytes())
    })?;
    Some(Section {
        address: header(index, 0x10, 8)?,
        offset: header(index, 0x18, 8)?,
        size: header(index, 0x20, 8)?,
    })
}

/// The bytes of the section `name` in the file at `path`.
pub(super) fn contents(path: &Path, name: &str) -> Option<Vec<u8>> {
    let file = File::open(path).ok()?;
    let Section { offset, size, .. } = section(&file, name)?;
    read(&file, offset, size)
}

/// The addresses of the first, the middle and the last bundle of kernels in the library at `path`,
/// which is loaded and holds `function`. It is `None` unless all are bundles.
pub(super) fn sample_bundles(path: &Path, function: *mut c_void) -> Option<[*const c_void; 3]> {
    /// What the compiler registers with HIP for each source file.
    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Wrapper {
        magic_and_version: u64,
        bundle: *const c_void,
        unused: usize,
    }
    const MAGICS: [&[u8]; 2] = [b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];

    let library = base(function)?;
    let Section { address, size, .. } = section(&File::open(path).ok()?, ".hipFatBinSegment")?;
    let first = library
        .wrapping_byte_add(address as usize)
        .cast::<Wrapper>();
    let last = (size as usize / size_of::<Wrapper>()).checked_sub(1)?;
    let bundle = |index| {
        // SAFETY: any bytes are a `Wrapper`.
        let bundle = unsafe { read_within(library, first.wrapping_add(index)) }?.bundle;
        // SAFETY: any bytes are an array of bytes.
        let head = unsafe { read_within(library, bundle.cast::<[u8; MAGICS[0].len()]>()) }?;
        MAGICS
            .iter()
            .any(|it| head.starts_with(it))
            .then_some(bundle)
    };
    Some([bundle(0)?, bundle(last / 2)?, bundle(last)?])
}

/// The value at `start`, if it lies within `library`. An upgrade may have replaced the library's
/// file, so an address from there proves nothing.
///
/// # Safety
/// Any bytes are a valid `T`.
unsafe fn read_within<T>(library: *const c_void, start: *const T) -> Option<T> {
    let ends = [start, start.wrapping_byte_add(size_of::<T>() - 1)];
    let is_within = ends.iter().all(|end| base(end.cast()) == Some(library));
    // SAFETY: both ends are in segments of the library, which is never unloaded.
    is_within.then(|| unsafe { start.read_unaligned() })
}

/// Where the shared library that holds `address` is mapped.
#[cfg(target_os = "linux")]
fn base(address: *const c_void) -> Option<*const c_void> {
    unsafe extern "C" {
        fn dladdr(address: *const c_void, info: *mut [*const c_void; 4]) -> std::ffi::c_int;
    }
    let mut info = [std::ptr::null(); 4];
    // SAFETY: a `Dl_info` is four pointers.
    (unsafe { dladdr(address, &mut info) } != 0).then_some(info[1])
}

#[cfg(not(target_os = "linux"))]
fn base(_: *const c_void) -> Option<*const c_void> {
    None
}
