//! What every `rocm` crate stands on: the [`Error`] type, [`Function`]s that resolve on first
//! use, and the choice of the [`platform`] that answers them.
//!
//! ```
//! use rocm_core::Library;
//!
//! match Library::Rocblas.locate() {
//!     Ok(location) => println!("found {}", location.soname()),
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # Finding ROCm
//!
//! One install serves every [`Library`]. If the process has loaded HIP already, it is that copy's.
//! Otherwise it is the first of these that has HIP 7, as ROCm 7.0 to 10.2 do:
//!
//! 1. `ROCM_PATH`, then `HIP_PATH`; another version of HIP there is an error;
//! 2. the folders of `LD_LIBRARY_PATH` (on Windows, `PATH`);
//! 3. the active Python or conda environment, AMD's `_rocm_sdk_*` wheels included;
//! 4. `/opt/rocm`, `/opt/rocm/core-*` and `/opt/rocm-*`, newest first (on Windows,
//!    `Program Files\AMD\ROCm\*`);
//! 5. `/usr/local` and `/usr`, then wheels installed for the user or the system;
//! 6. the copy that PyTorch bundles in `torch/lib`, in any of those environments;
//! 7. wherever else the system's loader finds it.
//!
//! Folders of `LD_LIBRARY_PATH` that hold no HIP of their own count as part of that install.
//! Libraries are never unloaded. Linux is the only supported system.

mod amd;
mod error;
mod exit;
mod function;
mod library;
pub mod platform;
mod status;
mod target;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use amd::Location;
pub use error::{Error, ErrorKind, Result, VendorStatus};
pub use exit::is_exiting;
pub use function::{Export, Function, Symbol};
pub use library::Library;
pub use platform::Platform;
pub use status::Status;

// For this project's other crates, and no part of the interface.
#[doc(hidden)]
pub use amd::{Packaging, install_prefixes};
#[doc(hidden)]
pub use exit::{VendorCall, watch_exit, watch_exit_draining, watch_exit_with};
#[doc(hidden)]
pub use function::resolved_symbols;
#[doc(hidden)]
pub use target::{Fit, Target};
