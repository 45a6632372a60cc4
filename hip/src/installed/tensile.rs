//! The folders of GEMM kernels that Tensile makes for rocBLAS and hipBLASLt.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use rocm_core::{Fit, Packaging, Target};

use super::archives::Archives;
use super::{names, no_kernels};
use crate::runtime::explain_missing_kernels;
use crate::{Device, Error, ErrorKind, Library, Result};

/// Where either library may look, from its own folder, besides `NAME/library`.
const OTHER_PLACES: [&str; 4] = [
    "library",
    "../Tensile/library",
    "../../Tensile/library",
    "../rocblas/library",
];

/// The kernel files of rocBLAS or hipBLASLt.
#[derive(Debug)]
pub struct KernelFiles {
    library: Library,
    /// The library's file, which a stand-in platform lacks.
    path: Option<PathBuf>,
    /// The variable that has chosen the folder, if one has.
    chosen_by: Option<String>,
    folder: PathBuf,
    architectures: Vec<String>,
}

impl KernelFiles {
    /// Those of `library`, or `None` if they are laid out in an unknown way.
    ///
    /// # Errors
    /// If the library is not installed.
    pub fn find(library: Library) -> Result<Option<Self>> {
        let path = rocm_core::platform::library_path(library)?;
        let name = library.to_string().to_lowercase();
        let variable = format!("{}_TENSILE_LIBPATH", name.to_uppercase());
        let chosen = env::var_os(&variable).map(PathBuf::from);
        let chosen_by = chosen.is_some().then_some(variable);
        let folder = chosen.or_else(|| folder_beside(path.as_ref()?, &name, &Packaging::current()));
        Ok(folder.and_then(|folder| {
            Some(Self {
                architectures: architectures_in(&folder)?,
                library,
                path,
                chosen_by,
                folder,
            })
        }))
    }

    /// The architectures that they are for, in order.
    pub fn into_architectures(self) -> Vec<String> {
        self.architectures
    }

    /// Fails if none is for `device`. `patched_name` gives the architecture that a distribution's
    /// build of the library takes the device for, if it tells.
    ///
    /// # Errors
    /// [`ErrorKind::MissingKernels`], with the architectures installed and what to install.
    pub fn check(
        &self,
        device: Device,
        patched_name: impl FnOnce() -> Option<String>,
    ) -> Result<()> {
        let target = Target::new(&device.properties().arch);
        let packaging = || {
            self.path
                .as_ref()
                .map_or(Packaging::Other, |_| Packaging::current())
        };
        // With the device's package installed, its files are somewhere that is not known here.
        let has_moved = || {
            let archives = self.path.as_deref().and_then(Archives::of);
            self.chosen_by.is_none()
                && !self.folder.exists()
                && archives.is_some_and(|archives| archives.may_serve(target))
        };
        if serve(&self.architectures, target, packaging, patched_name) || has_moved() {
            return Ok(());
        }
        let folder = self.folder.display();
        let message = match self.architectures.join(", ") {
            none if none.is_empty() => format!("{folder} holds no kernel files for any GPU"),
            some => format!("{folder} holds kernels for {some}"),
        };
        let error = Error::new(ErrorKind::MissingKernels, message);
        let error = no_kernels(error, self.library, device);
        Err(match &self.chosen_by {
            Some(variable) => {
                let advice = format!("unset {variable}, or point it at kernel files for {target}");
                explain_missing_kernels(error, &advice)
            }
            None => error,
        })
    }
}

/// Whether files for the architectures `installed` may serve `device`.
fn serve(
    installed: &[String],
    device: Target<'_>,
    packaging: impl FnOnce() -> Packaging,
    patched_name: impl FnOnce() -> Option<String>,
) -> bool {
    let best = installed.iter().map(|it| Target::new(it).fit(device)).max();
    match best.unwrap_or(Fit::Foreign) {
        Fit::Foreign => !device.is_numbered(),
        Fit::Relative => match packaging() {
            packaging if packaging.is_amds_build() => false,
            // Debian's patch chooses a relative after the library has named the device.
            Packaging::Debian => true,
            _ => patched_name().is_none_or(|name| installed.contains(&name)),
        },
        _ => true,
    }
}

/// The folder that the library at `path`, called `name`, takes its kernels from, if that is known.
fn folder_beside(path: &Path, name: &str, packaging: &Packaging) -> Option<PathBuf> {
    let usual = path.parent()?.join(name).join("library");
    let mut found = BTreeSet::new();
    for library in [path.to_owned(), path.canonicalize().ok()?] {
        let beside = library.parent()?;
        let own = beside.join(name);
        // Debian puts the library's version in between.
        let versions = names(&own).into_iter().flatten().map(|it| own.join(it));
        let places = versions.chain([own.clone()]).map(|it| it.join("library"));
        let places = places.chain(OTHER_PLACES.map(|place| beside.join(place)));
        found.extend(places.filter_map(|place| place.canonicalize().ok()));
    }
    let is_bare = || names(&usual.with_file_name("")).is_none_or(|names| names.is_empty());
    match found.len() {
        // Others may have built the library without Tensile, or moved its files.
        0 => (packaging.is_amds_build() && is_bare()).then_some(usual),
        1 => found.pop_first(),
        _ => None,
    }
}

/// The architectures with an index file or a folder of their own. A missing folder has none, nor
/// has one with only the files that all GPUs share. One with other contents gives no answer.
fn architectures_in(folder: &Path) -> Option<Vec<String>> {
    let files = if folder.exists() {
        names(folder)?
    } else {
        Vec::new()
    };
    // One index for all GPUs, or kernels for a whole generation, can serve any of them.
    if (files.iter()).any(|it| it.starts_with("TensileLibrary.") || it.contains("generic")) {
        return None;
    }
    let is_index = |name: &&String| {
        let is_left_over = || names(&folder.join(name)).is_some_and(|names| names.is_empty());
        let rest = name.trim_start_matches("TensileLibrary_");
        rest.trim_start_matches("lazy_").starts_with("gfx") && !is_left_over()
    };
    let indexed = files
        .iter()
        .filter(is_index)
        .filter_map(|it| Target::in_file_name(it));
    let found = BTreeSet::from_iter(indexed.map(|target| target.architecture().to_owned()));
    let is_shared = |name: &String| {
        let shared = ["_fallback.", "_Mapping.", "hipblaslt", "TensileManifest"];
        name.starts_with("gfx") || shared.iter().any(|part| name.contains(part))
    };
    (!found.is_empty() || files.iter().all(is_shared)).then(|| Vec::from_iter(found))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{Packaging, Target, folder_beside, serve};

    #[test]
    fn a_relatives_files_serve_where_the_library_is_patched() {
        let installed = ["gfx1030".to_owned(), "gfx942".to_owned()];
        for (device, packaging, patched_name, serves) in [
            ("gfx1031", Packaging::Other, Some("gfx1030"), true),
            ("gfx1031", Packaging::Other, None, true),
            ("gfx1031", Packaging::Debian, Some("gfx1031"), true),
            ("gfx1031", Packaging::Other, Some("gfx1031"), false),
            ("gfx1031", Packaging::Wheels, None, false),
            ("gfx950", Packaging::Debian, None, false),
            ("gfx942", Packaging::Wheels, None, true),
        ] {
            let (target, name) = (Target::new(device), || patched_name.map(String::from));
            let found = serve(&installed, target, || packaging.clone(), name);
            assert_eq!(found, serves, "{device} in {packaging:?}");
        }
    }

    #[test]
    fn a_missing_folder_counts_only_in_amds_builds() {
        let root = tempfile::tempdir().unwrap();
        let lib = root.path().canonicalize().unwrap().join("opt/rocm/lib");
        fs::create_dir_all(&lib).unwrap();
        fs::write(lib.join("librocblas.so.5"), "").unwrap();
        let find = |packaging| folder_beside(&lib.join("librocblas.so.5"), "rocblas", &packaging);
        assert_eq!(find(Packaging::Wheels), Some(lib.join("rocblas/library")));
        assert_eq!(find(Packaging::Other), None);

        fs::create_dir_all(lib.join("rocblas/5")).unwrap();
        assert_eq!(find(Packaging::Wheels), None);
        fs::create_dir(lib.join("rocblas/5/library")).unwrap();
        assert_eq!(find(Packaging::Debian), Some(lib.join("rocblas/5/library")));
        fs::create_dir(lib.join("rocblas/library")).unwrap();
        assert_eq!(find(Packaging::Debian), None);
    }
}
