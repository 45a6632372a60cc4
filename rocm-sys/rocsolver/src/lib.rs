//! Raw bindings to rocSOLVER, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use, and [`SYMBOLS`] lists them. Building needs no ROCm.
//!
//! Functions return rocBLAS's [`rocblas_status`].
//!
//! # ROCm versions
//!
//! The bindings come from ROCm 7.2.4's headers. What is known to be newer than ROCm 7.0 says so in
//! its documentation.
//!
//! No 7.0 headers were at hand. ROCm 6.4's have the same functions, and lack only the enum values
//! for hybrid computation that the changelog lists for 7.0.

#[rustfmt::skip]
mod generated;

pub use generated::*;
