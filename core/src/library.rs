//! The ROCm libraries that these crates bind.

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
