//! A mutex that gives an error where another would wait for ever.
//!
//! A user's code runs while some locks are held: in `with_raw` closures, and for as long as a
//! submission is open. It may come back to that lock, or take two in the opposite order of another
//! thread. So a thread that has to wait first follows the holders of the locks that are being
//! waited for, and gives up if they lead back to itself.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::Rank;
use crate::runtime::{Handle, thread};
use crate::{Error, ErrorKind, Result};

/// Each thread that waits for a lock, and that lock's `holder`.
static WAITING: super::Mutex<Vec<(usize, Handle<AtomicUsize>)>> =
    super::Mutex::new(Rank::Table, Vec::new());

/// A number that no other running thread has, and never zero.
#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// A mutex for state that a library's threads share, such as its handle. A panic does not poison it.
pub struct Lock<T> {
    value: Mutex<T>,
    /// The thread that holds it, or zero.
    holder: AtomicUsize,
    name: &'static str,
}

/// Access to the value of a [`Lock`].
pub struct LockGuard<'a, T> {
    value: MutexGuard<'a, T>,
    holder: &'a AtomicUsize,
}

impl<T> Lock<T> {
    /// Guards `value`. Errors call it `name`, such as "the rocSPARSE handle".
    pub const fn new(name: &'static str, value: T) -> Self {
        Self {
            value: Mutex::new(value),
            holder: AtomicUsize::new(0),
            name,
        }
    }

    /// Waits for other threads to be done with the value.
    ///
    /// # Errors
    /// [`ErrorKind::Busy`] if this thread holds the lock, or the holder waits for this thread.
    /// A host callback cannot wait either, since the holder may be waiting for the callback.
    #[inline]
    pub fn lock(&self) -> Result<LockGuard<'_, T>> {
        Rank::Shared.check();
        let value = match self.value.try_lock() {
            Ok(value) => value,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => self.wait()?,
        };
        let holder = &self.holder;
        holder.store(this_thread(), Relaxed);
        Ok(LockGuard { value, holder })
    }

    /// The value, which no other thread can reach.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// The value, without its lock.
    pub fn into_inner(self) -> T {
        self.value
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Guards a call that would wait for the holder of this lock.
    pub(crate) fn refuse_if_held_here(&self) -> Result<()> {
        if self.holder.load(Relaxed) != this_thread() {
            return Ok(());
        }
        let message = format_args!("this thread is already using {}", self.name);
        Err(Error::new(ErrorKind::Busy, message)
            .with_hint("drop the open submission, or leave the closure that has it, first"))
    }

    #[cold]
    fn wait(&self) -> Result<MutexGuard<'_, T>> {
        self.refuse_if_held_here()?;
        thread::enter()?;
        let (this, mut waiting) = (this_thread(), WAITING.lock());
        // A listed thread took and released its other locks before it listed itself under this
        // mutex, and does neither until it is unlisted. So a circle that is seen here is real.
        let next = |thread: &usize| {
            let (_, holder) = waiting.iter().find(|(waiter, _)| waiter == thread)?;
            // SAFETY: a thread borrows the lock that it waits for, until it is unlisted below.
            Some(unsafe { &*holder.get() }.load(Relaxed))
        };
        let mut holders = std::iter::successors(Some(self.holder.load(Relaxed)), next);
        // No thread joins a circle, so the chain ends.
        if holders.any(|holder| holder == this) {
            let message = format_args!("the thread that has {} waits for this one", self.name);
            return Err(Error::new(ErrorKind::Busy, message)
                .with_hint("use no other stream or handle inside a submission or a raw call"));
        }
        waiting.push((
            this,
            Handle::new(std::ptr::from_ref(&self.holder).cast_mut()),
        ));
        drop(waiting);
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        WAITING.lock().retain(|&(waiter, _)| waiter != this);
        Ok(value)
    }
}

impl<T> Drop for LockGuard<'_, T> {
    /// This comes before the mutex is unlocked.
    #[inline]
    fn drop(&mut self) {
        self.holder.store(0, Relaxed);
    }
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for LockGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
