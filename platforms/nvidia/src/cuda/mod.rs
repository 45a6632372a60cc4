//! Reaching CUDA: finding and opening its libraries, calling into them, and its contexts.
//!
//! A library's module declares a [`SharedLibrary`], lists what it calls with [`functions!`], and
//! calls [`SharedLibrary::open`] in its `exports`, so that a missing library is explained.

pub(crate) mod context;
pub(crate) mod driver;
mod library;
pub(crate) mod search;
mod symbol;

use std::ffi::c_int;
use std::sync::OnceLock;

use rocm_core::{Error, ErrorKind, Result};

pub(crate) use library::SharedLibrary;
pub(crate) use symbol::{Symbol, functions};

use driver::{CUresult, DRIVER, cuDriverGetVersion, cuInit};

const OLDEST_CUDA: c_int = 12;

/// Opens and initialises the driver.
pub(crate) fn start() -> Result<()> {
    static STARTED: OnceLock<CUresult> = OnceLock::new();

    DRIVER.open()?;
    let major = driver_major();
    if (1..OLDEST_CUDA).contains(&major) {
        let message = format!("the NVIDIA driver is for CUDA {major}, not {OLDEST_CUDA} or later");
        return Err(
            Error::new(ErrorKind::UnsupportedVersion, message).with_hint("update the driver")
        );
    }
    let status = *STARTED.get_or_init(|| {
        // SAFETY: the call has no preconditions.
        let status = unsafe { cuInit(0) };
        rocm_core::watch_exit();
        status
    });
    match status {
        CUresult::SUCCESS => Ok(()),
        CUresult::NO_DEVICE => Err(Error::new(
            ErrorKind::NoDevice,
            "the NVIDIA driver sees no GPU",
        )
        .with_hint("check `nvidia-smi` and CUDA_VISIBLE_DEVICES")),
        CUresult(code) => Err(Error::new(
            ErrorKind::PlatformUnavailable,
            format_args!("the NVIDIA driver did not start: cuInit returned {code}"),
        )
        .with_hint("check that `nvidia-smi` works")),
    }
}

/// The newest major release of CUDA that the driver runs, or 0 if it does not say.
fn driver_major() -> c_int {
    let mut version = 0;
    // SAFETY: `version` is writable, and the call needs no initialised driver.
    match unsafe { cuDriverGetVersion(&mut version) } {
        CUresult::SUCCESS => version / 1000,
        _ => 0,
    }
}
