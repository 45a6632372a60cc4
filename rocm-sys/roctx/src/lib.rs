//! Raw bindings to ROCTX, the profiler annotations, loaded at run time.
//!
//! Each C function is a static [`Function`](rocm_core::Function) of the same name, which resolves
//! on first use. Building needs no ROCm. The bindings come from ROCm 7.2.4's headers.

#[rustfmt::skip]
mod generated;

pub use generated::*;
