//! The names and signatures of cudarc 0.19, on ROCm.
//!
//! Depend on it as `cudarc = { package = "rocm-cudarc", git = "…" }`, and leave your source as it
//! is. `docs/porting.md` has the steps, and what differs on AMD.
//!
//! ```
//! use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
//!
//! const SOURCE: &str = r#"extern "C" __global__ void twice(float *x, int n) {
//!     if (threadIdx.x < n) x[threadIdx.x] *= 2;
//! }"#;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # cudarc::hip::platform::allow_cpu_fallback();
//! let context = CudaContext::new(0)?;
//! let stream = context.default_stream();
//! let module = context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?;
//! let twice = module.load_function("twice")?;
//!
//! let mut x = stream.clone_htod(&[1.0f32, 2.0])?;
//! let mut launch = stream.launch_builder(&twice);
//! launch.arg(&mut x).arg(&2);
//! // SAFETY: the kernel updates the 2 elements of `x`.
//! unsafe { launch.launch(LaunchConfig::for_num_elems(2)) }?;
//!
//! // The same stream and slice, through the `hip` crate.
//! assert_eq!(stream.as_hip().download(&x)?, [2.0, 4.0]);
//! # Ok(()) }
//! ```
//!
//! # Errors
//!
//! As in cudarc, an error holds a status and nothing else. Printed on the thread that met it, it
//! also gives the cause and what to do, and it converts to the [`hip::Error`] that has both.
//!
//! # Safety
//!
//! The guarantees of the `hip` crate hold, with one exception: `load_module` checks a binary's
//! format and target, and trusts its code.
//!
//! Some of cudarc's signatures let safe code reach memory that it has not borrowed: a `DevicePtr`
//! with a bare address, a second `get_global` of one variable, an open NCCL group, and a graph
//! that is launched while `as_mut_slice` lends its input. Only numbers and `bool`s can be reached
//! so. If another thread uses them at that moment, their values are unspecified, and a kernel
//! that you launch must not count on them.

#![expect(
    clippy::missing_errors_doc,
    reason = "the crate's page covers them all"
)]
#![cfg_attr(
    not(all(feature = "driver", feature = "nvrtc")),
    allow(
        unused,
        unfulfilled_lint_expectations,
        reason = "the modules share helpers"
    )
)]

#[cfg(any(feature = "cublas", feature = "cublaslt"))]
mod blas_types;
#[cfg(feature = "cublas")]
pub mod cublas;
#[cfg(feature = "cublaslt")]
pub mod cublaslt;
#[cfg(feature = "cudnn")]
pub mod cudnn;
#[cfg(feature = "cufft")]
pub mod cufft;
#[cfg(feature = "curand")]
pub mod curand;
#[cfg(feature = "driver")]
pub mod driver;
#[cfg(feature = "nccl")]
pub mod nccl;
#[cfg(feature = "nvrtc")]
pub mod nvrtc;
#[cfg(feature = "nvtx")]
pub mod nvtx;
mod status;
pub mod types;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use hip;

/// Locks state that stays consistent if its holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
