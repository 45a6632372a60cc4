//! Where hiprtc gets the headers of the install, which it does not look for itself.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rocm_core::{Library, Packaging};

use crate::{Error, Result, platform};

/// The headers whose declarations hiprtc holds within itself.
const BUILT_IN: [&str; 9] = [
    "hip/device_functions.h",
    "hip/hip_common.h",
    "hip/hip_complex.h",
    "hip/hip_cooperative_groups.h",
    "hip/hip_fp16.h",
    "hip/hip_math_constants.h",
    "hip/hip_runtime.h",
    "hip/hip_vector_types.h",
    "hip/math_functions.h",
];

/// What every compilation is given besides the user's own headers.
#[derive(Debug, Default)]
pub(super) struct Includes {
    /// The install's folders of headers.
    pub(super) folders: Vec<PathBuf>,
    /// Whether it is real ROCm with no headers.
    lacks_headers: bool,
}

impl Includes {
    /// Those of this process's compiler. A stand-in platform brings its own.
    pub(super) fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Includes> = OnceLock::new();
        platform::current()?;
        let is_installed = rocm_core::platform::library_path(Library::Hiprtc)?.is_some();
        Ok(FOUND.get_or_init(|| match is_installed {
            true => Self::of_install(),
            false => Self::default(),
        }))
    }

    fn of_install() -> Self {
        let prefixes = rocm_core::install_prefixes().into_iter();
        let mut folders = Vec::from_iter(prefixes.map(|prefix| prefix.join("include")));
        folders.retain(|folder| folder.join("hip/hip_runtime.h").is_file());
        let lacks_headers = folders.is_empty();
        Self {
            folders,
            lacks_headers,
        }
    }

    /// The options that add the folders, after the user's and before the system's.
    pub(super) fn options(&self) -> impl Iterator<Item = String> {
        // The compiler already searches the system's folder, which must come after C++'s headers.
        let unknown = self
            .folders
            .iter()
            .filter(|it| *it != Path::new("/usr/include"));
        unknown.map(|folder| format!("-isystem{}", folder.display()))
    }

    /// Names and contents of headers that stand in for those that are not installed.
    pub(super) fn substitutes(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = BUILT_IN.into_iter().filter(|_| self.lacks_headers);
        names.map(|name| (name, "// hiprtc has declared all of this already.\n"))
    }

    /// Says what to install, if `error` is about one of HIP's headers that the install lacks.
    pub(super) fn explain(&self, error: Error) -> Error {
        let is_about_ours = |line: &str| line.contains("'hip/") && line.contains("file not found");
        match self.lacks_headers && error.message().lines().any(is_about_ours) {
            true => error.with_hint(format_args!("install {}", Packaging::current().headers())),
            false => error,
        }
    }
}
