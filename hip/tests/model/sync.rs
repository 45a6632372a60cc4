//! loom's versions of what the ordering takes from `hip`'s module of this name.

pub(crate) use loom::sync::{MutexGuard, MutexGuard as LockGuard, atomic};
use rocm_core::Result;

/// loom finds a deadlock by itself, so it ignores these.
pub(crate) enum Rank {
    History,
    Marks,
}

pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(_: Rank, value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap()
    }
}

pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(_: &str, value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Result<LockGuard<'_, T>> {
        Ok(self.0.lock().unwrap())
    }

    /// No thread of the model comes back to a lock that it holds.
    pub(crate) fn refuse_if_held_here(&self) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn back_off(_: usize) {
    loom::thread::yield_now();
}
