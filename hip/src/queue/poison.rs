//! Work that was given up halfway, which HIP itself reports as finished.
//!
//! Its values may have spread to any stream and device by then, so every wait fails.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::sync::{Mutex, Rank};
use crate::{Error, Result};

static CAUSE: Mutex<Option<Error>> = Mutex::new(Rank::Table, None);
/// Whether there is a cause, readable without the lock.
static IS_POISONED: AtomicBool = AtomicBool::new(false);

/// Makes every wait in the process fail with `cause`, those under way too, until [`take_poison`].
/// Call it before cutting queued work short.
pub fn poison(cause: Error) {
    let mut first = CAUSE.lock();
    first.get_or_insert(cause);
    IS_POISONED.store(true, Ordering::Release);
}

/// Lets waits succeed again after [`poison`], and gives the first cause.
pub fn take_poison() -> Option<Error> {
    let mut first = CAUSE.lock();
    IS_POISONED.store(false, Ordering::Release);
    first.take()
}

/// Called after a wait whose end the user gets to see.
#[inline]
pub(crate) fn check() -> Result<()> {
    match IS_POISONED.load(Ordering::Acquire) {
        true => CAUSE.lock().clone().map_or(Ok(()), Err),
        false => Ok(()),
    }
}
