//! The sections of a shared library, in its file and in memory.

use std::ffi::c_void;
use std::fs::File;
use std::path::Path;

use elf::{ElfStream, endian::NativeEndian, section::SectionHeader};

use crate::format::bundle::{COMPRESSED_MAGIC, MAGIC};

/// The file at `path`, and its section `name`.
fn section(path: &Path, name: &str) -> Option<(ElfStream<NativeEndian, File>, SectionHeader)> {
    let mut file = ElfStream::open_stream(File::open(path).ok()?).ok()?;
    let section = *file.section_header_by_name(name).ok()??;
    Some((file, section))
}

/// The bytes of the section `name` in the file at `path`.
pub(super) fn contents(path: &Path, name: &str) -> Option<Vec<u8>> {
    let (mut file, section) = section(path, name)?;
    Some(file.section_data(&section).ok()?.0.to_vec())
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

    let library = base(function)?;
    let (_, wrappers) = section(path, ".hipFatBinSegment")?;
    let first = library
        .wrapping_byte_add(wrappers.sh_addr as usize)
        .cast::<Wrapper>();
    let last = (wrappers.sh_size as usize / size_of::<Wrapper>()).checked_sub(1)?;
    let bundle = |index| {
        // SAFETY: any bytes are a `Wrapper`.
        let bundle = unsafe { read_within(library, first.wrapping_add(index)) }?.bundle;
        // SAFETY: any bytes are an array of bytes.
        let head = unsafe { read_within(library, bundle.cast::<[u8; MAGIC.len()]>()) }?;
        (head == MAGIC || head.starts_with(COMPRESSED_MAGIC)).then_some(bundle)
    };
    Some([bundle(0)?, bundle(last / 2)?, bundle(last)?])
}

/// The value at `start`, if it lies within `library`. An upgrade may have replaced the library's
/// file, so an address that was read from the file has to be checked.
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
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and has filled `info` if it does not return 0.
    unsafe {
        let is_found = libc::dladdr(address, info.as_mut_ptr()) != 0;
        is_found.then(|| info.assume_init().dli_fbase.cast_const())
    }
}

#[cfg(not(target_os = "linux"))]
fn base(_: *const c_void) -> Option<*const c_void> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[used]
    // SAFETY: no loader or linker gives a section of this name a meaning.
    #[unsafe(link_section = ".rocm_rs_test")]
    static MARK: [u8; 4] = *b"mark";

    #[test]
    fn a_section_is_read_by_its_name() {
        let program = std::env::current_exe().unwrap();
        assert_eq!(super::contents(&program, ".rocm_rs_test").unwrap(), MARK);
        assert_eq!(super::contents(&program, ".rocm_rs"), None);
    }
}
