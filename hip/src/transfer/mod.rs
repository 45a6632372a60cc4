//! Copies and fills.

mod copy;
mod fill;
mod host;
mod pitched;

#[cfg(feature = "ndarray")]
pub(crate) use host::host_vec;
