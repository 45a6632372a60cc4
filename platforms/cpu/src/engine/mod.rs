//! Queues, memory and the checks on them: what each library's functions are built from.
//!
//! A C function runs its body in [`entry`](crate::entry::entry), looks up its [`handle`]s,
//! checks its arguments, and then [`enqueue`]s [`Work`]: a closure, and the [`Access`]es that the
//! closure makes. The accesses are checked at once. The closure runs when something waits for it,
//! or any number of times if the stream is capturing. A function that returns a result to the
//! host goes on to [`synchronize`].
//!
//! One lock guards the whole [`Machine`], and work runs under it. So a closure never calls into
//! the engine, and neither does the `Drop` of anything that it captures.

// Which parts of the interface are used depends on the libraries that are built in.
#![allow(dead_code, unused_imports)]

mod access;
pub(crate) mod capture;
mod check;
mod clock;
pub(crate) mod event;
pub(crate) mod handle;
mod history;
pub(crate) mod memory;
mod region;
mod schedule;
pub(crate) mod stream;
#[cfg(test)]
mod tests;
mod work;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

pub(crate) use access::Access;
pub(crate) use check::{Checker, validate};
pub use schedule::{pending_work, set_timeout};
pub(crate) use stream::{Stream, enqueue, flush, synchronize, synchronize_device};
pub(crate) use work::{Step, Work};

use crate::entry::Failure;
use crate::pose::{self, Pose};
use crate::report::{Report, ReportKind, report};
use clock::Clock;

/// Identifiers are spaced like aligned pointers, and start above HIP's special stream values.
const FIRST_ID: usize = 0x1000;
const ID_STEP: usize = 16;

static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
static FAULTED: AtomicBool = AtomicBool::new(false);
static NEXT_ID: AtomicUsize = AtomicUsize::new(FIRST_ID);

thread_local! {
    static DEVICE: Cell<usize> = const { Cell::new(0) };
}

/// The state of all devices.
#[derive(Default)]
struct Machine {
    /// Every stream's queue, by its slot in the clocks.
    queues: Vec<stream::Queue>,
    /// The slots of created streams, by identifier.
    streams: BTreeMap<usize, usize>,
    /// The work that some thread has seen finish.
    host: Clock,
    /// How many queued operations have run.
    progress: u64,
    events: BTreeMap<usize, event::Event>,
    objects: BTreeMap<usize, handle::Entry>,
    captures: BTreeMap<usize, capture::Capture>,
    memory: memory::Memory,
}

type Guard = MutexGuard<'static, Machine>;

fn machine() -> Guard {
    crate::lock(&MACHINE)
}

/// An identifier that is never used again, so that a stale one is always recognised.
fn new_id() -> usize {
    NEXT_ID.fetch_add(ID_STEP, Ordering::Relaxed)
}

/// Reports that `id` names no live `what`. `stale` is the mistake if it once named something.
fn unknown_id(what: &str, id: usize, stale: ReportKind) -> Failure {
    let issued = FIRST_ID..NEXT_ID.load(Ordering::Relaxed);
    if issued.contains(&id) && id.is_multiple_of(ID_STEP) {
        report(stale, format_args!("{what} {id:#x} was destroyed"));
    } else if id != 0 {
        report(ReportKind::Misuse, format_args!("{id:#x} is no {what}"));
    }
    Failure::InvalidHandle
}

/// The ordinal of this thread's current device.
pub(crate) fn current_device() -> usize {
    DEVICE.get()
}

/// What this thread's current device poses as.
pub(crate) fn current_pose() -> Result<&'static Pose, Failure> {
    let pose = pose::devices().get(current_device());
    pose.ok_or(Failure::NoDevice)
}

pub(crate) fn set_current_device(device: usize) {
    DEVICE.set(device);
}

/// Fails unless `device`, which owns `what`, is the current one.
fn require_current(what: &str, device: usize) -> Result<(), Failure> {
    let current = current_device();
    if device == current {
        return Ok(());
    }
    report(
        ReportKind::WrongDevice,
        format_args!("the {what} belongs to device {device}, but device {current} is current"),
    );
    Err(Failure::WrongDevice)
}

/// Faults all devices for good, as a kernel's wild access does.
///
/// Queued work and host callbacks never run, and every later HIP call fails.
pub fn inject_fault() {
    FAULTED.store(true, Ordering::Release);
}

/// Fails if the devices have faulted.
pub(crate) fn check_fault() -> Result<(), Failure> {
    if FAULTED.load(Ordering::Acquire) {
        return Err(Failure::Fault);
    }
    Ok(())
}

/// One report for each allocation, stream, event, module and handle that is alive now.
///
/// `hip` keeps the kernels that it generates loaded until exit, so a module like those is left
/// out: its one kernel is named `run`, and takes one value.
pub fn leaks() -> Vec<Report> {
    let machine = machine();
    let memory = machine.memory.live().map(ToString::to_string);
    let streams = machine.streams.keys().map(|id| format!("stream {id:#x}"));
    let events = machine.events.keys().map(|id| format!("event {id:#x}"));
    let objects = machine.objects.iter();
    let objects = objects.filter(|(_, object)| !object.permanent);
    let objects = objects.map(|(id, object)| format!("{} {id:#x}", object.kind));
    let all = memory.chain(streams).chain(events).chain(objects);
    all.map(|what| Report::new(ReportKind::Leak, what))
        .collect()
}
