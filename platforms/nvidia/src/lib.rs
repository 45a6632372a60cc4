//! The `nvidia` platform: the ROCm C interface on CUDA's libraries.
//!
//! Programs do not use this crate directly. They turn on the `nvidia` feature of `rocm` or
//! `rocm-hip`, which registers [`PROVIDER`]. With only the -sys crates, register it yourself:
//!
//! ```
//! use rocm_core::{Platform, platform};
//!
//! platform::register(&rocm_nvidia::PROVIDER);
//! match platform::select(Platform::Nvidia).and_then(|()| platform::current()) {
//!     Ok(choice) => assert_eq!(choice.platform(), Platform::Nvidia),
//!     Err(error) => println!("{error}"), // There is no NVIDIA driver or GPU.
//! }
//! ```
//!
//! # What it needs
//!
//! Linux, and a driver for CUDA 12 or later. Nothing is linked: each library is opened on first
//! use, from the first of these places that has it.
//!
//! 1. The dynamic loader's path.
//! 2. `CUDA_HOME`, `CUDA_PATH` and `/usr/local/cuda`.
//! 3. NVIDIA's Python wheels: on `PYTHONPATH`, in the active virtual or conda environment, under
//!    `~/.local`, or in the installations that `PATH` points to.
//!
//! HIP, hiprtc and ROCTX are always built. Every other library has a Cargo feature of its name.
//! A function or an option that CUDA has no counterpart for is an "unsupported" error.
//!
//! # Beside other CUDA code
//!
//! Streams, events, graphs, pools and addresses are CUDA's own, and belong to each device's
//! primary context, as those of the CUDA runtime do. The current HIP device is the device of the
//! thread's current context. `hipGetDevice` makes that device's primary context current if another
//! one was, and device 0's if none was.
//!
//! A device's architecture is named like `sm_90`. Version queries give the ROCm release whose
//! interface is implemented, 7.0.

// Exports and imports keep their C names and arguments.
#![allow(non_snake_case, non_camel_case_types, clippy::too_many_arguments)]

#[macro_use]
#[allow(dead_code, unused_macros)] // For the libraries that are built in.
mod entry;

#[cfg(feature = "amdsmi")]
mod amdsmi;
mod cuda;
mod hip;
#[cfg(feature = "hipblaslt")]
mod hipblaslt;
mod hiprtc;
#[cfg(feature = "rccl")]
mod rccl;
#[cfg(feature = "rocblas")]
mod rocblas;
#[cfg(feature = "rocfft")]
mod rocfft;
#[cfg(feature = "rocrand")]
mod rocrand;
#[cfg(feature = "rocsparse")]
mod rocsparse;
mod roctx;

use rocm_core::platform::Provider;
use rocm_core::{Error, ErrorKind, Export, Library, Platform, Result};

/// This platform, for [`rocm_core::platform::register`].
// SAFETY: `exports` gives each library's own functions, which keep the C contracts.
pub static PROVIDER: Provider = unsafe { Provider::new(Platform::Nvidia, cuda::start, exports) };

fn exports(library: Library) -> Result<Vec<Export>> {
    // No export can be reached without this, so each may assume a running driver.
    cuda::start()?;
    match library {
        Library::Hip => Ok([hip::exports(), hiprtc::hip_exports()].concat()),
        Library::Hiprtc => hiprtc::exports(),
        Library::Roctx => Ok(roctx::exports()),
        #[cfg(feature = "amdsmi")]
        Library::Amdsmi => amdsmi::exports(),
        #[cfg(feature = "hipblaslt")]
        Library::Hipblaslt => hipblaslt::exports(),
        #[cfg(feature = "rccl")]
        Library::Rccl => rccl::exports(),
        #[cfg(feature = "rocblas")]
        Library::Rocblas => rocblas::exports(),
        #[cfg(feature = "rocfft")]
        Library::Rocfft => rocfft::exports(),
        #[cfg(feature = "rocrand")]
        Library::Rocrand => rocrand::exports(),
        #[cfg(feature = "rocsparse")]
        Library::Rocsparse => rocsparse::exports(),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            format_args!("this build of the `nvidia` platform has no {library}"),
        )),
    }
}
