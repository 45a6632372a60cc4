//! Freeing things when that is safe.
//!
//! `hipFree` and most vendor destructors wait for the whole device. That breaks an open capture,
//! is forbidden in a host callback, and never returns while the device waits for the host, as it
//! does between two ranks' halves of a collective. At such times a destructor joins a queue,
//! which the next drop, allocation or synchronisation empties.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Stamp;
use crate::runtime::{self, lock};
use crate::{Device, Error, ErrorKind, Result, graph, thread};

/// Frees something when called, and leaks it when dropped.
pub(crate) type Destructor = Box<dyn FnOnce() + Send>;

/// With this many destructors queued, nothing new is made until they have run.
const QUEUE_LIMIT: usize = 4096;

/// How long a call waits for other threads' captures and collectives before it fails.
const PATIENCE: Duration = Duration::from_secs(10);

struct Retired {
    device: Device,
    work: Vec<Stamp>,
    destructor: Destructor,
}

struct State {
    queue: VecDeque<Retired>,
    /// Per stream, the last work that may wait for the host or for another rank.
    blocking: Vec<Stamp>,
    /// How many guards of each [`Role`] live.
    guards: [usize; 4],
    /// How many threads wait for a guard to drop. Waking none would still be a system call.
    waiting: usize,
}

#[derive(Clone, Copy, Debug)]
enum Role {
    Freeing,
    DeferringFrees,
    Capturing,
    ExcludingCaptures,
}

static STATE: Mutex<State> = Mutex::new(State {
    queue: VecDeque::new(),
    blocking: Vec::new(),
    guards: [0; 4],
    waiting: 0,
});
static GUARD_DROPPED: Condvar = Condvar::new();
/// The queue's length, readable without the lock.
static QUEUED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// This thread's share of [`State::guards`], for the roles whose guards stay on one thread.
    static OWN: [Cell<isize>; 4] = const { [const { Cell::new(0) }; 4] };
}

impl Role {
    fn count_here(self, change: isize) {
        OWN.with(|own| own[self as usize].update(|count| count.wrapping_add(change)));
    }

    fn is_held_here(self) -> bool {
        OWN.with(|own| own[self as usize].get() > 0)
    }

    /// Guards a call that would wait for its own thread's guard.
    fn refuse_if_held_here(self, what: &str) -> Result<()> {
        if !self.is_held_here() {
            return Ok(());
        }
        let message =
            format_args!("{what} is not possible while this thread makes or frees a resource");
        Err(Error::new(ErrorKind::Busy, message).with_hint("do it before or after"))
    }
}

#[derive(Debug)]
struct Guard(Role);

impl Guard {
    fn new(state: &mut State, role: Role) -> Self {
        state.guards[role as usize] += 1;
        role.count_here(1);
        Self(role)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut state = lock(&STATE);
        state.guards[self.0 as usize] -= 1;
        self.0.count_here(-1);
        if state.waiting > 0 {
            GUARD_DROPPED.notify_all();
        }
    }
}

/// Waits, for at most `patience`, until no guard of these `roles` lives.
fn wait_for_none<'a>(
    mut state: MutexGuard<'a, State>,
    roles: &[Role],
    patience: Duration,
) -> MutexGuard<'a, State> {
    state.waiting += 1;
    let any = |state: &mut State| roles.iter().any(|&role| state.guards[role as usize] > 0);
    let waited = GUARD_DROPPED.wait_timeout_while(state, patience, any);
    let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
    state.waiting -= 1;
    state
}

/// While it lives, whatever any thread drops is queued instead of freed.
///
/// Hold one while the device may be waiting for work that is not queued yet.
#[derive(Debug)]
#[must_use]
pub struct DeferFrees(#[expect(dead_code, reason = "held for its destructor")] Guard);

impl DeferFrees {
    /// Defers later frees, and waits for those in progress unless it is called inside one.
    pub fn begin() -> Self {
        let mut state = lock(&STATE);
        let guard = Guard::new(&mut state, Role::DeferringFrees);
        if !Role::Freeing.is_held_here() {
            drop(wait_for_none(state, &[Role::Freeing], Duration::MAX));
        }
        Self(guard)
    }
}

/// An open capture, which excludes frees and [`NoCapture`] sections on all threads.
pub(crate) struct Capturing {
    _frees: DeferFrees,
    _guard: Guard,
}

impl Capturing {
    pub(crate) fn begin() -> Result<Self> {
        Role::Freeing.refuse_if_held_here("a capture")?;
        Role::ExcludingCaptures.refuse_if_held_here("a capture")?;
        let frees = DeferFrees::begin();
        let mut state = wait_for_none(lock(&STATE), &[Role::ExcludingCaptures], Duration::MAX);
        Ok(Self {
            _frees: frees,
            _guard: Guard::new(&mut state, Role::Capturing),
        })
    }
}

/// A section with calls that would invalidate a capture on any thread.
pub(crate) struct NoCapture(#[expect(dead_code, reason = "held for its destructor")] Guard);

impl NoCapture {
    pub(crate) fn enter(what: &str) -> Result<Self> {
        thread::enter()?;
        graph::refuse_during_capture(what)?;
        let mut state = wait_for_none(lock(&STATE), &[Role::Capturing], PATIENCE);
        if state.guards[Role::Capturing as usize] > 0 {
            let message =
                format_args!("{what} is not possible while another thread captures a graph");
            return Err(Error::new(ErrorKind::Capture, message).with_hint("end that capture first"));
        }
        Ok(Self(Guard::new(&mut state, Role::ExcludingCaptures)))
    }
}

/// Defers frees until the work of `stamp`, which may wait for the host, is done.
pub(super) fn defer_until(stamp: Stamp) -> Result<()> {
    Role::Freeing.refuse_if_held_here("a callback or collective")?;
    let _frees = DeferFrees::begin();
    let blocking = &mut lock(&STATE).blocking;
    blocking
        .retain(|known| !known.is_known_done() && !Arc::ptr_eq(&known.timeline, &stamp.timeline));
    blocking.push(stamp);
    Ok(())
}

/// Whether any work that may wait for the host or for another rank is not known to be done.
pub(super) fn may_be_blocked() -> bool {
    !lock(&STATE).blocking.iter().all(Stamp::is_known_done)
}

/// Permission to make calls that wait for the whole device. While it lives, no capture begins and
/// no callback or collective is queued.
#[derive(Debug)]
pub struct Freeing(#[expect(dead_code, reason = "held for its destructor")] Guard);

/// Waits, for at most `timeout`, until a call that waits for the whole device would return.
pub fn await_freeing(timeout: Duration) -> Option<Freeing> {
    let start = Instant::now();
    loop {
        let freeing = try_freeing();
        if freeing.is_some() || is_hopeless() || start.elapsed() >= timeout {
            return freeing;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether this thread cannot free anything, however long it waits.
fn is_hopeless() -> bool {
    graph::is_capturing() || !thread::may_call() || runtime::is_lost()
}

/// As [`await_freeing`], with no wait.
pub(crate) fn try_freeing() -> Option<Freeing> {
    if !thread::may_call() {
        return None;
    }
    let mut state = lock(&STATE);
    if !state.blocking.is_empty() {
        let blocking = state.blocking.clone();
        drop(state);
        if !blocking.iter().all(|it| it.is_done().unwrap_or(false)) {
            return None;
        }
        state = lock(&STATE);
        state.blocking.retain(|stamp| !stamp.is_known_done());
    }
    let free = state.blocking.is_empty() && state.guards[Role::DeferringFrees as usize] == 0;
    free.then(|| Freeing(Guard::new(&mut state, Role::Freeing)))
}

impl Retired {
    /// Frees it if that is safe now, and otherwise queues it. Returns whether it is gone.
    fn free_or_queue(self) -> bool {
        let Self {
            device,
            work,
            destructor,
        } = self;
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
            // After a program's last drop nothing comes back to the queue.
            let _ = device.visit(&mut free).or_else(|_| device.visit(free));
        }
        let Some(destructor) = destructor else {
            return true;
        };
        if runtime::is_lost() {
            std::mem::forget(destructor);
            return true;
        }
        let queue = &mut lock(&STATE).queue;
        queue.push_back(Self {
            device,
            work,
            destructor,
        });
        QUEUED.store(queue.len(), Ordering::Relaxed);
        false
    }
}

/// Runs `destructor`, with `device` current, once `work` is done: now if that is safe.
pub(crate) fn retire(device: Device, work: Vec<Stamp>, destructor: Destructor) {
    if (Retired {
        device,
        work,
        destructor,
    })
    .free_or_queue()
    {
        collect();
    }
}

/// As [`retire`], for an object with no work, where locks may be held: it frees nothing else.
pub(super) fn retire_alone(device: Device, destructor: Destructor) {
    Retired {
        device,
        work: Vec::new(),
        destructor,
    }
    .free_or_queue();
}

/// Runs the queued destructors, if that is safe now.
#[inline]
pub(crate) fn collect() {
    if QUEUED.load(Ordering::Relaxed) > 0 {
        collect_queue();
    }
}

#[cold]
fn collect_queue() {
    if runtime::is_lost() || try_freeing().is_none() {
        return;
    }
    let queue = {
        let mut state = lock(&STATE);
        QUEUED.store(0, Ordering::Relaxed);
        std::mem::take(&mut state.queue)
    };
    for retired in queue {
        retired.free_or_queue();
    }
}

/// Waits, with limited patience, until fewer than `limit` destructors are queued.
fn drain_below(limit: usize) -> bool {
    let mut deadline = None;
    loop {
        collect();
        if QUEUED.load(Ordering::Relaxed) < limit {
            return true;
        }
        let deadline = *deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
        if is_hopeless() || Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Waits for the queued destructors, and says whether there were any and they have run.
pub(crate) fn reclaim() -> bool {
    QUEUED.load(Ordering::Relaxed) > 0 && drain_below(1)
}

/// Keeps the queue bounded. Called before anything is made that may end up in it.
pub(crate) fn make_room() -> Result<()> {
    if drain_below(QUEUE_LIMIT) || runtime::is_lost() {
        return Ok(());
    }
    let message = format_args!("{QUEUE_LIMIT} dropped objects are waiting to be freed");
    Err(Error::new(ErrorKind::Busy, message)
        .with_hint("end the open graph capture, or let pending collectives and callbacks finish"))
}
