//! Submitting work: what it uses is ordered, kept alive, and recorded if a graph is being captured.

mod loans;
mod recording;
mod resource;
mod submission;
mod tracker;

pub(crate) use recording::{Recording, recording};
pub use resource::Resource;
pub use submission::Submission;
pub(crate) use tracker::{CaptureId, HostAccess, Place, Release, Tracker};
