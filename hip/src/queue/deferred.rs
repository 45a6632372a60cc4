//! Deferred frees: destructors that wait in a queue until the [`guards`] allow them.
//!
//! The next drop, allocation or synchronisation of any thread empties the queue.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Stamp;
use super::guards::{self, TIMEOUT, try_freeing};
use crate::device::Device;
use crate::sync::{Mutex, Rank};
use crate::{Error, ErrorKind, Result, runtime};

/// Frees something when called, and leaks it when dropped.
pub(crate) type Destructor = Box<dyn FnOnce() + Send>;

/// With this many destructors queued, nothing new is made until they have run.
const QUEUE_LIMIT: usize = 4096;

static QUEUE: Mutex<Vec<(Device, Vec<Stamp>, Destructor)>> = Mutex::new(Rank::Frees, Vec::new());
/// The queue's length, readable without the lock.
static QUEUED: AtomicUsize = AtomicUsize::new(0);

/// Runs `destructor` after `work` if that is safe now, or queues it. Says whether it is gone.
fn free_or_queue(device: Device, work: Vec<Stamp>, destructor: Destructor) -> bool {
    let mut destructor = Some(destructor);
    // Only a forgotten `Submission` leaves a dropped object with unpublished work.
    if !runtime::is_lost()
        && work.iter().all(Stamp::is_published)
        && let Some(_freeing) = try_freeing()
    {
        let mut free = || {
            work.iter().try_for_each(Stamp::wait)?;
            destructor.take().into_iter().for_each(|destroy| destroy());
            Ok(())
        };
        // It is tried twice, because nothing comes back to the queue after a program's last drop.
        let _ = device.visit(&mut free).or_else(|_| device.visit(free));
    }
    let Some(destructor) = destructor else {
        return true;
    };
    if runtime::is_lost() {
        std::mem::forget(destructor);
        return true;
    }
    let mut queue = QUEUE.lock();
    queue.push((device, work, destructor));
    QUEUED.store(queue.len(), Relaxed);
    false
}

/// Runs `destructor`, with `device` current, once `work` is done: now if that is safe.
pub(crate) fn free(device: Device, work: Vec<Stamp>, destructor: Destructor) {
    if free_or_queue(device, work, destructor) {
        collect();
    }
}

/// As [`free`], for an object with no work, where locks may be held: it frees nothing else.
pub(super) fn free_alone(device: Device, destructor: Destructor) {
    free_or_queue(device, Vec::new(), destructor);
}

/// Runs the queued destructors, if that is safe now.
#[inline]
pub(crate) fn collect() {
    if QUEUED.load(Relaxed) > 0 {
        collect_queue();
    }
}

#[cold]
fn collect_queue() {
    if runtime::is_lost() || try_freeing().is_none() {
        return;
    }
    let queue = {
        let mut queue = QUEUE.lock();
        QUEUED.store(0, Relaxed);
        std::mem::take(&mut *queue)
    };
    for (device, work, destructor) in queue {
        free_or_queue(device, work, destructor);
    }
}

/// Waits, for at most [`TIMEOUT`], until fewer than `limit` destructors are queued.
fn drain_below(limit: usize) -> bool {
    let attempt = || {
        collect();
        (QUEUED.load(Relaxed) < limit).then_some(())
    };
    guards::poll(TIMEOUT, attempt).is_some()
}

/// Waits for the queued destructors, and says whether there were any and they have run.
pub(crate) fn drain() -> bool {
    QUEUED.load(Relaxed) > 0 && drain_below(1)
}

/// Keeps the queue bounded. It is called before anything is made that may end up in the queue.
pub(crate) fn limit_queue() -> Result<()> {
    if drain_below(QUEUE_LIMIT) || runtime::is_lost() {
        return Ok(());
    }
    let message = format_args!("{QUEUE_LIMIT} dropped objects are waiting to be freed");
    Err(Error::new(ErrorKind::Busy, message)
        .with_hint("end the open graph capture, or let pending collectives and callbacks finish"))
}
