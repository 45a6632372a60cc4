//! One library file, and whether it belongs with HIP 7.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::name::{Naming, version_key};
use super::os;
use crate::library::Soname;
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

    /// The major version in its soname, if that has one.
    pub(super) fn major(&self) -> Option<u32> {
        Naming::HOST.parse(&self.soname)?.1
    }

    /// Whether its soname is one that the bindings of `library` were checked against.
    pub(super) fn is_known_as(&self, library: Library) -> bool {
        let is = |&(stem, major): &Soname| {
            Naming::HOST.matches(&self.soname, stem) && self.major() == Some(major)
        };
        library.sonames().iter().any(is)
    }

    /// The soname and major version of the HIP that it links. PyTorch's copies name no version.
    fn linked_hip(&self) -> Option<(&str, u32)> {
        let (hip, _) = Library::Hip.sonames()[0];
        let mut hips = (self.needed.iter()).filter(|name| Naming::HOST.matches(name, hip));
        hips.find_map(|name| Some((name.as_str(), Naming::HOST.parse(name)?.1?)))
    }

    /// Refuses a file that is known to belong with another HIP than 7. Several libraries kept
    /// their soname from ROCm 6 to 7, and a later release or a distribution may change one, so
    /// the HIP that a library links counts for more than its own soname.
    pub(super) fn check(&self, library: Library) -> Result<()> {
        let (_, hip_major) = Library::Hip.sonames()[0];
        let is_part_of_hip = matches!(library, Library::Hip | Library::Hiprtc);
        let mut known = (library.sonames().iter())
            .filter(|(stem, _)| Naming::HOST.matches(&self.soname, stem))
            .map(|&(_, major)| major)
            .peekable();
        let fits = match self.major().filter(|_| known.peek().is_some()) {
            None => true,
            Some(found) if is_part_of_hip => found == hip_major,
            Some(found) => known.any(|major| found >= major),
        };
        match self.linked_hip() {
            Some((hip, major)) if major != hip_major && fits => {
                Err(self.refusal(library, &format!("was built for {hip}"), Library::Hip))
            }
            Some((_, major)) if major == hip_major && !is_part_of_hip => Ok(()),
            _ if fits => Ok(()),
            _ => Err(self.refusal(library, &format!("is {}", self.soname), library)),
        }
    }

    /// The error for a file of `library` that is unusable, as `fault` says, because of the version
    /// of `needed`.
    pub(super) fn refusal(&self, library: Library, fault: &str, needed: Library) -> Error {
        let (path, wanted) = (self.path.display(), wanted(needed));
        let message = format!("{library} at {path} {fault}, but these crates need {wanted}");
        Error::new(ErrorKind::UnsupportedVersion, message)
            .with_hint("install a release from ROCm 7.0 to 10.2, and set ROCM_PATH to it")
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
    let mut paths: Vec<_> = listing
        .filter(|entry| entry.file_name().to_str().is_some_and(&filter))
        .map(|entry| entry.path())
        .collect();
    paths.sort_by_cached_key(|path| (Reverse(version_key(&file_name(path))), path.clone()));
    paths
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
