//! The events that tell how long a rank's oldest unfinished operation has taken.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hip::interop::{Object, Submission, check, function};
use hip::{Result, call, sys};

use crate::lock;

/// With this many events in use, the submitting thread looks for finished ones itself.
const EVENTS_KEPT: usize = 32;

type Event = Object<sys::ihipEvent_t>;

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
        while let Some((event, _)) = self.pending.front() {
            // SAFETY: the event is alive.
            let status = unsafe { function(&sys::hipEventQuery)?(event.as_raw()) };
            check(status, &sys::hipEventQuery)?;
            if status != sys::hipError_t::hipSuccess {
                break;
            }
            self.spare.extend(self.pending.pop_front().map(|it| it.0));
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
        // SAFETY: the two functions are a pair.
        let create = || unsafe {
            let flags = sys::hipEventDisableTiming;
            let create = |out| call!(sys::hipEventCreateWithFlags(out, flags));
            Object::new(create, &sys::hipEventDestroy)
        };
        let event = spare.map_or_else(create, Ok)?;
        // SAFETY: the event and the stream are alive, and of the same device.
        let recorded = unsafe { call!(sys::hipEventRecord(event.as_raw(), work.raw_stream())) };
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
        *lock(&self.0) = Events::default();
    }
}
