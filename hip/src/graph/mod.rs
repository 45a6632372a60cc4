//! Recording work once and replaying it.

mod capture;
mod ends;
mod recording;
mod replay;

pub use capture::Capture;
pub(crate) use recording::{CaptureId, Recording, current_capture, recording};
pub use recording::{is_capturing, refuse_during_capture};
pub use replay::Graph;
