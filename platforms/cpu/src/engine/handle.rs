//! Typed, checked handles: a C pointer that stands for a Rust value.
//!
//! Handles are never dereferenced. One that is null, destroyed or of another type gives
//! [`Failure::InvalidHandle`], with a report unless it is null.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::clock::Past;
use super::history::History;
use super::{Machine, current_device, current_pose, machine, new_id, require_current, unknown_id};
use crate::entry::Failure;
use crate::lock;
use crate::report::{ReportKind, report};

/// A value that C code holds a handle to.
pub(crate) trait Object: Send + 'static {
    /// What reports call it, such as "rocBLAS handle".
    const KIND: &'static str;
    /// Whether it can be used only while the device that it was created on is current.
    const PER_DEVICE: bool = false;

    /// Whether it is meant to live until exit, and so is no leak.
    fn is_permanent(&self) -> bool {
        false
    }
}

pub(super) struct Entry {
    pub kind: &'static str,
    pub history: History,
    pub permanent: bool,
    device: usize,
    value: Arc<dyn Any + Send + Sync>,
}

impl Machine {
    fn object<T: Object>(
        &self,
        id: usize,
        stale: ReportKind,
    ) -> Result<(&Entry, Arc<Mutex<T>>), Failure> {
        let entry = self.objects.get(&id);
        let entry = entry.ok_or_else(|| unknown_id(T::KIND, id, stale))?;
        let value = Arc::clone(&entry.value).downcast().map_err(|_| {
            let why = format_args!("{} {id:#x} is no {}", entry.kind, T::KIND);
            report(ReportKind::Misuse, why);
            Failure::InvalidHandle
        })?;
        Ok((entry, value))
    }
}

/// Makes a handle for `value`. It counts as a leak until it is destroyed.
pub(crate) fn create<T: Object, P>(value: T) -> Result<*mut P, Failure> {
    if T::PER_DEVICE {
        current_pose()?;
    }
    let entry = Entry {
        kind: T::KIND,
        history: History::default(),
        permanent: value.is_permanent(),
        device: current_device(),
        value: Arc::new(Mutex::new(value)),
    };
    let id = new_id();
    machine().objects.insert(id, entry);
    Ok(std::ptr::without_provenance_mut(id))
}

/// The value behind `handle`, for work to keep.
///
/// Work that locks it runs under the engine's lock, so never call the engine while holding it.
pub(crate) fn shared<T: Object>(handle: *const impl Sized) -> Result<Arc<Mutex<T>>, Failure> {
    let machine = machine();
    let (entry, value) = machine.object(handle.addr(), ReportKind::UseAfterFree)?;
    if T::PER_DEVICE {
        require_current(T::KIND, entry.device)?;
    }
    Ok(value)
}

/// Calls `change` on the value behind `handle`.
pub(crate) fn with<T: Object, R>(
    handle: *const impl Sized,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R, Failure> {
    shared(handle).map(|value| change(&mut lock(&value)))
}

/// Like [`with`], whichever device is current: for a setter or getter that runs on the host alone.
pub(crate) fn configure<T: Object, R>(
    handle: *const impl Sized,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R, Failure> {
    let (_, value) = machine().object(handle.addr(), ReportKind::UseAfterFree)?;
    Ok(change(&mut lock(&value)))
}

/// A copy of the value behind `handle`.
pub(crate) fn get<T: Object + Clone>(handle: *const impl Sized) -> Result<T, Failure> {
    with(handle, |value: &mut T| value.clone())
}

/// Destroys `handle`, whichever device is current.
///
/// It is reported if work with an [`Access::handle`](super::Access::handle) to it may be
/// unfinished, so a function that waits in the real library synchronises first.
pub(crate) fn destroy<T: Object>(handle: *const impl Sized) -> Result<(), Failure> {
    let (id, mut machine) = (handle.addr(), machine());
    let (entry, value) = machine.object::<T>(id, ReportKind::DoubleFree)?;
    let host = &machine.host;
    if entry.history.outlasts(Past { queue: host, host }) {
        let why = format_args!("queued work still needs {} {id:#x}", T::KIND);
        report(ReportKind::FreedInUse, why);
    }
    machine.objects.remove(&id);
    // The value's `Drop` may call the engine.
    drop(machine);
    drop(value);
    Ok(())
}

/// The device that was current when `handle` was created, unless it is not alive.
pub(crate) fn device(handle: *const impl Sized) -> Option<usize> {
    let machine = machine();
    machine
        .objects
        .get(&handle.addr())
        .map(|entry| entry.device)
}
