//! The operating system's loader and folders.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

pub(super) use self::host::{already_loaded, linkage};

/// An open library. It is never closed: its threads and exit handlers outlive any owner.
pub(crate) struct Handle(ManuallyDrop<libloading::Library>);

impl Handle {
    fn new(library: impl Into<libloading::Library>) -> Self {
        Self(ManuallyDrop::new(library.into()))
    }

    pub(super) fn address(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the symbol is only read as an untyped address.
        let symbol = unsafe { self.0.get::<*mut c_void>(name.as_bytes()) };
        NonNull::new(*symbol.ok()?)
    }
}

pub(super) fn open(path: &Path) -> Result<Handle, libloading::Error> {
    // SAFETY: this runs the initialisers of a ROCm library that the user installed, and we trust
    // the vendor's libraries.
    #[cfg(not(windows))]
    let library = unsafe { libloading::Library::new(path) };
    // SAFETY: as above. The flag makes Windows look for dependencies beside the file.
    #[cfg(windows)]
    let library = unsafe {
        use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
        Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH)
    };
    library.map(Handle::new)
}

/// Loads `soname` from wherever the loader is configured to look, and returns its file.
pub(super) fn ask_loader(soname: &str) -> Option<PathBuf> {
    // Unit tests must not see the machine's own ROCm, and Windows's path was searched already.
    if cfg!(any(test, windows)) {
        return None;
    }
    open(Path::new(soname)).ok()?;
    already_loaded(soname).map(|(_, path)| path)
}

/// A path below the root folder. Unit tests run in a made-up one, their working directory.
pub(super) fn system_path(relative: &str) -> PathBuf {
    let root = if cfg!(test) {
        std::env::current_dir().unwrap_or_default()
    } else {
        "/".into()
    };
    root.join(relative)
}

#[cfg(target_os = "linux")]
mod host {
    use std::ffi::{CStr, OsStr, c_char};
    use std::fs::File;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use elf::{ElfStream, abi, endian::NativeEndian};
    use libc::{RTLD_DI_LINKMAP, RTLD_LAZY, RTLD_NOLOAD, dlinfo};
    use libloading::os::unix::Library;

    use super::Handle;

    /// The start of `struct link_map` in `<link.h>`.
    #[repr(C)]
    struct LinkMap {
        address: usize,
        name: *const c_char,
    }

    /// The library of this soname and its file, if the process holds it already.
    pub(crate) fn already_loaded(soname: &str) -> Option<(Handle, PathBuf)> {
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        let library = unsafe { Library::open(Some(soname), RTLD_LAZY | RTLD_NOLOAD) };
        let raw = library.ok()?.into_raw();
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: `raw` is an open handle, and this request writes one pointer.
        if unsafe { dlinfo(raw, RTLD_DI_LINKMAP, (&raw mut map).cast()) } != 0 {
            return None;
        }
        // SAFETY: the loader keeps the entry and its terminated name while `raw` is open, and
        // `raw` came from `into_raw`.
        let (name, library) = unsafe { (CStr::from_ptr((*map).name), Library::from_raw(raw)) };
        let path = std::path::absolute(OsStr::from_bytes(name.to_bytes())).ok()?;
        Some((Handle::new(library), path))
    }

    /// A file's soname and those that it links, if they can be read.
    pub(crate) fn linkage(path: &Path) -> Option<(Option<String>, Vec<String>)> {
        let mut file = ElfStream::<NativeEndian, _>::open_stream(File::open(path).ok()?).ok()?;
        let entries: Vec<_> = file.dynamic().ok()??.iter().collect();
        let sections = file.section_headers();
        let dynamic = sections
            .iter()
            .find(|section| section.sh_type == abi::SHT_DYNAMIC)?;
        let strings = *sections.get(dynamic.sh_link as usize)?;
        let strings = file.section_data_as_strtab(&strings).ok()?;
        let names = |tag| {
            let tagged = entries.iter().filter(move |entry| entry.d_tag == tag);
            tagged.filter_map(|entry| Some(strings.get(entry.d_val() as usize).ok()?.to_owned()))
        };
        Some((
            names(abi::DT_SONAME).next(),
            names(abi::DT_NEEDED).collect(),
        ))
    }
}

#[cfg(not(target_os = "linux"))]
mod host {
    use std::path::{Path, PathBuf};

    use super::Handle;

    #[cfg(windows)]
    pub(crate) fn already_loaded(soname: &str) -> Option<(Handle, PathBuf)> {
        use std::os::windows::ffi::OsStringExt;

        use libloading::os::windows::Library;

        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetModuleFileNameW(module: isize, name: *mut u16, capacity: u32) -> u32;
        }

        let raw = Library::open_already_loaded(soname).ok()?.into_raw();
        let mut name = vec![0; 1 << 15];
        // SAFETY: `raw` is an open module that came from `into_raw`, and `name` has that capacity.
        let (length, library) = unsafe {
            (
                GetModuleFileNameW(raw, name.as_mut_ptr(), name.len() as u32),
                Library::from_raw(raw),
            )
        };
        let path = std::ffi::OsString::from_wide(&name[..length as usize]);
        Some((Handle::new(library), path.into()))
    }

    /// ROCm exists for Linux and Windows only.
    #[cfg(not(windows))]
    pub(crate) fn already_loaded(_soname: &str) -> Option<(Handle, PathBuf)> {
        None
    }

    /// Only ELF files have a soname.
    pub(crate) fn linkage(_path: &Path) -> Option<(Option<String>, Vec<String>)> {
        None
    }
}
