//! hiprtc on NVRTC, and modules and launches on the driver.

mod compile;
mod module;
mod nvrtc;
mod ptx;

pub(crate) use module::exports as hip_exports;
use rocm_core::{Export, Result};
use stand_in::{Backend, Output, Request};

/// Marks this platform's code objects, whose payload is a cubin.
const TAG: [u8; 4] = *b"cub1";

/// The functions of hiprtc that this platform has.
pub(crate) fn exports() -> Result<Vec<Export>> {
    nvrtc::NVRTC.open()?;
    Ok(stand_in::exports::<Nvrtc>())
}

struct Nvrtc;

impl Backend for Nvrtc {
    fn identity() -> u64 {
        compile::identity()
    }

    fn compile(request: &Request) -> Result<Output, String> {
        compile::compile(request)
    }
}
