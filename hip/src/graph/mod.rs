//! Recording work once and replaying it.

mod capture;
mod recording;
mod replay;
mod root;

pub use capture::Capture;
pub(crate) use recording::{CaptureId, Recording, current_capture, recording};
pub use recording::{is_capturing, refuse_during_capture};
pub use replay::Graph;
