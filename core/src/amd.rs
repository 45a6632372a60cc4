//! The installed ROCm libraries.

mod file;
mod install;
mod name;
mod no_device;
mod os;
mod packaging;

use std::ffi::{c_int, c_void};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use self::file::LibraryFile;
use self::install::Search;
pub use self::install::install_prefixes;
use self::name::Naming;
pub(crate) use self::no_device::explain_no_device;
pub use self::packaging::Packaging;
use crate::{Error, ErrorKind, Library, Result, Symbol, VendorCall, watch_exit};

/// The compiler library, which HIP and hiprtc open by bare name while they run.
const COMGR: &str = "amd_comgr";

/// Where an installed library was found; see [`Library::locate`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    path: PathBuf,
    soname: String,
}

impl Location {
    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The versioned name that it goes by, such as `libamdhip64.so.7`.
    pub fn soname(&self) -> &str {
        &self.soname
    }
}

pub(crate) struct Loaded {
    handle: os::Handle,
    pub(crate) location: Location,
}

/// Opens `library` once. A failure is not remembered.
pub(crate) fn load(library: Library) -> Result<&'static Loaded> {
    static LOADED: Mutex<Vec<(Library, &'static Loaded)>> = Mutex::new(Vec::new());

    if library.needs_hip() {
        load(Library::Hip).map_err(|error| error.context(format_args!("{library} needs HIP")))?;
    }
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, known)) = loaded.iter().find(|(name, _)| *name == library) {
        return Ok(known);
    }
    let _initialisers = VendorCall::begin()?;
    let opened = open(library);
    // Dependencies stay loaded even if the library itself failed.
    watch_exit();
    let opened = Box::leak(Box::new(opened?));
    loaded.push((library, opened));
    Ok(opened)
}

fn open(library: Library) -> Result<Loaded> {
    let (handle, file) = match file::already_loaded(library) {
        Some((handle, file)) => {
            file.check(library)
                .map_err(|error| error.context("already loaded by this process"))?;
            (handle, file)
        }
        None => {
            let search = Search::new();
            let file = search
                .find(library)?
                .ok_or_else(|| not_found(library, &search))?;
            if matches!(library, Library::Hip | Library::Hiprtc) {
                let comgr = search.companion(COMGR, Some(3));
                let comgr = comgr.or_else(|| search.companion(COMGR, None));
                preload(&search, comgr, &mut Vec::new());
            }
            preload_dependencies(&search, &file, &mut Vec::new());
            let handle = os::open(&file.path).map_err(|cause| {
                let package = Packaging::of(&file.path).package(library);
                Error::caused_by(ErrorKind::LibraryNotFound, cause)
                    .context(format_args!(
                        "cannot open {library} at {}",
                        file.path.display()
                    ))
                    .with_hint(format!("reinstall {package}, and what it depends on"))
            })?;
            (handle, file)
        }
    };
    // A soname with no version does not tell HIP 7 from HIP 6, but this function does.
    let is_unversioned_hip = library == Library::Hip && file.major().is_none();
    if is_unversioned_hip && handle.address("hipDrvLaunchKernelEx").is_none() {
        return Err(file.refusal(library, "is older than HIP 7", library));
    }
    let location = Location {
        path: file.path,
        soname: file.soname,
    };
    Ok(Loaded { handle, location })
}

/// Loads the ROCm libraries that `file` links from its own install. Left alone, the system's
/// loader may take them from another one, and two copies of comgr abort inside LLVM.
fn preload_dependencies(search: &Search, file: &LibraryFile, seen: &mut Vec<String>) {
    const ROCM_PREFIXES: [&str; 6] = ["amd", "hip", "hsa", "MIOpen", "rccl", "roc"];
    for needed in &file.needed {
        if let Some((stem, major)) = Naming::HOST.parse(needed)
            && ROCM_PREFIXES.iter().any(|prefix| stem.starts_with(prefix))
        {
            preload(search, search.companion(stem, major), seen);
        }
    }
}

fn preload(search: &Search, file: Option<LibraryFile>, seen: &mut Vec<String>) {
    let Some(file) = file else { return };
    if seen.contains(&file.soname) || os::already_loaded(&file.soname).is_some() {
        return;
    }
    seen.push(file.soname.clone());
    preload_dependencies(search, &file, seen);
    // If this fails and matters, opening the library that needs it fails with the cause.
    let _ = os::open(&file.path);
}

fn not_found(library: Library, search: &Search) -> Error {
    let mut message = format!(
        "{library} was not found\n  looked for {} in:",
        file::wanted(library)
    );
    for folder in search.folders() {
        let _ = write!(message, "\n    {}", folder.display());
    }
    let hint = match search.packaging() {
        Some(packaging) => format!(
            "install {}; libraries of two installs cannot be mixed",
            packaging.package(library)
        ),
        None => format!(
            "install AMD's package `{}`, AMD's wheel `rocm[libraries]` or Debian's `{}`, \
             or set ROCM_PATH to where ROCm is",
            library.package(),
            library.debian_package()
        ),
    };
    Error::new(ErrorKind::LibraryNotFound, message).with_hint(hint)
}

pub(crate) fn search_folders() -> Vec<PathBuf> {
    Search::new().folders()
}

pub(crate) fn resolve(symbol: &Symbol) -> Result<NonNull<c_void>> {
    address(symbol.library(), symbol.name(), symbol.since())
}

pub(crate) fn address(
    library: Library,
    name: &str,
    since: Option<&str>,
) -> Result<NonNull<c_void>> {
    let loaded = load(library)?;
    loaded.handle.address(name).ok_or_else(|| {
        let path = loaded.location.path.display();
        let release = since.unwrap_or("7.0");
        let message =
            format!("{library} at {path} lacks {name}, which needs ROCm {release} or later");
        Error::new(ErrorKind::MissingSymbol, message).with_hint(match since {
            Some(_) => "upgrade ROCm; other functions work as they are",
            None => "upgrade ROCm, or install a build of the library that does not leave it out",
        })
    })
}

/// Succeeds if HIP has a device.
pub(crate) fn probe() -> Result<()> {
    type GetDeviceCount = unsafe extern "C" fn(*mut c_int) -> c_int;
    let address = address(Library::Hip, "hipGetDeviceCount", None)?;
    let (_call, mut count) = (VendorCall::begin()?, 0);
    // SAFETY: that is the function's signature in HIP 7, and `count` is valid for the write.
    let status =
        unsafe { std::mem::transmute::<NonNull<c_void>, GetDeviceCount>(address)(&raw mut count) };
    // The call has initialised HIP, which registers exit handlers.
    watch_exit();
    if status == 0 && count > 0 {
        Ok(())
    } else {
        Err(explain_no_device())
    }
}
