//! Ordering work across streams, with no events in the common case.
//!
//! This module knows only byte ranges, counters and the [`Queue`] trait. `tests/model` checks it
//! with loom, so it takes its locks and atomics from `crate::sync`, and uses no other module.
//!
//! A stream numbers its submissions with *tickets* on its [`Timeline`]. Each allocation or vendor
//! object has a [`History`] of the last tickets that read and wrote each range. Only when another
//! stream comes to such a range is an event recorded and awaited.
//!
//! An [`Open`] submission holds its stream's lock. It stamps its operands with its ticket before
//! the vendor's call, and *publishes* the ticket after that call, on an error or a panic too. An
//! event stands only for tickets that were published before it was recorded. So one pass over the
//! operands is enough, and another thread can meet an unpublished stamp only in two ways:
//!
//! - Its own borrow does not conflict with that work, as with two interleaved views. It then waits
//!   only for the published tickets, which include the ticket that the stamp replaced.
//! - One of the two is a graph replay, which has no borrows. Ordinary work waits until the replay
//!   is published, and a replay backs off and tries again, so neither waits for ever.

mod fast_path;
mod history;
mod timeline;
mod uses;

pub(crate) use history::{History, Open};
use rocm_core::Result;
pub(crate) use timeline::{Awaited, Mark, Stamp, Timeline};
pub(crate) use uses::{Access, Mode, Uses};

/// A vendor's stream, as far as ordering needs it.
pub(crate) trait Queue: Sized {
    type Event: Event;

    /// How many events a timeline keeps. Forgetting one can lengthen a wait, but never drops it.
    const KEPT_EVENTS: usize;

    /// Records an event after the work queued so far. It may reuse `spare`, a forgotten one.
    fn record(&self, spare: Option<Self::Event>) -> Result<Self::Event>;

    /// Makes the work that is queued from now on wait for an `event` of `other`.
    fn wait(&self, other: &Self, event: &Self::Event) -> Result<()>;

    /// Whether its work is only recorded into a graph, so that its events never happen.
    fn is_captured(&self) -> bool;
}

/// A point in a [`Queue`].
pub(crate) trait Event: Clone {
    /// Whether the work before it is done. This never blocks.
    fn is_done(&self) -> Result<bool>;

    /// Blocks until the work before it is done.
    fn synchronize(&self) -> Result<()>;
}
