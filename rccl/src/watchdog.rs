//! The thread that aborts a communicator whose queued work does not finish.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use hip::{Error, ErrorKind, Result};

use crate::clique::Clique;

const LONGEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_GRACE: Duration = Duration::from_secs(5);

/// Watches `clique`, part of a communicator of `size` ranks, until it fails or is dropped.
///
/// Each has a thread of its own, because an abort can wait for another communicator's.
pub(crate) fn start(clique: &Arc<Clique>, size: usize) -> Result<()> {
    let clique = Arc::clone(clique);
    let timeout = clique.timeout.unwrap_or(Duration::MAX);
    let tick = (timeout / 20).clamp(Duration::from_millis(1), LONGEST_TICK);
    let watch = move || {
        let mut ranks = clique.ranks.iter().peekable();
        let error = loop {
            thread::sleep(tick);
            while ranks
                .next_if(|rank| rank.dropped.load(Ordering::Acquire))
                .is_some()
            {}
            if ranks.peek().is_none() || rocm_core::is_exiting() {
                return;
            }
            if let Err(error) = inspect(&clique, timeout) {
                break error;
            }
        };
        clique.fail(&error);
        if clique.ranks.len() < size {
            // An aborted kernel runs on and feeds its peers wrong values, which could complete their
            // operations. So they get time to reach their own deadlines first.
            thread::sleep((timeout / 4).min(LONGEST_GRACE));
        }
        if !rocm_core::is_exiting() && !error.is_device_fault() {
            let _ = clique.abort();
        }
    };
    let spawned = thread::Builder::new()
        .name("rccl watchdog".into())
        .spawn(watch);
    spawned.map(drop).map_err(|cause| {
        Error::new(ErrorKind::Io, cause).context("starting the communicator's watchdog thread")
    })
}

fn inspect(clique: &Clique, timeout: Duration) -> Result<()> {
    clique.check()?;
    for (index, rank) in clique.ranks.iter().enumerate() {
        let Some(waited) = rank.progress.waited()? else {
            continue;
        };
        if waited > timeout {
            let what = format!("a collective on {} did not finish", rank.device);
            return Err(clique.timed_out(&what));
        }
        if let Some(locked) = clique.try_lock(index).filter(|it| !it.raw().is_null()) {
            let failed = |error: Error| error.context("the communicator failed and was aborted");
            locked.is_busy().map_err(failed)?;
        }
    }
    Ok(())
}
