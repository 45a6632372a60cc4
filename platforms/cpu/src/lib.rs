//! The CPU device: the ROCm C interface on the host, as a checker.
//!
//! It runs queued work as late as HIP allows, so that a missing wait gives a wrong result, and it
//! makes a [`Report`] of each out-of-range access, use after free, race and use on the wrong
//! device. It is not fast, and it cannot see which bytes a user's kernel touches.
//!
//! The safe crates' `cpu` feature registers it. Here it catches a mistake in raw calls:
//!
//! ```
//! use rocm_core::{Platform, platform};
//! use rocm_cpu::ReportKind;
//!
//! # fn main() -> rocm_core::Result<()> {
//! platform::register(&rocm_cpu::PROVIDER);
//! platform::select(Platform::Cpu)?;
//! let (allocate, free) = (hip_sys::hipMalloc.get()?, hip_sys::hipFree.get()?);
//! let mut memory = std::ptr::null_mut();
//! // SAFETY: `memory` can be written, and the CPU device refuses the second free.
//! let _ = unsafe { [allocate(&mut memory, 64), free(memory), free(memory)] };
//! assert_eq!(rocm_cpu::take_reports()[0].kind(), ReportKind::DoubleFree);
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | see what it found | [`take_reports`], [`leaks`] |
//! | choose the devices | [`pose`] |
//! | make calls fail | [`fail_call`], [`fail_any_call`], [`inject_fault`] |
//! | watch calls | [`calls`], [`total_calls`], [`thread_calls`], [`on_call`], [`pending_work`] |
//!
//! All of these act on the whole process. HIP, hiprtc and ROCTX are always built in; each other
//! library has a feature of its name.

// The C interface decides how many arguments a function has.
#![allow(clippy::too_many_arguments)]

#[macro_use]
mod entry;

mod audit;
mod control;
mod engine;
mod pose;
mod report;

#[cfg(feature = "amdsmi")]
pub mod amdsmi;
mod hip;
#[cfg(feature = "hipblaslt")]
mod hipblaslt;
mod hiprtc;
#[cfg(feature = "miopen")]
mod miopen;
#[cfg(feature = "rccl")]
mod rccl;
#[cfg(feature = "rocblas")]
mod rocblas;
#[cfg(feature = "rocfft")]
mod rocfft;
#[cfg(feature = "rocrand")]
mod rocrand;
#[cfg(feature = "rocsolver")]
mod rocsolver;
#[cfg(feature = "rocsparse")]
mod rocsparse;
mod roctx;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rocm_core::platform::Provider;
use rocm_core::{Error, ErrorKind, Export, Library, Platform, Result};

pub use control::{
    calls, cancel_failures, fail_any_call, fail_call, on_call, thread_calls, total_calls,
};
pub use engine::event::ignore_waits;
pub use engine::{inject_fault, leaks, pending_work, set_timeout};
pub use entry::current_call;
pub use pose::{Pose, pose};
pub use report::{Report, ReportKind, take_reports};

/// The CPU device, for [`rocm_core::platform::register`].
// SAFETY: `exports` gives each library its own table, whose signatures the compiler has checked.
pub static PROVIDER: Provider = unsafe { Provider::new(Platform::Cpu, probe, exports) };

fn probe() -> Result<()> {
    pose::check_variable()?;
    audit::read_variable();
    control::read_variable()
}

fn exports(library: Library) -> Result<Vec<Export>> {
    Ok(match library {
        #[cfg(feature = "amdsmi")]
        Library::Amdsmi => amdsmi::exports()?,
        Library::Hip => hip::exports(),
        #[cfg(feature = "hipblaslt")]
        Library::Hipblaslt => hipblaslt::exports(),
        Library::Hiprtc => hiprtc::exports(),
        #[cfg(feature = "miopen")]
        Library::Miopen => miopen::exports(),
        #[cfg(feature = "rccl")]
        Library::Rccl => rccl::exports(),
        #[cfg(feature = "rocblas")]
        Library::Rocblas => rocblas::exports(),
        #[cfg(feature = "rocfft")]
        Library::Rocfft => rocfft::exports(),
        #[cfg(feature = "rocrand")]
        Library::Rocrand => rocrand::exports(),
        #[cfg(feature = "rocsolver")]
        Library::Rocsolver => rocsolver::exports(),
        #[cfg(feature = "rocsparse")]
        Library::Rocsparse => rocsparse::exports(),
        Library::Roctx => roctx::exports(),
        _ => {
            let feature = format!("{library:?}").to_lowercase();
            let message = format!("the CPU device was built without {feature}");
            let hint = format!("turn on the `{feature}` feature of rocm-cpu");
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint));
        }
    })
}

/// Locks a mutex even after a panic, which has been reported already.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
