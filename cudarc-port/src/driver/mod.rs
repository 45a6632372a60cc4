//! Contexts, streams, memory, kernels and graphs, on the `hip` crate.

mod attribute;
mod library;
pub mod result;
pub mod safe;
pub mod sys;

pub use safe::*;
