//! Recording work once and replaying it.

mod capture;
mod ends;
mod replay;

pub use capture::Capture;
pub use replay::Graph;
