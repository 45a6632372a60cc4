//! Copies and fills.

mod copy;
mod create;
mod fill;
mod host;
mod pitched;

pub use host::try_collect;
pub(crate) use host::{unpack, without_repeats};
