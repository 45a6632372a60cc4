//! Running queued work, as late as possible.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::clock::{Clock, Point};
use super::work::{Attempt, Body};
use super::{Checker, Guard, Machine, Step, Work, check_fault, inject_fault, machine};
use crate::entry::{Failure, become_callback_thread, guarded};
use crate::report::{ReportKind, report};

/// A queue that grows past this runs its oldest work, which the host does not get to know.
const MAX_QUEUED: usize = 1024;
/// How many queries find unfinished work unfinished before one runs it.
const IDLE_QUERIES: u32 = 2;
/// How often stuck work is tried again, since its partner may be in another process.
const RETRY: Duration = Duration::from_millis(1);

static CHANGED: Condvar = Condvar::new();
static TIMEOUT_MS: AtomicU64 = AtomicU64::new(60_000);
static PUMPING: AtomicBool = AtomicBool::new(false);

/// An entry in a queue.
pub(super) struct Operation {
    /// What has to run first on other queues, if that has changed since the entry before.
    after: Option<Clock>,
    action: Action,
}

pub(super) enum Action {
    /// Only takes a place in the order.
    Mark,
    Timestamp(Arc<OnceLock<Instant>>),
    Run(Arc<Work>),
    Meet(&'static str, Attempt),
    /// A host callback, and the work that it proves to be finished.
    Call(Arc<dyn Fn() + Send + Sync>, Clock),
    /// A host callback under way.
    Calling,
}

/// How many operations are queued and have not run yet.
pub fn pending_work() -> usize {
    let machine = machine();
    machine.queues.iter().map(|q| q.operations.len()).sum()
}

/// Sets how long a wait may make no progress, as behind a collective that a rank never joins.
///
/// After that it is reported and the device faults. The default is one minute.
pub fn set_timeout(timeout: Duration) {
    let milliseconds = timeout.as_millis().try_into().unwrap_or(u64::MAX);
    TIMEOUT_MS.store(milliseconds, Ordering::Relaxed);
}

impl Machine {
    /// Puts validated `work` at the end of a queue.
    pub(super) fn submit(&mut self, slot: usize, work: Arc<Work>) {
        let action = match &work.body {
            Body::Device(_) => Action::Run(Arc::clone(&work)),
            Body::Rendezvous(begin) => Action::Meet(work.function, begin()),
            Body::Host(run) => Action::Call(Arc::clone(run), self.queues[slot].clock.clone()),
        };
        let point = self.push(slot, action);
        self.record(&work, point);
        if work.eager {
            self.queues[slot].eager_until = point.tick;
            start_pump();
        }
    }

    pub(super) fn push(&mut self, slot: usize, action: Action) -> Point {
        let queue = &mut self.queues[slot];
        let tick = queue.clock.tick(slot) + 1;
        let after = std::mem::take(&mut queue.has_new_waits).then(|| queue.clock.clone());
        if let Action::Meet(..) = action {
            queue.meetings.push_back(tick);
        }
        queue.operations.push_back(Operation { after, action });
        queue.clock.include(Point { slot, tick });
        if queue.operations.len() > MAX_QUEUED {
            let tick = tick - MAX_QUEUED as u64;
            if !self.advance(Point { slot, tick }) {
                self.advance_meetings();
            }
        }
        Point { slot, tick }
    }

    pub(super) fn has_run(&self, point: Point) -> bool {
        self.queues[point.slot].done >= point.tick
    }

    /// Runs what `target` depends on, then `target`, and says whether it got that far.
    fn advance(&mut self, target: Point) -> bool {
        let slot = target.slot;
        while !self.has_run(target) {
            if let Some(after) = self.queues[slot].operations[0].after.take()
                && !self.advance_all(&after)
            {
                self.queues[slot].operations[0].after = Some(after);
                return false;
            }
            if check_fault().is_err() || self.run_first(slot) == Step::Waiting {
                return false;
            }
            self.retire_first(slot);
        }
        true
    }

    pub(super) fn advance_all(&mut self, target: &Clock) -> bool {
        let stuck = target.points().filter(|&point| !self.advance(point));
        stuck.count() == 0
    }

    fn advance_meetings(&mut self) {
        for slot in 0..self.queues.len() {
            if let Some(&tick) = self.queues[slot].meetings.front() {
                self.advance(Point { slot, tick });
            }
        }
    }

    /// Like `advance_all`, but brings in the partners of whatever is stuck.
    fn reach(&mut self, target: &Clock) -> bool {
        loop {
            let before = self.progress;
            if self.advance_all(target) {
                return true;
            }
            self.advance_meetings();
            if self.progress == before {
                return false;
            }
        }
    }

    fn run_first(&mut self, slot: usize) -> Step {
        let queue = &mut self.queues[slot];
        let device = queue.device;
        let action = &mut queue.operations[0].action;
        let step = match action {
            Action::Mark => Some(Step::Done),
            Action::Timestamp(time) => {
                time.get_or_init(Instant::now);
                Some(Step::Done)
            }
            Action::Run(work) => {
                let work = Arc::clone(work);
                let machine = &*self;
                guarded(work.function, || {
                    if let Body::Device(run) = &work.body {
                        run(&Checker { machine, device });
                    }
                    Step::Done
                })
            }
            Action::Meet(function, attempt) => guarded(function, &mut attempt.0),
            Action::Call(run, finished) => {
                self.host.join(finished);
                let run = Arc::clone(run);
                *action = Action::Calling;
                spawn("rocm-cpu callback", move || call_back(slot, &*run));
                Some(Step::Waiting)
            }
            Action::Calling => Some(Step::Waiting),
        };
        step.unwrap_or_else(|| {
            inject_fault();
            Step::Waiting
        })
    }

    fn retire_first(&mut self, slot: usize) {
        let queue = &mut self.queues[slot];
        queue.operations.pop_front();
        queue.done += 1;
        if queue.meetings.front() == Some(&queue.done) {
            queue.meetings.pop_front();
        }
        self.progress += 1;
    }

    /// Whether `target` has finished. `queries` counts the times that it had not.
    pub(super) fn query(&mut self, target: &Clock, queries: &mut u32) -> bool {
        let finished = target.points().all(|point| self.has_run(point))
            || (*queries >= IDLE_QUERIES && self.reach(target));
        if finished {
            self.host.join(target);
            *queries = 0;
        } else {
            *queries = queries.saturating_add(1);
        }
        finished
    }
}

/// Blocks until `target` has run, without the host getting to know.
pub(super) fn run_until(mut machine: Guard, target: &Clock) -> Result<Guard, Failure> {
    let mut last_progress = None;
    while !machine.reach(target) {
        check_fault()?;
        let timeout = Duration::from_millis(TIMEOUT_MS.load(Ordering::Relaxed));
        match last_progress {
            Some((count, since)) if count == machine.progress => {
                if Instant::now().duration_since(since) > timeout {
                    let why = "behind a collective or a host callback";
                    let why = format_args!("the wait was stuck for {timeout:?} {why}");
                    report(ReportKind::Deadlock, why);
                    inject_fault();
                }
            }
            _ => last_progress = Some((machine.progress, Instant::now())),
        }
        machine = pause(machine);
    }
    check_fault()?;
    Ok(machine)
}

/// Blocks until `target` has run, which orders it before everything that is submitted later.
pub(super) fn wait_for(machine: Guard, target: &Clock) -> Result<Guard, Failure> {
    let mut machine = run_until(machine, target)?;
    machine.host.join(target);
    Ok(machine)
}

pub(super) fn pause(machine: Guard) -> Guard {
    let woken = CHANGED.wait_timeout(machine, RETRY);
    woken.unwrap_or_else(PoisonError::into_inner).0
}

fn spawn(name: &str, body: impl FnOnce() + Send + 'static) {
    if let Err(error) = thread::Builder::new().name(name.to_owned()).spawn(body) {
        let why = format_args!("cannot start a thread: {error}");
        report(ReportKind::Internal, why);
        inject_fault();
    }
}

fn call_back(slot: usize, run: &dyn Fn()) {
    become_callback_thread();
    run();
    machine().retire_first(slot);
    CHANGED.notify_all();
}

/// Has a thread run all eager work. The flag changes only under the machine's lock.
fn start_pump() {
    if PUMPING.swap(true, Ordering::Relaxed) {
        return CHANGED.notify_all();
    }
    spawn("rocm-cpu pump", || {
        let mut machine = machine();
        loop {
            let mut target = Clock::default();
            for (slot, queue) in machine.queues.iter().enumerate() {
                let tick = queue.eager_until;
                target.include(Point { slot, tick });
            }
            if machine.reach(&target) || check_fault().is_err() {
                return PUMPING.store(false, Ordering::Relaxed);
            }
            machine = pause(machine);
        }
    });
}
