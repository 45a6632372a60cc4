//! Keeping work ordered, and what it uses alive, without events in the common case.
//!
//! A stream numbers its submissions with tickets on its [`Timeline`]. Each allocation or vendor
//! object has a [`Tracker`], whose [`Uses`] remember the last tickets that read and wrote each
//! range. Only when another stream comes to such a range is an event recorded and awaited.
//!
//! A [`Submission`] holds its stream's lock, stamps its operands with its ticket *before* the
//! vendor call, and publishes the ticket when it ends, on error and panic too. An event stands
//! only for tickets that were published before it was recorded. So one pass over the operands is
//! enough, and another thread can meet an unpublished stamp only in two ways:
//!
//! - its own borrow does not conflict with that work (two interleaved views), and it needs no
//!   more than the published tickets, which cover whatever the stamp replaced;
//! - one of the two is a graph replay, which has no borrows. Ordinary work waits until a replay
//!   is published, and a replay backs off and tries again, so neither waits for ever.
//!
//! Locks are taken in this order: a stream's [`Lane`], a tracker's record, a timeline's marks.

mod loans;
mod mark;
pub(crate) mod reaper;
mod resource;
mod shortcut;
pub(crate) mod spoilage;
mod submission;
mod timeline;
mod tracker;
mod uses;

pub(crate) use mark::{Mark, RawEvent};
pub use reaper::DeferFrees;
pub use resource::Resource;
pub use submission::Submission;
pub(crate) use timeline::{Lane, Origin, Stamp, Timeline};
pub(crate) use tracker::Tracker;
pub(crate) use tracker::{HostAccess, Place, Release};
pub(crate) use uses::{Access, Mode, Uses};
