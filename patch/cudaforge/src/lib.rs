//! cudaforge 0.1's interface for build scripts, with no CUDA. It goes in `[patch.crates-io]` beside
//! the `cudarc` of the same repository.
//!
//! ```no_run
//! use cudaforge::KernelBuilder;
//!
//! # fn main() -> cudaforge::Result<()> {
//! let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
//! KernelBuilder::new().source_dir("kernels").build_ptx()?.write(out.join("ptx.rs"))?;
//! KernelBuilder::new().source_files(["launch.cu"]).build_lib(out.join("liblaunch.a"))?;
//! # Ok(())
//! # }
//! ```
//!
//! Neither fails for what a source holds. A kernel or function that cannot be compiled is an error
//! when the program calls it.

mod builder;
mod capability;
mod error;
mod gather;
mod git;
mod library;
mod options;
mod ptx;
mod sources;
mod stubs;

pub use builder::{Builder, KernelBuilder};
pub use capability::{GpuArch, detect_compute_cap, get_gpu_arch_string};
pub use error::{Error, Result};
pub use ptx::PtxOutput;
