//! Who packaged an install, and so what its user has to install next.

use std::path::Path;

use super::file::file_name;
use crate::Library;

/// How the folder of each of AMD's Python wheels starts.
pub(super) const WHEEL: &str = "_rocm_sdk_";

/// Where an install of ROCm came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Packaging {
    /// AMD's `amdrocm-*` packages of this release, such as `10.2`.
    Packages(String),
    /// AMD's packages of ROCm 7.0 to 7.2.
    EarlyPackages,
    /// AMD's Python wheels.
    Wheels,
    /// AMD's tarball.
    Tarball,
    /// The copy inside PyTorch's wheel.
    PyTorch,
    /// The packages of Debian, or of a distribution that is based on it.
    Debian,
    /// Another distribution's packages, or a build from source.
    Other,
}

impl Packaging {
    /// The packaging of the install that serves this process.
    pub fn current() -> Self {
        super::Search::new().packaging().unwrap_or(Self::Other)
    }

    /// The packaging of the install whose HIP is the file `hip`.
    pub(super) fn of(hip: &Path) -> Self {
        // The folder is resolved and not the file: `/opt/rocm` is a link to a release's folder, but
        // a Python installer may link each file to its own cache.
        let folder = hip.parent().and_then(|folder| folder.canonicalize().ok());
        let folder = folder.unwrap_or_default();
        let prefix = folder.parent().unwrap_or(&folder);
        let name = file_name(prefix);
        let release = |start| {
            let release = name.strip_prefix(start)?;
            release.starts_with(char::is_numeric).then_some(release)
        };
        match name.as_str() {
            _ if name.starts_with(WHEEL) => Self::Wheels,
            "torch" | "libtorch" => Self::PyTorch,
            _ if file_name(&folder).contains("-linux-gnu") => Self::Debian,
            _ => match release("core-") {
                Some(release) => Self::Packages(release.into()),
                None if folder.join("rocm_sysdeps").is_dir() => Self::Tarball,
                None if release("rocm-").is_some() => Self::EarlyPackages,
                None => Self::Other,
            },
        }
    }

    /// Whether its libraries are as AMD built them, with no distribution's patches.
    pub fn is_amds_build(&self) -> bool {
        !matches!(self, Self::Debian | Self::Other)
    }

    /// What provides `library`, to follow "install" or "reinstall".
    pub fn package(&self, library: Library) -> String {
        match self {
            Self::Packages(release) => format!("the package `{}{release}`", library.package()),
            Self::EarlyPackages => format!("the package `{}`", library.early_package()),
            Self::Wheels if library.needs_hip() => {
                "the wheel `rocm[libraries]` with your GPU's `device-gfx…` extra".into()
            }
            Self::Wheels => "the wheel `rocm`".into(),
            Self::Tarball => "AMD's whole tarball".into(),
            Self::PyTorch => format!("a PyTorch that bundles {library}, or ROCm itself"),
            Self::Debian => format!("the package `{}`", library.debian_package()),
            Self::Other => format!("your distribution's package of {library}"),
        }
    }

    /// What to do when `library` has no kernels for the architecture `arch`.
    pub fn kernels_advice(&self, library: Library, arch: &str) -> String {
        match self {
            // RCCL's package holds the code for every GPU.
            Self::Packages(release) if library != Library::Rccl => {
                format!(
                    "install the package `{}{release}-{arch}`",
                    library.package()
                )
            }
            Self::Wheels => {
                format!("install the wheel `rocm[libraries,device-{arch}]` from AMD's index")
            }
            Self::Tarball => format!("unpack AMD's tarball for {arch}"),
            Self::PyTorch => format!(
                "install a PyTorch that was built for {arch}, or set ROCM_PATH to another ROCm"
            ),
            Self::Debian => format!(
                "install a release of `{}` that includes {arch}, or AMD's packages or wheels",
                library.debian_package()
            ),
            _ => format!("install a build of {library} that includes {arch}"),
        }
    }

    /// What provides HIP's headers, to follow "install".
    pub fn headers(&self) -> String {
        match self {
            Self::Packages(release) => format!("the package `amdrocm-runtime-devel{release}`"),
            Self::EarlyPackages => "the package `hip-dev`".into(),
            Self::Wheels => "the wheel `rocm[devel]`, and run `rocm-sdk init`".into(),
            Self::Tarball => self.package(Library::Hip),
            Self::PyTorch => "ROCm itself, as PyTorch bundles no headers".into(),
            Self::Debian => "the package `libamdhip64-dev`".into(),
            Self::Other => "your distribution's development package of HIP".into(),
        }
    }

    /// What provides the ahead-of-time compiler, to follow "install".
    pub fn compiler(&self) -> String {
        match self {
            Self::Packages(release) => format!("the package `amdrocm-llvm{release}`"),
            Self::EarlyPackages | Self::Debian => "the package `hipcc`".into(),
            Self::Wheels | Self::Tarball => self.package(Library::Hip),
            Self::PyTorch | Self::Other => "ROCm's hipcc or amdclang++".into(),
        }
    }
}
