//! Submitting work: what it uses is ordered, kept alive, and recorded if a graph is being captured.

mod loans;
mod object;
mod recording;
mod resource;
mod submission;
mod tracker;

pub use object::{Destroy, Object};
pub(crate) use recording::{Recording, recording};
pub use resource::Resource;
pub use submission::Submission;
pub(crate) use tracker::{CaptureId, HostAccess, Place, Release, Tracker};
