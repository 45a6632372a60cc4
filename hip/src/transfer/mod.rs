//! Copies and fills, and the new buffers and arrays that they make.

mod arrays;
mod buffers;
mod copy;
mod fill;
mod host;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pitched;

pub use host::try_collect;
pub(crate) use host::{unpack, without_repeats};
