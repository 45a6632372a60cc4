//! Threads that sleep until events happen.
//!
//! A host callback would be simpler, but none comes after a device fault. A thread takes only
//! events of one stream in their order, so no event waits behind a later one.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::sync::{Mutex, Rank};
use crate::{Error, ErrorKind, Event, Result};

/// Told whether the event happened. What it returns is dropped when its thread has no more work.
pub(super) type Then = Box<dyn FnOnce(Result<()>) -> Box<dyn Send> + Send>;

/// A thread takes no more than this, which bounds what it keeps until it ends.
const JOBS_PER_THREAD: usize = 64;

struct Waiter {
    thread: std::thread::ThreadId,
    last: Event,
    taken: usize,
    jobs: VecDeque<(Event, Then)>,
}

static WAITERS: Mutex<Vec<Waiter>> = Mutex::new(Rank::Table, Vec::new());

/// Calls `then` on another thread once `event` has happened or failed.
pub(super) fn after(event: Event, then: Then) -> Result<()> {
    let mut waiters = WAITERS.lock();
    let in_order = |waiter: &Waiter| {
        Arc::ptr_eq(&waiter.last.timeline, &event.timeline)
            && waiter.last.mark.ticket <= event.mark.ticket
            && waiter.taken < JOBS_PER_THREAD
    };
    let index = match waiters.iter().position(in_order) {
        Some(index) => index,
        None => {
            let builder = std::thread::Builder::new().name("hip-waiter".into());
            let thread = builder.spawn(serve).map_err(|cause| {
                Error::caused_by(ErrorKind::Io, cause)
                    .context("starting a thread to await the device")
            })?;
            waiters.push(Waiter {
                thread: thread.thread().id(),
                last: event.clone(),
                taken: 0,
                jobs: VecDeque::new(),
            });
            waiters.len() - 1
        }
    };
    let waiter = &mut waiters[index];
    (waiter.last, waiter.taken) = (event.clone(), waiter.taken + 1);
    waiter.jobs.push_back((event, then));
    Ok(())
}

fn serve() {
    let thread = std::thread::current().id();
    let mut garbage = Vec::new();
    loop {
        let mut waiters = WAITERS.lock();
        let Some(own) = waiters.iter().position(|waiter| waiter.thread == thread) else {
            return;
        };
        let Some((event, then)) = waiters[own].jobs.pop_front() else {
            // Its event may be the last owner of a stream, which is not destroyed under the lock.
            let finished = waiters.remove(own);
            return drop((waiters, finished));
        };
        drop(waiters);
        let happened = event.synchronize();
        // A waker that panics must not strand the futures behind it.
        garbage.push(catch_unwind(AssertUnwindSafe(|| then(happened))));
    }
}
