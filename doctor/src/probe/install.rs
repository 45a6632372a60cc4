//! Where a library is, what it holds, and its version.

use std::collections::BTreeSet;

use rocm::hip::{self, Device, Platform};
use rocm::{amdsmi, hipblaslt, miopen, rccl, rocblas, rocfft, rocrand, rocsolver, rocsparse};
use rocm_core::{Packaging, Status};
use serde::{Deserialize, Serialize};

use super::{Result, stream};
use crate::bundles::{self, Bundle};
use crate::library::{Library, Source};
use crate::report::{Cause, Failure};

/// An installed library.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) path: String,
    pub(crate) soname: String,
    pub(crate) is_amds_build: bool,
    /// The architectures in its folder of kernel files, if that can be told.
    pub(crate) files: Option<Vec<String>>,
    pub(crate) bundles: Option<Vec<Bundle>>,
}

impl Contents {
    pub(crate) fn bundled_targets(&self) -> Vec<String> {
        let targets = BTreeSet::from_iter(self.bundles.iter().flatten().flatten());
        targets.into_iter().cloned().collect()
    }
}

fn is_amd() -> rocm::Result<bool> {
    Ok(rocm::platform::current()?.platform() == Platform::Amd)
}

/// Loads `library` and looks inside it. A stand-in platform has no files.
pub(super) fn contents(library: Library) -> Result<Option<Contents>> {
    if !is_amd()? {
        return Ok(None);
    }
    let location = library.core().locate().map_err(|error| {
        // A file that exists and does not load gives the same kind, with the loader's error as
        // source.
        let is_there = std::error::Error::source(&error).is_some();
        let failure = Failure::from(error);
        let cause = if is_there {
            Cause::Error
        } else {
            failure.cause
        };
        Failure { cause, ..failure }
    })?;
    let path = location.path();
    let has_bundles = library.sources().contains(&Source::Bundles);
    Ok(Some(Contents {
        path: path
            .canonicalize()
            .as_deref()
            .unwrap_or(path)
            .display()
            .to_string(),
        soname: location.soname().to_owned(),
        is_amds_build: Packaging::current().is_amds_build(),
        files: match library {
            Library::Rocblas => rocblas::installed_architectures()?,
            Library::Hipblaslt => hipblaslt::installed_architectures()?,
            _ => None,
        },
        bundles: has_bundles.then(|| bundles::in_library(path)).flatten(),
    }))
}

/// Fails if the library's folder of kernel files is known to have none for `gpu`.
pub(super) fn check_files(library: Library, gpu: usize) -> Result<()> {
    let device = Device::new(gpu)?;
    Ok(match library {
        Library::Hipblaslt => hipblaslt::check_kernels(&device),
        _ => rocblas::check_kernels(&device),
    }?)
}

/// Whether the library keeps its kernels in archives. It fails if none of them is for `gpu`.
pub(super) fn check_archives(library: Library, gpu: usize) -> Result<bool> {
    Ok(hip::interop::check_archives(
        library.core(),
        Device::new(gpu)?,
    )?)
}

fn dotted((major, minor, patch): (u32, u32, u32)) -> String {
    format!("{major}.{minor}.{patch}")
}

/// The version that a library gives. Two give it only to a handle, which needs a GPU.
pub(super) fn version(library: Library, gpu: Option<usize>) -> rocm::Result<Option<String>> {
    Ok(Some(match (library, gpu) {
        (Library::Hip, _) => dotted(hip::runtime_version()?),
        (Library::Rocblas, _) => dotted(rocblas::version()?),
        (Library::Rocfft, _) => dotted(rocfft::version()?),
        (Library::Rocrand, _) => dotted(rocrand::version()?),
        (Library::Rocsolver, _) => dotted(rocsolver::version()?),
        (Library::Rccl, _) => dotted(rccl::version()?),
        (Library::Amdsmi, _) => dotted(amdsmi::version()?),
        // A stand-in gives a fingerprint of its compiler.
        (Library::Hiprtc, _) if !is_amd()? => return Ok(None),
        (Library::Hiprtc, _) => {
            let (function, [mut major, mut minor]) = (&hiprtc_sys::hiprtcVersion, [0; 2]);
            // SAFETY: `hiprtcVersion` writes one integer through each pointer.
            unsafe { function.get()?(&raw mut major, &raw mut minor) }.check(function)?;
            format!("{major}.{minor}")
        }
        (Library::Miopen, _) => dotted(miopen::version()?),
        (Library::Hipblaslt, Some(gpu)) => {
            dotted(hipblaslt::BlasLt::new(&stream(gpu)?)?.version()?)
        }
        (Library::Rocsparse, Some(gpu)) => {
            dotted(rocsparse::Sparse::new(&stream(gpu)?)?.version()?)
        }
        (Library::Hipblaslt | Library::Rocsparse | Library::Roctx, _) => return Ok(None),
    }))
}
