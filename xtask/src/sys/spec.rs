//! What there is to know about each C library in order to bind it.

use std::path::PathBuf;

use crate::cargo;

/// One C library and its -sys crate.
pub(super) struct Spec {
    /// The crate's folder in `rocm-sys`.
    pub(super) name: &'static str,
    /// The variant of `rocm_core::Library`.
    pub(super) library: &'static str,
    /// The shared object's name between `lib` and `.so`.
    pub(super) stem: &'static str,
    /// Headers that are read as C.
    pub(super) c_headers: &'static [&'static str],
    /// Headers that compile only as C++.
    pub(super) cxx_headers: &'static [&'static str],
    /// Source that goes before the headers, such as a macro that reveals optional functions.
    pub(super) preamble: &'static str,
    /// A regular expression for the paths of the headers whose types and constants it owns.
    pub(super) own_files: &'static str,
    /// The -sys crates whose types it shares.
    pub(super) imports: &'static [&'static str],
    /// The enum that its functions return.
    pub(super) status: Option<&'static str>,
    /// How the names of the constants that hold its version start, unless it goes by its imports'.
    pub(super) version: Option<&'static str>,
}

const BASE: Spec = Spec {
    name: "",
    library: "",
    stem: "",
    c_headers: &[],
    cxx_headers: &[],
    preamble: "",
    own_files: "",
    imports: &["hip"],
    status: None,
    version: None,
};

/// Every library, each after those that it imports from.
pub(super) const SPECS: &[Spec] = &[
    Spec {
        name: "hip",
        library: "Hip",
        stem: "amdhip64",
        c_headers: &[
            "hip/hip_runtime_api.h",
            "hip/hip_deprecated.h",
            "hip/hip_gl_interop.h",
            "hip/library_types.h",
        ],
        cxx_headers: &["hip/hip_ext.h"],
        own_files: r".*/hip/(hip_runtime_api|hip_version|[a-z]+_types)\.h",
        imports: &[],
        status: Some("hipError_t"),
        version: Some("HIP_VERSION"),
        ..BASE
    },
    Spec {
        name: "hiprtc",
        library: "Hiprtc",
        stem: "hiprtc",
        c_headers: &["hip/hiprtc.h"],
        own_files: r".*/hip/hiprtc\.h",
        status: Some("hiprtcResult"),
        ..BASE
    },
    Spec {
        name: "rocblas",
        library: "Rocblas",
        stem: "rocblas",
        c_headers: &["rocblas/rocblas.h"],
        preamble: "#define ROCBLAS_BETA_FEATURES_API 1",
        own_files: r".*/rocblas[^/]*\.h",
        status: Some("rocblas_status"),
        version: Some("ROCBLAS_VERSION_"),
        ..BASE
    },
    Spec {
        name: "hipblaslt",
        library: "Hipblaslt",
        stem: "hipblaslt",
        cxx_headers: &["hipblaslt/hipblaslt.h", "hipblaslt/hipblaslt-ext-op.h"],
        own_files: r".*/(hipblaslt(-types|-version|-ext-op)?|hipblas-common)\.h",
        status: Some("hipblasStatus_t"),
        version: Some("HIPBLASLT_VERSION_"),
        ..BASE
    },
    Spec {
        name: "rocfft",
        library: "Rocfft",
        stem: "rocfft",
        c_headers: &["rocfft/rocfft.h", "rocfft/rocfft-version.h"],
        own_files: r".*/rocfft[^/]*\.h",
        imports: &[],
        status: Some("rocfft_status"),
        version: Some("rocfft_version_"),
        ..BASE
    },
    Spec {
        name: "rocrand",
        library: "Rocrand",
        stem: "rocrand",
        c_headers: &["rocrand/rocrand.h"],
        // HIP declares this type for C++ only.
        preamble: "typedef struct __half { unsigned short data; } __half;",
        own_files: r".*/rocrand[^/]*\.h",
        status: Some("rocrand_status"),
        version: Some("ROCRAND_VERSION"),
        ..BASE
    },
    Spec {
        name: "rocsparse",
        library: "Rocsparse",
        stem: "rocsparse",
        c_headers: &["rocsparse/rocsparse.h"],
        own_files: r".*/rocsparse[^/]*\.h",
        status: Some("rocsparse_status"),
        version: Some("ROCSPARSE_VERSION_"),
        ..BASE
    },
    Spec {
        name: "rocsolver",
        library: "Rocsolver",
        stem: "rocsolver",
        c_headers: &["rocsolver/rocsolver.h"],
        own_files: r".*/rocsolver[^/]*\.h",
        imports: &["rocblas"],
        version: Some("ROCSOLVER_VERSION_"),
        ..BASE
    },
    Spec {
        name: "rccl",
        library: "Rccl",
        stem: "rccl",
        c_headers: &["rccl/rccl.h"],
        own_files: r".*/rccl\.h",
        status: Some("ncclResult_t"),
        version: Some("NCCL_VERSION_CODE"),
        ..BASE
    },
    Spec {
        name: "miopen",
        library: "Miopen",
        stem: "MIOpen",
        cxx_headers: &["miopen/miopen.h", "miopen/version.h"],
        preamble: "#define MIOPEN_BETA_API 1",
        own_files: r".*/miopen/(miopen|version)\.h",
        status: Some("miopenStatus_t"),
        version: Some("MIOPEN_VERSION_"),
        ..BASE
    },
    Spec {
        name: "amdsmi",
        library: "Amdsmi",
        stem: "amd_smi",
        c_headers: &["amd_smi/amdsmi.h"],
        preamble: "#define ENABLE_ESMI_LIB 1",
        own_files: r".*/amdsmi\.h",
        imports: &[],
        status: Some("amdsmi_status_t"),
        version: Some("AMDSMI_LIB_VERSION_"),
        ..BASE
    },
    Spec {
        name: "roctx",
        library: "Roctx",
        stem: "roctx64",
        c_headers: &["roctracer/roctx.h"],
        own_files: r".*/roctx\.h",
        imports: &[],
        version: Some("ROCTX_VERSION_"),
        ..BASE
    },
];

/// The language that a header is read in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cxx,
}

impl Spec {
    /// The folder of the crate's generated files.
    pub(super) fn generated(&self) -> PathBuf {
        cargo::root()
            .join("rocm-sys")
            .join(self.name)
            .join("src/generated")
    }

    /// The source of each translation unit that declares part of the library, C first.
    pub(super) fn units(&self) -> impl Iterator<Item = (Language, String)> {
        [
            (Language::C, self.c_headers),
            (Language::Cxx, self.cxx_headers),
        ]
        .into_iter()
        .filter(|(_, headers)| !headers.is_empty())
        .map(|(language, headers)| {
            let start = format!("#define __HIP_PLATFORM_AMD__ 1\n{}\n", self.preamble);
            let headers = ["stdbool.h", "stddef.h", "stdint.h"].iter().chain(headers);
            let includes = headers.map(|header| format!("#include <{header}>\n"));
            (language, std::iter::once(start).chain(includes).collect())
        })
    }
}
