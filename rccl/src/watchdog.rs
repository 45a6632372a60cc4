//! The thread that aborts a communicator whose queued work does not finish.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use hip::interop::{Handle, Submission, check, function, output};
use hip::{Error, ErrorKind, Result, call, sys};

use crate::clique::Clique;
use crate::lock;

const LONGEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_GRACE: Duration = Duration::from_secs(5);

/// With this many events in use, the submitting thread looks for finished ones itself.
const EVENTS_KEPT: usize = 32;

type Event = Handle<sys::ihipEvent_t>;

/// The events behind one rank's unfinished operations.
#[derive(Default)]
pub(crate) struct Progress(Mutex<Events>);

#[derive(Default)]
struct Events {
    /// Oldest first, each with the time since which it has been waited for.
    pending: VecDeque<(Event, Instant)>,
    spare: Vec<Event>,
}

impl Events {
    /// Forgets finished operations. The clock of the next one then starts afresh.
    fn prune(&mut self) -> Result<()> {
        while let Some(&(event, _)) = self.pending.front() {
            // SAFETY: the event is alive.
            let status = unsafe { function(&sys::hipEventQuery)?(event.get()) };
            check(status, &sys::hipEventQuery)?;
            if status != sys::hipError_t::hipSuccess {
                break;
            }
            self.pending.pop_front();
            self.spare.push(event);
            if let Some((_, since)) = self.pending.front_mut() {
                *since = Instant::now();
            }
        }
        Ok(())
    }
}

impl Progress {
    /// Watches what `work` has queued. Its device is current.
    pub(crate) fn watch(&self, work: &Submission<'_>) -> Result<()> {
        let mut events = lock(&self.0);
        if events.pending.len() >= EVENTS_KEPT {
            events.prune()?;
        }
        let spare = events.spare.pop();
        // Recording may block behind a full queue, which must not hold up the watchdog.
        drop(events);
        let create = |out| {
            // SAFETY: `out` is writable.
            unsafe {
                call!(sys::hipEventCreateWithFlags(
                    out,
                    sys::hipEventDisableTiming
                ))
            }
        };
        let event = match spare {
            Some(event) => event,
            // SAFETY: on success the call has written its one output.
            None => Handle::new(unsafe { output(create) }?),
        };
        // SAFETY: the event and the stream are alive, and of the same device.
        let recorded = unsafe { call!(sys::hipEventRecord(event.get(), work.raw_stream())) };
        let mut events = lock(&self.0);
        match recorded {
            Ok(()) => events.pending.push_back((event, Instant::now())),
            Err(_) => events.spare.push(event),
        }
        recorded
    }

    /// How long the oldest unfinished operation has taken so far, if there is one.
    pub(crate) fn waited(&self) -> Result<Option<Duration>> {
        let mut events = lock(&self.0);
        events.prune()?;
        Ok(events.pending.front().map(|(_, since)| since.elapsed()))
    }

    /// Destroys the events.
    pub(crate) fn release(&self) {
        let Events { pending, spare } = std::mem::take(&mut *lock(&self.0));
        for event in pending.into_iter().map(|(event, _)| event).chain(spare) {
            // SAFETY: the event is ours, and nothing names it any more.
            let _ = unsafe { call!(sys::hipEventDestroy(event.get())) };
        }
    }
}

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
            // An aborted kernel runs on and feeds its peers junk, which could complete their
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
        if let Some(turn) = clique.try_turn(index).filter(|turn| !turn.raw().is_null()) {
            let failed = |error: Error| error.context("the communicator failed and was aborted");
            turn.is_busy().map_err(failed)?;
        }
    }
    Ok(())
}
