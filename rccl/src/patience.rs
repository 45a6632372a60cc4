//! A deadline for calls that RCCL may never return from.
//!
//! RCCL 2.27 blocks in a join or a split until every rank has come, even in its non-blocking mode.
//! Such a call cannot be aborted safely, so it runs on a thread that can be left behind.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hip::{Error, ErrorKind, Result};

use crate::clique::Clique;

/// Where RCCL does not block, `call` meets the deadline itself, and has this long to abort.
const GRACE: Duration = Duration::from_secs(5);

/// Runs `call`, which takes the turns of `clique`'s ranks, and fails the clique if it overruns.
pub(crate) fn within_deadline<T: Send + 'static>(
    clique: &Clique,
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(timeout) = clique.timeout else {
        return call();
    };
    let (sender, receiver) = mpsc::channel();
    let work = move || drop(sender.send(call()));
    let thread = thread::Builder::new().name("rccl join".into()).spawn(work);
    let thread = thread.map_err(|cause| Error::new(ErrorKind::Io, cause))?;
    match receiver.recv_timeout(timeout.saturating_add(GRACE)) {
        Err(RecvTimeoutError::Timeout) => {
            let error = clique.timed_out("the other ranks did not answer");
            clique.stranded.store(true, Ordering::Release);
            clique.fail(&error);
            Err(error)
        }
        received => {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            received.expect("a thread that did not panic has answered")
        }
    }
}
