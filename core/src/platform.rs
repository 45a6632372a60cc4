//! The choice of what answers the ROCm C interface in this process.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::OnceLock;

use crate::{Error, ErrorKind, Export, Library, Result, Symbol};

/// What answers the ROCm C interface. There is one per process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Platform {
    /// The installed ROCm libraries.
    Amd,
    /// A checking device that runs on the host.
    Cpu,
    /// CUDA's libraries.
    Nvidia,
}

/// A stand-in platform.
#[derive(Debug)]
pub struct Provider {
    platform: Platform,
    probe: fn() -> Result<()>,
    exports: fn(Library) -> Result<Vec<Export>>,
}

impl Provider {
    /// Describes a stand-in: `probe` says whether this machine can run it, and `exports` gives
    /// its functions for one library.
    ///
    /// # Safety
    /// Each export belongs to the library asked for and keeps that C function's contract.
    pub const unsafe fn new(
        platform: Platform,
        probe: fn() -> Result<()>,
        exports: fn(Library) -> Result<Vec<Export>>,
    ) -> Self {
        Self {
            platform,
            probe,
            exports,
        }
    }
}

static PROVIDER: OnceLock<&'static Provider> = OnceLock::new();

/// Makes a stand-in available for choosing.
pub fn register(provider: &'static Provider) {
    if provider.platform == Platform::Cpu {
        PROVIDER.get_or_init(|| provider);
    }
}

/// The file that serves `library`, or `None` on a stand-in platform.
///
/// # Errors
/// If the library is missing.
pub fn library_path(_library: Library) -> Result<Option<PathBuf>> {
    Ok(None)
}

/// Says why the platform offers no device, and what to do.
pub fn explain_no_device() -> Error {
    Error::new(ErrorKind::NoDevice, "no device")
}

pub(crate) fn resolve(symbol: &Symbol) -> Result<NonNull<c_void>> {
    let missing = || Error::new(ErrorKind::Unsupported, symbol.name());
    let provider = PROVIDER.get().ok_or_else(missing)?;
    (provider.probe)()?;
    let exports = (provider.exports)(symbol.library())?;
    let export = exports.iter().find(|export| export.name == symbol.name());
    export
        .and_then(|export| NonNull::new(export.address as *mut c_void))
        .ok_or_else(missing)
}
