//! The OCP microscaling (MX) formats: 32 elements share a power-of-two scale.

mod block;
#[cfg(feature = "alloc")]
mod kernel;
#[cfg(feature = "alloc")]
mod matrix;
#[cfg(feature = "alloc")]
mod vector;

pub use block::{MX_BLOCK_LEN, MxBlock, ScaleRule};
#[cfg(feature = "alloc")]
pub use {matrix::MxMatrix, vector::MxVector};
