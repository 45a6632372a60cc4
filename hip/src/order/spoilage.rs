//! Work that was given up halfway, which HIP itself reports as finished.
//!
//! Its values may have spread to any stream and device by then, so every wait fails.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::runtime::lock;
use crate::{Error, Result};

static CAUSE: Mutex<Option<Error>> = Mutex::new(None);
/// Whether there is a cause, readable without the lock.
static SPOILED: AtomicBool = AtomicBool::new(false);

/// Makes every wait in the process fail with `cause`, those under way too, until
/// [`take_spoilage`]. Call it before cutting queued work short.
pub fn spoil_results(cause: Error) {
    let mut first = lock(&CAUSE);
    first.get_or_insert(cause);
    SPOILED.store(true, Ordering::Release);
}

/// Lets waits succeed again after [`spoil_results`], and gives the first cause.
pub fn take_spoilage() -> Option<Error> {
    let mut first = lock(&CAUSE);
    SPOILED.store(false, Ordering::Release);
    first.take()
}

/// Called after a wait whose end the user gets to see.
#[inline]
pub(crate) fn check() -> Result<()> {
    match SPOILED.load(Ordering::Acquire) {
        true => lock(&CAUSE).clone().map_or(Ok(()), Err),
        false => Ok(()),
    }
}
