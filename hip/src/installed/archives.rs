//! The `.kpack` archives that hold a library's kernels in AMD's packages after ROCm 7.2.
//!
//! Each GPU's archive comes in a package of its own. The library says where HIP is to look.

use std::path::{Path, PathBuf};

use rocm_core::{Fit, Target};

use super::{mapped, names, no_kernels};
use crate::format::message_pack::{get, parse, text};
use crate::{Device, Error, ErrorKind, Library, Result};

/// These variables make HIP look for archives in other places.
const VARIABLES: [&str; 2] = ["ROCM_KPACK_PATH", "ROCM_KPACK_PATH_PREFIX"];
const PLACEHOLDER: &str = "@GFXARCH@";

/// Whether `library` keeps its kernels in archives that can be listed.
///
/// # Errors
/// [`ErrorKind::MissingKernels`] if it does and none is for `device`, or if it is not installed.
pub fn check_archives(library: Library, device: Device) -> Result<bool> {
    let path = rocm_core::platform::library_path(library)?;
    let Some(archives) = path.as_deref().and_then(Archives::of) else {
        return Ok(false);
    };
    if archives.may_serve(Target::new(&device.properties().target)) {
        return Ok(true);
    }
    let message = format!("no archive {} is for it", archives.pattern.display());
    let error = Error::new(ErrorKind::MissingKernels, message);
    Err(no_kernels(error, library, device))
}

/// The archives of one library.
#[derive(Debug)]
pub(super) struct Archives {
    /// Where they are looked for first, with a placeholder for the target.
    pattern: PathBuf,
    /// The targets of those that are installed.
    targets: Vec<String>,
}

impl Archives {
    /// Those of the library at `path`, if it keeps its kernels in archives that can be listed.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if VARIABLES.into_iter().any(is_set) {
            return None;
        }
        Self::listed_in(&mapped::contents(path, ".rocm_kpack_ref")?, path)
    }

    fn listed_in(reference: &[u8], library: &Path) -> Option<Self> {
        let reference = parse(reference)?;
        let (mut first, mut targets) = (None, Vec::new());
        for relative in get(&reference, "kpack_search_paths")?.as_array()? {
            let relative = Path::new(text(relative)?);
            let (start, end) = relative.file_name()?.to_str()?.split_once(PLACEHOLDER)?;
            first = first.or_else(|| Some(library.parent()?.join(relative)));
            for library in [library.to_owned(), library.canonicalize().ok()?] {
                let folder = library.parent()?.join(relative.parent()?);
                let files = if folder.exists() {
                    names(&folder)?
                } else {
                    Vec::new()
                };
                let target =
                    |name: &String| Some(name.strip_prefix(start)?.strip_suffix(end)?.to_owned());
                targets.extend(files.iter().filter_map(target));
            }
        }
        let pattern = first?;
        Some(Self { pattern, targets })
    }

    /// Whether one of the archives may serve `device`. HIP never takes a related GPU's archive.
    pub(super) fn may_serve(&self, device: Target<'_>) -> bool {
        self.targets.iter().any(|name| {
            let target = Target::in_file_name(name).unwrap_or(Target::new(name));
            let fit = target.fit(device);
            fit.is_certain()
                || fit == Fit::Unknown
                || target.architecture() == device.architecture()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{Archives, Target};

    fn reference(path: &str) -> Vec<u8> {
        let text = |text: &str| [&[0xd9, text.len() as u8], text.as_bytes()].concat();
        [
            vec![0x81],
            text("kpack_search_paths"),
            vec![0x91],
            text(path),
        ]
        .concat()
    }

    #[test]
    fn only_a_known_lack_is_one() {
        let root = tempfile::tempdir().unwrap();
        let (library, folder) = (
            root.path().join("lib/librocrand.so.1"),
            root.path().join(".kpack"),
        );
        fs::create_dir(root.path().join("lib")).unwrap();
        fs::write(&library, "").unwrap();
        let serves = |device| {
            let reference = reference("../.kpack/rand_lib_@GFXARCH@.kpack");
            let archives = Archives::listed_in(&reference, &library).unwrap();
            archives.may_serve(Target::new(device))
        };
        assert!(!serves("gfx942:xnack-"));

        fs::create_dir(&folder).unwrap();
        for name in [
            "rand_lib_gfx1100",
            "rand_lib_gfx12-generic",
            "blas_lib_gfx942",
        ] {
            fs::write(folder.join(format!("{name}.kpack")), "").unwrap();
        }
        assert!(serves("gfx1100") && serves("gfx1201"));
        assert!(!serves("gfx942:xnack-") && !serves("gfx1101"));
        assert!(Archives::listed_in(&reference("../.kpack/all.kpack"), &library).is_none());
        assert!(Archives::listed_in(b"\xc1", &library).is_none());
    }
}
