//! Where ROCm may be installed, and which install serves this process.

use std::env;
use std::path::{Path, PathBuf};

use super::file::{self, LibraryFile, entries, file_name};
use super::os::{self, system_path};
use super::packaging::{Packaging, WHEEL};
use crate::{Library, Result};

const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else {
    "LD_LIBRARY_PATH"
};
const LIB: &str = if cfg!(windows) { "bin" } else { "lib" };

/// Folders whose libraries belong together.
struct Install {
    folders: Vec<PathBuf>,
    /// The environment variable that named this install, if one did.
    named_by: Option<&'static str>,
}

impl Install {
    fn folder(folder: &Path) -> Self {
        let mut folders = vec![folder.to_owned()];
        // AMD's Python wheels spread one install over several packages.
        if let Some(package) = folder
            .parent()
            .filter(|path| file_name(path).starts_with(WHEEL))
            && let Some(site) = package.parent()
        {
            let siblings = entries(site, |name| name.starts_with(WHEEL) && !name.contains('-'));
            // The development wheel comes last: it links to the other wheels' files, and may lack a
            // GPU's kernels.
            let (devel, others): (Vec<_>, Vec<_>) = (siblings.iter())
                .partition(|package| file_name(package).starts_with("_rocm_sdk_devel"));
            folders.extend(others.iter().chain(&devel).map(|package| package.join(LIB)));
        }
        Self {
            folders,
            named_by: None,
        }
    }

    fn prefix(prefix: &Path) -> Self {
        let mut install = Self::folder(&prefix.join(LIB));
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let others = [prefix.join("lib64"), prefix.join(multiarch)];
        install
            .folders
            .extend(others.into_iter().filter(|folder| folder.is_dir()));
        install
    }

    /// A ROCm folder, and the `core-7.14` kind of install inside it.
    fn tree(root: &Path) -> Vec<Self> {
        let mut prefixes = vec![root.to_owned()];
        prefixes.extend(entries(root, |name| name == "core"));
        // Not `core-asan-7.14`, which needs a program that was built with the sanitizer.
        let is_release = |name: &str| name.starts_with(char::is_numeric);
        prefixes.extend(entries(root, |name| {
            name.strip_prefix("core-").is_some_and(is_release)
        }));
        prefixes.iter().map(|prefix| Self::prefix(prefix)).collect()
    }

    /// The install in the Python package `package`, of the environment at `prefix`.
    fn python(prefix: &Path, package: &str) -> Vec<Self> {
        let pythons = |lib| entries(&prefix.join(lib), |name| name.starts_with("python3"));
        let parents = [pythons("lib"), pythons("lib64"), vec![prefix.join("Lib")]].concat();
        let sites = parents
            .iter()
            .flat_map(|path| entries(path, |name| name.ends_with("-packages")));
        sites
            .map(|site| site.join(package).join(LIB))
            .filter(|folder| folder.is_dir())
            .map(|folder| Self::folder(&folder))
            .collect()
    }

    fn wheels(prefix: &Path) -> Vec<Self> {
        Self::python(prefix, "_rocm_sdk_core")
    }

    fn files(&self, stem: &str) -> impl Iterator<Item = LibraryFile> {
        self.folders
            .iter()
            .flat_map(move |folder| file::versions(folder, stem))
    }

    fn holds(&self, folder: &Path) -> bool {
        let folder = folder.canonicalize().ok();
        folder.is_some()
            && self
                .folders
                .iter()
                .any(|own| own.canonicalize().ok() == folder)
    }

    /// Its copy of `library`, or an error if it has only copies that do not fit.
    fn find(&self, library: Library) -> Result<Option<LibraryFile>> {
        let files = library
            .sonames()
            .iter()
            .flat_map(|(stem, _)| self.files(stem));
        let (known, others): (Vec<_>, Vec<_>) = files.partition(|file| file.is_known_as(library));
        first_fit(known.into_iter().chain(others).map(|file| {
            match (file.check(library), self.named_by) {
                (Ok(()), _) => Ok(Some(file)),
                (Err(error), Some(variable)) => Err(error.context(variable)),
                (Err(error), None) => Err(error),
            }
        }))
    }

    /// Whether the search ends here. An install that the user named is never passed over for
    /// being of the wrong version.
    fn ends_search(&self) -> bool {
        self.find(Library::Hip)
            .map_or(self.named_by.is_some(), |file| file.is_some())
    }
}

/// The first file found, or else the first refusal.
fn first_fit(
    results: impl Iterator<Item = Result<Option<LibraryFile>>>,
) -> Result<Option<LibraryFile>> {
    let mut outcome = Ok(None);
    for result in results {
        match result {
            Ok(Some(_)) => return result,
            Err(_) if outcome.is_ok() => outcome = result,
            _ => {}
        }
    }
    outcome
}

fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

/// The folders on the loader's search path. Relative ones are left to the loader.
fn library_path() -> Vec<PathBuf> {
    let path = env::var_os(LIBRARY_PATH).unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// Every place where ROCm may be, in order of preference.
fn candidates() -> Vec<Install> {
    let mut installs = Vec::new();
    for name in ["ROCM_PATH", "HIP_PATH"] {
        let tree = variable(name)
            .into_iter()
            .flat_map(|root| Install::tree(&root));
        installs.extend(tree.map(|install| Install {
            named_by: Some(name),
            ..install
        }));
    }
    installs.extend(library_path().iter().map(|folder| Install::folder(folder)));
    let active = Vec::from_iter(
        ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(variable),
    );
    for prefix in &active {
        installs.extend(Install::wheels(prefix));
        installs.push(Install::prefix(prefix));
    }
    if cfg!(windows) {
        let releases =
            variable("ProgramFiles").map(|path| entries(&path.join(r"AMD\ROCm"), |_| true));
        installs.extend(releases.iter().flatten().map(|root| Install::prefix(root)));
        return installs;
    }
    let opt = system_path("opt");
    installs.extend(Install::tree(&opt.join("rocm")));
    for root in entries(&opt, |name| name.starts_with("rocm-")) {
        installs.extend(Install::tree(&root));
    }
    let system = [system_path("usr/local"), system_path("usr")];
    installs.extend(system.iter().map(|prefix| Install::prefix(prefix)));
    let user = variable("HOME").map(|home| home.join(".local"));
    let shared = user.iter().chain(&system);
    installs.extend(shared.clone().flat_map(|prefix| Install::wheels(prefix)));
    // PyTorch's copy has no headers, and may lack libraries, so any other install comes first.
    let environments = active.iter().chain(shared);
    installs.extend(environments.flat_map(|prefix| Install::python(prefix, "torch")));
    installs
}

/// The installs that libraries may come from: the one with HIP, or all if none has it.
pub(super) struct Search {
    installs: Vec<Install>,
    has_hip: bool,
}

impl Search {
    pub(super) fn new() -> Self {
        let mut installs = candidates();
        let around = |path: &Path| {
            let folder = path.parent()?;
            let mut install = Install::folder(folder);
            let known = installs.iter().filter(|known| known.holds(folder));
            install
                .folders
                .extend(known.flat_map(|known| known.folders.clone()));
            Some(install)
        };
        let loaded = |library| around(&file::already_loaded(library)?.1.path);
        let chosen =
            loaded(Library::Hip).or_else(|| loaded(Library::Hiprtc).filter(Install::ends_search));
        let chosen = chosen
            .or_else(|| Some(installs.remove(installs.iter().position(Install::ends_search)?)))
            .or_else(|| {
                Some(Install::folder(
                    os::ask_loader(&file::wanted(Library::Hip))?.parent()?,
                ))
            });
        let Some(mut chosen) = chosen else {
            return Self {
                installs,
                has_hip: false,
            };
        };
        // Spack and Nix give each library a folder of its own. A folder that has its own HIP is
        // another install.
        let (hip, _) = Library::Hip.sonames()[0];
        let loose = library_path().into_iter();
        chosen
            .folders
            .extend(loose.filter(|folder| file::versions(folder, hip).is_empty()));
        Self {
            installs: vec![chosen],
            has_hip: true,
        }
    }

    /// Who packaged the install with HIP, if there is one.
    pub(super) fn packaging(&self) -> Option<Packaging> {
        let hip = self.find(Library::Hip).ok()??;
        Some(Packaging::of(&hip.path))
    }

    pub(super) fn find(&self, library: Library) -> Result<Option<LibraryFile>> {
        first_fit(self.installs.iter().map(|install| install.find(library)))
    }

    /// The install's copy of a library that is only a dependency: of this major version, or else
    /// the one in use.
    pub(super) fn companion(&self, stem: &str, major: Option<u32>) -> Option<LibraryFile> {
        let install = self.installs.first().filter(|_| self.has_hip)?;
        let mut files = install.files(stem);
        files.find(|file| major.is_none() || file.major() == major)
    }

    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in self.installs.iter().flat_map(|install| &install.folders) {
            if !folders.contains(folder) {
                folders.push(folder.clone());
            }
        }
        folders
    }
}

/// The folders above the library folders of the install with HIP, which hold its `include` and
/// `bin`. Debian's library folder is one level further down.
pub fn install_prefixes() -> Vec<PathBuf> {
    let search = Search::new();
    let folders = search.folders().into_iter().filter(|_| search.has_hip);
    let mut prefixes = Vec::new();
    for folder in folders.filter_map(|folder| folder.canonicalize().ok()) {
        let depth = 1 + usize::from(file_name(&folder).contains("-linux-gnu"));
        let prefix = folder.ancestors().nth(depth).map(Path::to_owned);
        prefixes.extend(prefix.filter(|prefix| !prefixes.contains(prefix)));
    }
    prefixes
}
