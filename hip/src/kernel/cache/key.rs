//! Everything that a compilation's result depends on.

use std::fmt::Write;
use std::sync::OnceLock;
use std::{env, fs};

use rocm_core::Library;

use super::entry::put_counted;
use crate::kernel::includes::Includes;
use crate::{Result, call, platform};

/// hiprtc adds the options in these variables to its own.
const VARIABLES: [&str; 2] = [APPENDED_OPTIONS, "HIPRTC_LINK_OPTIONS_APPEND"];
pub(in crate::kernel) const APPENDED_OPTIONS: &str = "HIPRTC_COMPILE_OPTIONS_APPEND";

/// The inputs themselves, not a hash of them, so that no two compilations share a key.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::kernel) struct Key(pub(super) Vec<u8>);

impl Key {
    /// A key that names the compiler.
    pub(in crate::kernel) fn new() -> Result<Self> {
        static COMPILER: OnceLock<String> = OnceLock::new();
        let compiler = match COMPILER.get() {
            Some(known) => known,
            None => identify_compiler().map(|found| COMPILER.get_or_init(|| found))?,
        };
        let values = VARIABLES.map(|name| env::var(name).unwrap_or_default());
        Ok(Self(Vec::new()).with([compiler]).with(values))
    }

    /// Adds a list of texts.
    pub(in crate::kernel) fn with(mut self, texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        for text in texts {
            self.0.push(1);
            put_counted(&mut self.0, text.as_ref().as_bytes());
        }
        self.0.push(0);
        self
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// A stand-in platform's `hiprtcVersion` identifies its compiler. ROCm's version is the same in
/// every release, so on ROCm the identity is the size and time of the installed files: hiprtc, the
/// compiler libraries beside it, and the folders of headers.
fn identify_compiler() -> Result<String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    unsafe { call!(hiprtc_sys::hiprtcVersion(&raw mut major, &raw mut minor)) }?;
    let mut identity = format!("{} {major}.{minor}", platform::current()?.platform());
    let Some(hiprtc) = rocm_core::platform::library_path(Library::Hiprtc)? else {
        return Ok(identity);
    };
    let neighbours = hiprtc.parent().and_then(|folder| fs::read_dir(folder).ok());
    let neighbours = neighbours.into_iter().flatten().flatten();
    let parts = ["hiprtc", "amd_comgr", "libclang-cpp", "libLLVM"];
    let compilers = neighbours.filter(|file| {
        let name = file.file_name();
        parts.iter().any(|p| name.to_string_lossy().contains(p))
    });
    let mut files = Vec::from_iter(compilers.map(|file| file.path()));
    files.sort_unstable();
    let folders = Includes::get()?.folders.iter();
    let headers = Vec::from_iter(folders.flat_map(|folder| [folder.clone(), folder.join("hip")]));
    for file in [&hiprtc].into_iter().chain(&files).chain(&headers) {
        let stamp = fs::metadata(file).map(|data| (data.len(), data.modified().ok()));
        let _ = write!(identity, "\n{} {:?}", file.display(), stamp.ok());
    }
    Ok(identity)
}
