//! Mutexes that every thread takes in one order, so that they cannot deadlock.
//!
//! A debug build panics at the first lock that is out of order, whether or not it is contended.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, PoisonError};
use std::time::Duration;

/// A thread may take a lock only while all that it holds come earlier in this list.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rank {
    /// A [`Lock`](super::Lock) of a stream, handle or plan. Users choose the order among these,
    /// so they may nest, and look for deadlocks themselves.
    Shared,
    /// A table of kernels, pools or futures.
    Table,
    /// The blocks that an allocator keeps.
    Blocks,
    /// The history of one allocation or vendor object.
    History,
    /// A stream's recent events.
    Marks,
    /// The deferred frees, and the guards that hold them back.
    Frees,
}

thread_local! {
    /// One bit for each rank of which this thread holds a [`Mutex`].
    static HELD: Cell<u8> = const { Cell::new(0) };
}

impl Rank {
    /// Panics, in a debug build, if this thread may not take a lock of this rank.
    #[inline]
    #[track_caller]
    pub(super) fn check(self) {
        debug_assert!(
            HELD.get() >> self as u8 == 0,
            "a lock of rank {self:?} is out of order: this thread holds the ranks {:#b}",
            HELD.get()
        );
    }

    #[inline]
    fn toggle_held(self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() ^ 1 << self as u8);
        }
    }
}

/// A mutex with a [`Rank`], for bookkeeping that stays consistent if its holder panics.
#[derive(Debug)]
pub(crate) struct Mutex<T> {
    value: std::sync::Mutex<T>,
    rank: Rank,
}

pub(crate) struct MutexGuard<'a, T> {
    value: std::sync::MutexGuard<'a, T>,
    held: Held,
}

struct Held(Rank);

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.0.toggle_held();
    }
}

impl<T> Mutex<T> {
    pub(crate) const fn new(rank: Rank, value: T) -> Self {
        let value = std::sync::Mutex::new(value);
        Self { value, rank }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.rank.check();
        self.rank.toggle_held();
        MutexGuard {
            value: self.value.lock().unwrap_or_else(PoisonError::into_inner),
            held: Held(self.rank),
        }
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> MutexGuard<'_, T> {
    /// Sleeps on `signal`, with the mutex unlocked, while `condition` holds and `timeout` lasts.
    pub(crate) fn wait_while(
        self,
        signal: &Condvar,
        timeout: Duration,
        condition: impl FnMut(&mut T) -> bool,
    ) -> Self {
        let Self { value, held } = self;
        let waited = signal.wait_timeout_while(value, timeout, condition);
        let (value, _) = waited.unwrap_or_else(PoisonError::into_inner);
        Self { value, held }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::{Mutex, Rank};
    use crate::sync::Lock;

    static HISTORY: Mutex<()> = Mutex::new(Rank::History, ());
    static MARKS: Mutex<()> = Mutex::new(Rank::Marks, ());

    #[test]
    #[should_panic(expected = "rank History is out of order")]
    fn two_locks_cannot_be_swapped() {
        drop((HISTORY.lock(), MARKS.lock()));
        let _marks = MARKS.lock();
        drop(Mutex::new(Rank::History, ()).lock());
    }

    #[test]
    #[should_panic(expected = "rank Shared is out of order")]
    fn a_stream_is_locked_before_any_bookkeeping() {
        let _history = HISTORY.lock();
        drop(Lock::new("the stream", ()).lock());
    }
}
