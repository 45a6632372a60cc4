//! HIP's run-time compiler, modules and launches on the host.
//!
//! The host's C++ compiler builds the source, after the headers in `include/`, into a shared
//! library. A launch runs its blocks one after another, and their threads one at a time.

#![allow(non_snake_case)]

mod compile;
mod elf;
mod launch;
mod library;
mod module;
mod rewrite;
mod run;

use hiprtc_sys::hiprtcResult;
use rocm_core::Export;
use stand_in::{Backend, Output, Request};

use crate::entry::{Failure, entry};

/// Marks this platform's code objects. The digit is the version of the interface in `runtime.h`.
const TAG: [u8; 4] = *b"cpu1";

pub(crate) fn exports() -> Vec<Export> {
    stand_in::exports::<HostCompiler>()
}

/// The HIP runtime's functions that load modules and launch kernels.
pub(crate) fn hip_exports() -> Vec<Export> {
    [module::exports(), launch::exports()].concat()
}

struct HostCompiler;

impl Backend for HostCompiler {
    fn entry(name: &'static str, body: impl FnOnce() -> Result<(), hiprtcResult>) -> hiprtcResult {
        entry(name, body)
    }

    fn identity() -> u64 {
        compile::identity()
    }

    fn compile(request: &Request) -> Result<Output, String> {
        compile::compile(request)
    }
}

code!(hiprtcResult);

impl From<Failure> for hiprtcResult {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::OutOfMemory => Self::HIPRTC_ERROR_OUT_OF_MEMORY,
            _ => Self::HIPRTC_ERROR_INTERNAL_ERROR,
        }
    }
}
