//! Locks, and the other means of synchronisation that [`order`](crate::order) is built on.
//!
//! The model checker compiles that module against loom's versions of the same names.

mod lock;
mod rank;

pub(crate) use std::sync::atomic;

pub use lock::{Lock, LockGuard};
pub(crate) use rank::{Mutex, MutexGuard, Rank};

/// Lets other threads run, in a loop that has polled for one of them `attempts` times.
pub(crate) fn back_off(attempts: usize) {
    match attempts {
        ..100 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_micros(100)),
    }
}
