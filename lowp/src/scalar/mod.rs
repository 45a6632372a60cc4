//! The one-byte types. The macros here only list names; the arithmetic is in `codec`.

#[macro_use]
mod common;
#[macro_use]
mod element;
#[macro_use]
mod float;
mod e8m0;
#[cfg(feature = "num-traits")]
mod num;
mod types;

pub use e8m0::E8M0;
pub use types::{F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8};
