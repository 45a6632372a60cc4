//! Copies and fills.

mod copy;
mod fill;
mod host;
mod pitched;

pub(crate) use host::host_vec;
