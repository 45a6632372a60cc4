//! Raw bindings to rocSOLVER, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! Functions return rocBLAS's [`rocblas_status`].
//!
//! ```
//! match rocsolver_sys::rocsolver_get_version_string_size.get() {
//!     Ok(function) => {
//!         let mut size = 0;
//!         // SAFETY: it writes one integer.
//!         let status = unsafe { function(&mut size) };
//!         println!("{status:?}: {size}");
//!     }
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
