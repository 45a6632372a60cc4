//! What every `rocm` crate stands on: the [`Error`] type, [`Function`]s that resolve on first
//! use, and the choice of the [`platform`] that answers them.

mod amd;
mod error;
mod exit;
mod function;
mod library;
pub mod platform;
mod status;

pub use amd::Location;
pub use error::{Error, ErrorKind, Result, VendorStatus};
pub use exit::{is_exiting, watch_exit};
pub use function::{Export, Function, Symbol, resolved_symbols};
pub use library::Library;
pub use platform::Platform;
pub use status::Status;
