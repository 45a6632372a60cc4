//! The ROCm libraries that these crates bind.

use std::ffi::c_void;
use std::fmt;
use std::path::PathBuf;
use std::ptr::NonNull;

use crate::{Location, Result, amd};

/// One of ROCm's C libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Library {
    /// The HIP runtime.
    Hip,
    /// HIP's run-time compiler.
    Hiprtc,
    /// Dense linear algebra.
    Rocblas,
    /// Matrix products with epilogues and small floats.
    Hipblaslt,
    /// Fourier transforms.
    Rocfft,
    /// Random numbers.
    Rocrand,
    /// Sparse linear algebra.
    Rocsparse,
    /// Dense solvers.
    Rocsolver,
    /// Collectives.
    Rccl,
    /// Neural-network primitives.
    Miopen,
    /// System management.
    Amdsmi,
    /// Profiler annotations.
    Roctx,
}

/// A library's file name without prefix and suffix, and a soname version that the bindings fit.
pub(crate) type Soname = (&'static str, u32);

impl Library {
    /// Every library.
    pub const ALL: &'static [Self] = &[
        Self::Hip,
        Self::Hiprtc,
        Self::Rocblas,
        Self::Hipblaslt,
        Self::Rocfft,
        Self::Rocrand,
        Self::Rocsparse,
        Self::Rocsolver,
        Self::Rccl,
        Self::Miopen,
        Self::Amdsmi,
        Self::Roctx,
    ];

    /// The package that provides it in AMD's repositories, after ROCm 7.2.
    pub fn package(self) -> &'static str {
        self.names()[1]
    }

    /// The package that provides it in AMD's repositories for ROCm 7.0 to 7.2.
    pub(crate) fn early_package(self) -> &'static str {
        self.names()[2]
    }

    /// The package that provides it in Debian.
    pub fn debian_package(self) -> &'static str {
        self.names()[3]
    }

    /// Finds the installed file that the `amd` platform uses, and opens it.
    ///
    /// This works on every platform and does not choose one.
    ///
    /// # Errors
    /// If it is not installed, belongs to another HIP than 7, or cannot be opened.
    pub fn locate(self) -> Result<Location> {
        Ok(amd::load(self)?.location.clone())
    }

    /// The address of a function that the bindings leave out, if the library has it.
    #[doc(hidden)]
    pub fn internal_function(self, name: &str) -> Option<NonNull<c_void>> {
        amd::address(self, name, None).ok()
    }

    /// The folders in which [`locate`](Self::locate) looks, in order. Once an install with HIP 7
    /// is found, they are that install's alone.
    #[doc(hidden)]
    pub fn search_folders(self) -> Vec<PathBuf> {
        amd::search_folders()
    }

    /// The sonames that the bindings fit, best first.
    pub(crate) fn sonames(self) -> &'static [Soname] {
        match self {
            Self::Hip => &[("amdhip64", 7)],
            Self::Hiprtc => &[("hiprtc", 7)],
            Self::Rocblas => &[("rocblas", 5)],
            Self::Hipblaslt => &[("hipblaslt", 1)],
            Self::Rocfft => &[("rocfft", 0)],
            Self::Rocrand => &[("rocrand", 1)],
            Self::Rocsparse => &[("rocsparse", 1)],
            Self::Rocsolver => &[("rocsolver", 0)],
            Self::Rccl => &[("rccl", 1)],
            Self::Miopen => &[("MIOpen", 1)],
            Self::Amdsmi => &[("amd_smi", 27), ("amd_smi", 26)],
            Self::Roctx => &[("rocprofiler-sdk-roctx", 1), ("roctx64", 4)],
        }
    }

    /// Whether it calls the HIP runtime.
    #[doc(hidden)]
    pub fn needs_hip(self) -> bool {
        !matches!(self, Self::Hip | Self::Hiprtc | Self::Amdsmi | Self::Roctx)
    }

    /// Its title, AMD's package, AMD's early package and Debian's package.
    #[rustfmt::skip]
    fn names(self) -> [&'static str; 4] {
        match self {
            Self::Hip => ["HIP", "amdrocm-runtime", "hip-runtime-amd", "libamdhip64-7"],
            Self::Hiprtc => ["hiprtc", "amdrocm-runtime", "hip-runtime-amd", "libhiprtc7"],
            Self::Rocblas => ["rocBLAS", "amdrocm-blas", "rocblas", "librocblas5"],
            Self::Hipblaslt => ["hipBLASLt", "amdrocm-blas", "hipblaslt", "libhipblaslt1"],
            Self::Rocfft => ["rocFFT", "amdrocm-fft", "rocfft", "librocfft0"],
            Self::Rocrand => ["rocRAND", "amdrocm-rand", "rocrand", "librocrand1"],
            Self::Rocsparse => ["rocSPARSE", "amdrocm-sparse", "rocsparse", "librocsparse1"],
            Self::Rocsolver => ["rocSOLVER", "amdrocm-solver", "rocsolver", "librocsolver0"],
            Self::Rccl => ["RCCL", "amdrocm-rccl", "rccl", "librccl1"],
            Self::Miopen => ["MIOpen", "amdrocm-dnn", "miopen-hip", "libmiopen1"],
            Self::Amdsmi => ["AMD SMI", "amdrocm-amdsmi", "amd-smi-lib", "libamd-smi27"],
            Self::Roctx => ["ROCTX", "amdrocm-profiler-base", "rocprofiler-sdk-roctx", "libroctx64-4"],
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names()[0])
    }
}
