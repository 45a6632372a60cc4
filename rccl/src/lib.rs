//! Safe multi-GPU collectives on AMD's RCCL.
//!
//! A [`Communicator`] is one rank, and queues [`Collectives`] on its stream. A process holds one
//! rank of a launcher's job ([`Communicator::from_env`]), or one for each of its GPUs
//! ([`Communicator::all`]). A thread that drives several ranks puts their calls in a [`group`].
//!
//! ```
//! use rccl::{Collectives, Communicator, Reduction};
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let world = Communicator::from_env()?;
//! let mut ones = world.stream().upload(&[1.0f32; 4])?;
//! world.all_reduce_in_place(&mut ones, Reduction::Sum)?;
//! world.synchronize()?;
//! assert_eq!(world.stream().download(&ones)?, [world.size() as f32; 4]);
//! # Ok(()) }
//! ```
//!
//! # When a rank is missing
//!
//! Joining and every operation have a deadline ([`Builder::timeout`]). When it passes, the
//! communicator is aborted, which ends every wait that is stuck behind it, and all later calls on
//! it fail. An aborted operation leaves unspecified values in its output, so every wait and
//! download in the process then fails too, until [`take_failure`].
//!
//! # Limits
//!
//! Each rank's lengths are checked, but the ranks are trusted to agree with each other on the
//! operations, their order, types and lengths. The CPU device reports it when they do not.
//! Operations are refused during graph capture, because a replay would have no deadline and could
//! follow an abort.

mod builder;
mod clique;
mod collectives;
mod defects;
mod element;
mod group;
mod handle;
mod id;
mod launch;
mod operation;
mod progress;
mod split;
mod watchdog;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use builder::Builder;
pub use collectives::Collectives;
pub use element::{Number, Reduction};
pub use group::{Group, Member, group};
pub use handle::{Communicator, version};
pub use hip;
pub use id::UniqueId;
pub use launch::{Job, Launcher};
pub use rccl_sys as sys;

/// Gives the error of an aborted operation, if there was one, and lets waits succeed again.
///
/// The operation's output, and whatever was computed from it, keeps its unspecified values.
pub fn take_failure() -> Option<hip::Error> {
    hip::interop::take_poison()
}

/// Locks bookkeeping that stays consistent if its holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn invalid(message: impl std::fmt::Display) -> hip::Error {
    hip::Error::new(hip::ErrorKind::InvalidArgument, message)
}
