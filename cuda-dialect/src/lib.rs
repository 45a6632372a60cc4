//! What AMD's compilers need to read CUDA C++: headers, options, and a source's parts.
//!
//! This is the inside of `rocm-cudarc`, which compiles as a program runs, and of the `cudaforge`
//! that stands in for a build script's. It may change in any release.

pub mod headers;
pub mod options;
mod source;
mod split;
pub mod syntax;

pub use source::Source;
pub use split::Split;

/// The compute capability that an AMD GPU reports, and that its kernels see as `__CUDA_ARCH__`.
/// It is the first with both bfloat16 and FP8.
pub const CAPABILITY: (i32, i32) = (8, 9);

/// Whether a compiler's target is one of AMD's.
pub fn is_amd(target: &str) -> bool {
    target.starts_with("gfx")
}
