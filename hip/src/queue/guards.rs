//! Who may free memory or capture a graph, and when.
//!
//! `hipFree` and most vendor destructors wait for the whole device. That breaks an open capture,
//! is forbidden in a host callback, and never returns while the device waits for the host, as it
//! does between two ranks' halves of a collective. The guards here keep those apart.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar};
use std::time::{Duration, Instant};

use super::Stamp;
use crate::runtime::{self, thread};
use crate::sync::{Mutex, MutexGuard, Rank};
use crate::{Error, ErrorKind, Result};

/// How long a call waits for other threads' captures and collectives before it fails.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

struct State {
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

static STATE: Mutex<State> = Mutex::new(
    Rank::Frees,
    State {
        blocking: Vec::new(),
        guards: [0; 4],
        waiting: 0,
    },
);
static GUARD_DROPPED: Condvar = Condvar::new();

thread_local! {
    /// This thread's share of [`State::guards`], for the roles whose guards stay on one thread.
    static OWN: [Cell<isize>; 4] = const { [const { Cell::new(0) }; 4] };
}

impl Role {
    fn count_here(self, change: isize) {
        OWN.with(|own| own[self as usize].update(|count| count.wrapping_add(change)));
    }

    #[inline]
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
        let mut state = STATE.lock();
        state.guards[self.0 as usize] -= 1;
        self.0.count_here(-1);
        if state.waiting > 0 {
            GUARD_DROPPED.notify_all();
        }
    }
}

/// Waits, for at most `timeout`, until no guard of these `roles` lives.
fn wait_for_none<'a>(
    mut state: MutexGuard<'a, State>,
    roles: &[Role],
    timeout: Duration,
) -> MutexGuard<'a, State> {
    state.waiting += 1;
    let any = |state: &mut State| roles.iter().any(|&role| state.guards[role as usize] > 0);
    state = state.wait_while(&GUARD_DROPPED, timeout, any);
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
        let mut state = STATE.lock();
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
        let mut state = wait_for_none(STATE.lock(), &[Role::ExcludingCaptures], Duration::MAX);
        Ok(Self {
            _frees: frees,
            _guard: Guard::new(&mut state, Role::Capturing),
        })
    }
}

/// Whether the calling thread is capturing a graph.
#[inline]
pub fn is_capturing() -> bool {
    Role::Capturing.is_held_here()
}

/// Guards a call, named by `what`, that blocks or that a graph cannot replay.
///
/// # Errors
/// If the calling thread is capturing a graph. The capture stays valid.
#[inline]
pub fn refuse_during_capture(what: &str) -> Result<()> {
    if !is_capturing() {
        return Ok(());
    }
    let message = format_args!("{what} is not possible during graph capture");
    Err(Error::new(ErrorKind::Capture, message).with_hint("do it before or after the capture"))
}

/// A section with calls that would invalidate a capture on any thread.
pub(crate) struct NoCapture(#[expect(dead_code, reason = "held for its destructor")] Guard);

impl NoCapture {
    pub(crate) fn enter(what: &str) -> Result<Self> {
        thread::enter()?;
        refuse_during_capture(what)?;
        let mut state = wait_for_none(STATE.lock(), &[Role::Capturing], TIMEOUT);
        if state.guards[Role::Capturing as usize] > 0 {
            let message =
                format_args!("{what} is not possible while another thread captures a graph");
            return Err(Error::new(ErrorKind::Capture, message).with_hint("end that capture first"));
        }
        Ok(Self(Guard::new(&mut state, Role::ExcludingCaptures)))
    }
}

/// Defers frees until the work of `stamp`, which may wait for the host, is done.
pub(crate) fn defer_until(stamp: Stamp) -> Result<()> {
    Role::Freeing.refuse_if_held_here("a callback or collective")?;
    let _frees = DeferFrees::begin();
    let blocking = &mut STATE.lock().blocking;
    blocking
        .retain(|known| !known.is_known_done() && !Arc::ptr_eq(&known.timeline, &stamp.timeline));
    blocking.push(stamp);
    Ok(())
}

/// Whether any work that may wait for the host or for another rank is not known to be done.
pub(super) fn may_be_blocked() -> bool {
    !STATE.lock().blocking.iter().all(Stamp::is_known_done)
}

/// Permission to make calls that wait for the whole device. While it lives, no capture begins and
/// no callback or collective is queued.
#[derive(Debug)]
pub struct Freeing {
    _guard: Guard,
    /// The guard is counted for its thread.
    _thread: PhantomData<*const ()>,
}

/// Waits, for at most `timeout`, until a call that waits for the whole device would return.
pub fn await_freeing(timeout: Duration) -> Option<Freeing> {
    poll(timeout, try_freeing)
}

/// Repeats `attempt`, which needs other threads to stop deferring frees, for at most `timeout`.
pub(super) fn poll<R>(timeout: Duration, attempt: impl Fn() -> Option<R>) -> Option<R> {
    let mut start = None;
    loop {
        if let Some(result) = attempt() {
            return Some(result);
        }
        let is_hopeless = is_capturing() || !thread::may_call() || runtime::is_lost();
        if is_hopeless || start.get_or_insert_with(Instant::now).elapsed() >= timeout {
            return None;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// As [`await_freeing`], with no wait.
pub(crate) fn try_freeing() -> Option<Freeing> {
    if !thread::may_call() {
        return None;
    }
    let mut state = STATE.lock();
    if !state.blocking.is_empty() {
        let blocking = state.blocking.clone();
        drop(state);
        if !blocking.iter().all(|it| it.is_done().unwrap_or(false)) {
            return None;
        }
        state = STATE.lock();
        state.blocking.retain(|stamp| !stamp.is_known_done());
    }
    let free = state.blocking.is_empty() && state.guards[Role::DeferringFrees as usize] == 0;
    free.then(|| Freeing {
        _guard: Guard::new(&mut state, Role::Freeing),
        _thread: PhantomData,
    })
}
