//! Compiling, loading and launching your own HIP kernels.
//!
//! A [`Compiler`] turns source into a [`CodeObject`], which a [`Module`] loads on a device. A
//! [`Function`] has a Rust signature that is checked against the kernel's, and its buffer
//! arguments are ordered and kept alive like those of any other work. Loading and launching are
//! `unsafe`, because nothing can check what the kernel does with its pointers.
//!
//! ```
//! use hip::kernel::{Compiler, In, LaunchConfig, Module, Out};
//!
//! const SOURCE: &str = r#"
//!     extern "C" __global__ void axpy(float a, const float *x, float *y, unsigned n) {
//!         unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) y[i] += a * x[i];
//!     }"#;
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let device = hip::Device::best()?;
//! let stream = device.new_stream()?;
//! let compiler = Compiler::new().option("-O3");
//! # let compiler = compiler.cache(false);
//! let code = compiler.compile(SOURCE, &device)?;
//! // SAFETY: the code is what the compiler made.
//! let module = unsafe { Module::load(&device, &code) }?;
//! let axpy = module.function::<(f32, In<f32>, Out<f32>, u32)>("axpy")?;
//!
//! let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.full(3, 0.5f32)?;
//! // SAFETY: the kernel reads 3 elements of `x`, and updates 3 of `y`.
//! unsafe { axpy.launch(&stream, LaunchConfig::for_elements(3), (2.0, &x, &mut y, 3)) }?;
//! assert_eq!(stream.download(&y)?, [2.5, 4.5, 6.5]);
//! # Ok(()) }
//! ```
//!
//! # The cache
//!
//! Compiled code is kept in memory and on disk, by source, headers, options, target and compiler.
//!
//! | Variable | Meaning | Default |
//! | --- | --- | --- |
//! | `ROCM_RS_CACHE` | the folder, or `off`, `0` or `false` | `rocm-rs/kernels` in the user's cache folder |
//! | `ROCM_RS_CACHE_MB` | the most that the folder holds, in MiB | 256 |
//!
//! A damaged entry is compiled again. An intact one is trusted, so nobody else should be able to
//! write to the folder.

mod cache;
mod code;
mod compiler;
mod config;
mod function;
mod global;
mod includes;
mod module;
mod program;
mod raw;
mod signature;

#[doc(hidden)]
pub use crate::format::bundle;
pub use crate::format::{ParameterInfo, ParameterKind};
pub use code::CodeObject;
pub use compiler::Compiler;
pub use config::{Extent, LaunchConfig};
pub use function::Function;
pub use global::Global;
pub use module::Module;
pub use raw::{Attributes, RawFunction};
pub use signature::{Argument, Arguments, In, Out, Parameter, Signature};

use std::ffi::CString;

use crate::{Error, ErrorKind, Result};

/// `text` for a C function. `what` names it in the error.
fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|error| {
        let message = format_args!("{what} has a NUL at byte {}", error.nul_position());
        Error::new(ErrorKind::InvalidArgument, message)
    })
}
