//! Raw bindings to ROCTX, the profiler annotations, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! ```
//! match roctx_sys::roctxMarkA.get() {
//!     // SAFETY: the text ends in NUL.
//!     Ok(mark) => unsafe { mark(c"step 1".as_ptr()) },
//!     Err(error) => println!("{error}"), // Says what to install.
//! }
//! ```
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation, and the repository's `docs/versions.md` says how that was checked.

#[rustfmt::skip]
mod generated;

pub use generated::*;
