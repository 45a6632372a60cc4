//! Opening CUDA's shared libraries.

use std::ffi::{c_int, c_void};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::OnceLock;

use libloading::Library;
use rocm_core::{Error, ErrorKind, Result};

use super::{driver_major, search};

/// One of CUDA's libraries. It is opened on first use and never closed.
pub(crate) struct SharedLibrary {
    name: &'static str,
    files: &'static [(c_int, &'static str)],
    opened: OnceLock<Result<Library, String>>,
}

impl SharedLibrary {
    /// Describes a library by its file names, best first. Each comes with the major release of
    /// CUDA that the driver must run for it to work, or with 0 if any will do.
    pub(crate) const fn new(name: &'static str, files: &'static [(c_int, &'static str)]) -> Self {
        Self {
            name,
            files,
            opened: OnceLock::new(),
        }
    }

    /// Opens the library, or says where it was sought.
    pub(crate) fn open(&self) -> Result<()> {
        match self.opened() {
            Ok(_) => Ok(()),
            Err(why) => Err(
                Error::new(ErrorKind::LibraryNotFound, why).with_hint(format_args!(
                    "install {}, or set CUDA_HOME to the folder where it is installed",
                    self.name
                )),
            ),
        }
    }

    pub(crate) fn address(&self, symbol: &str) -> Option<NonNull<c_void>> {
        let library = self.opened().as_ref().ok()?;
        // SAFETY: the symbol is taken as a bare address, which claims nothing about its type.
        NonNull::new(*unsafe { library.get::<*mut c_void>(symbol.as_bytes()) }.ok()?)
    }

    fn opened(&self) -> &Result<Library, String> {
        self.opened.get_or_init(|| {
            let runs = |&&(major, _): &&(c_int, _)| major == 0 || major <= driver_major();
            let files: Vec<_> = self
                .files
                .iter()
                .filter(runs)
                .map(|&(_, file)| file)
                .collect();
            let library = open_first(self.name, &files, search::library_folders)?;
            rocm_core::watch_exit();
            Ok(library)
        })
    }
}

/// Opens the first of `files` on the loader's path, or failing that in one of `folders`.
fn open_first(
    name: &str,
    files: &[&str],
    folders: impl FnOnce() -> Vec<PathBuf>,
) -> Result<Library, String> {
    // SAFETY: CUDA's libraries are trusted, and so are their initialisers.
    let open = |path: &Path| unsafe { Library::new(path) };
    if let Some(library) = files.iter().find_map(|file| open(Path::new(file)).ok()) {
        return Ok(library);
    }
    let mut why = format!(
        "cannot open {name} ({}): looked on the loader's path",
        files.join(" or ")
    );
    for folder in folders() {
        let _ = write!(why, ", in {}", folder.display());
        for path in files
            .iter()
            .map(|file| folder.join(file))
            .filter(|path| path.exists())
        {
            match open(&path) {
                Ok(library) => return Ok(library),
                Err(error) => _ = write!(why, " ({error})"),
            }
        }
    }
    Err(why)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::functions;

    static ABSENT: SharedLibrary = SharedLibrary::new("cuAbsent", &[(0, "libcuabsent.so.1")]);

    functions! {
        ABSENT -> c_int, missing -7;
        fn cuAbsent(value: c_int);
    }

    #[test]
    fn a_missing_library_is_named_and_its_functions_fail() {
        let error = ABSENT.open().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LibraryNotFound);
        assert!(
            error.message().contains("cuAbsent (libcuabsent.so.1)"),
            "{error}"
        );
        // SAFETY: there is no such function to call.
        assert_eq!(unsafe { cuAbsent(1) }, -7);
    }

    #[test]
    fn a_file_that_does_not_load_is_reported_with_the_reason() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("libcubroken.so.1"), "text").unwrap();
        let why = open_first("cuBroken", &["libcubroken.so.1"], || {
            vec![folder.path().into()]
        });
        let why = why.unwrap_err();
        assert!(
            why.contains(&format!("in {} (", folder.path().display())),
            "{why}"
        );
    }
}
