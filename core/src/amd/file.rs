//! One library file, and whether it belongs to ROCm 7.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};

use super::name::{Naming, version_key};
use super::os;
use crate::{Error, ErrorKind, Library, Result};

/// A library on disk, described without running any of it.
#[derive(Debug)]
pub(super) struct LibraryFile {
    pub(super) path: PathBuf,
    /// The name that the file gives itself, or failing that its file name.
    pub(super) soname: String,
    /// The sonames of the libraries that it links.
    pub(super) needed: Vec<String>,
}

impl LibraryFile {
    pub(super) fn read(path: PathBuf) -> Self {
        let (soname, needed) = os::linkage(&path).unwrap_or_default();
        let soname = soname.unwrap_or_else(|| file_name(&path));
        Self {
            path,
            soname,
            needed,
        }
    }

    pub(super) fn is(&self, stem: &str, major: u32) -> bool {
        Naming::HOST.matches(&self.soname, stem)
            && match Naming::HOST.parse(&self.soname) {
                Some((_, Some(found))) => found == major,
                // Only HIP's own files carry a version on Windows.
                _ => Naming::HOST == Naming::Windows,
            }
    }

    /// Refuses a version that the bindings do not fit. Several libraries kept their soname from
    /// ROCm 6 to 7, so the HIP that they link is judged too.
    pub(super) fn check(&self, library: Library) -> Result<()> {
        let (hip, hip_major) = Library::Hip.sonames()[0];
        let other_hip = self.needed.iter().find(|needed| {
            Naming::HOST.matches(needed, hip) && **needed != Naming::HOST.soname(hip, hip_major)
        });
        let fits = library
            .sonames()
            .iter()
            .any(|&(stem, major)| self.is(stem, major));
        let (found, wanted) = match other_hip {
            _ if !fits => (format!("is {}", self.soname), wanted(library)),
            Some(other) => (format!("was built for {other}"), wanted(Library::Hip)),
            None => return Ok(()),
        };
        let path = self.path.display();
        let message =
            format!("{library} at {path} {found}, but these crates need ROCm 7's {wanted}");
        Err(Error::new(ErrorKind::UnsupportedVersion, message)
            .with_hint("install a ROCm release that ships HIP 7, and set ROCM_PATH to it"))
    }
}

/// The sonames that would do for `library`, for messages.
pub(super) fn wanted(library: Library) -> String {
    let sonames = library.sonames().iter();
    let names: Vec<_> = sonames
        .map(|&(stem, major)| Naming::HOST.soname(stem, major))
        .collect();
    names.join(" or ")
}

/// The copy of `library` that this process holds already, in whatever version.
pub(super) fn already_loaded(library: Library) -> Option<(os::Handle, LibraryFile)> {
    let mut sonames = library.sonames().to_vec();
    if library == Library::Hip {
        // A second runtime beside the first would share none of its devices' state.
        let (stem, major) = sonames[0];
        sonames.extend((major - 3..=major + 5).map(|other| (stem, other)));
    }
    sonames.into_iter().find_map(|(stem, major)| {
        let soname = Naming::HOST.soname(stem, major);
        let (handle, path) = os::already_loaded(&soname)?;
        Some((
            handle,
            LibraryFile {
                soname,
                ..LibraryFile::read(path)
            },
        ))
    })
}

/// The files of the library `stem` in `folder`. The link that is named after the soname comes
/// first, since it says which of several builds is in use; then the newest.
pub(super) fn versions(folder: &Path, stem: &str) -> Vec<LibraryFile> {
    let mut paths = entries(folder, |name| Naming::HOST.matches(name, stem));
    paths.retain(|path| path.is_file());
    let files = paths.into_iter().map(LibraryFile::read);
    let (mut links, others): (Vec<_>, _) =
        files.partition(|file| file_name(&file.path) == file.soname);
    links.extend(others);
    links
}

/// The entries of `folder` whose names pass `filter`, highest version first.
pub(super) fn entries(folder: &Path, filter: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let listing = folder.read_dir().into_iter().flatten().flatten();
    let ranked: BinaryHeap<_> = listing
        .filter(|entry| entry.file_name().to_str().is_some_and(&filter))
        .map(|entry| entry.path())
        .map(|path| (Reverse(version_key(&file_name(&path))), path))
        .collect();
    ranked
        .into_sorted_vec()
        .into_iter()
        .map(|(_, path)| path)
        .collect()
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
