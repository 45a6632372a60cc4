//! The owner of one allocation or vendor object, and the history of the work on it.

use std::fmt;
use std::sync::Arc;

use super::loans::Loans;
use crate::device::Device;
use crate::order::{Access, History, Mode, Open};
use crate::queue::deferred::{self, Destructor};
use crate::queue::guards::refuse_during_capture;
use crate::queue::{HipQueue, Stamp, Uses, poison};
use crate::runtime::{Handle, thread};
use crate::{Error, ErrorKind, Result};

/// Tells one capture, and the graph that it makes, from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CaptureId(pub(super) u64);

/// Who can use an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Its device, and peers with access to it.
    Device,
    /// Its device alone.
    Private,
    /// The host and every device.
    Host,
    /// The host, at this address, and its device, at an address that may differ.
    Registered { host: Handle<u8> },
}

/// How a tracker's object is freed.
pub(crate) enum Release {
    /// It is someone else's, or has been handed over.
    Nothing,
    /// By a call that may wait for the whole device, once its work is done.
    Later(Destructor),
    /// By giving it back to its allocator at once, with its unfinished work, and with whether
    /// another buffer may have it.
    Reuse(Box<dyn FnOnce(Uses, bool) + Send>),
}

/// What a tracker keeps under the lock of its history.
struct State {
    release: Release,
    /// Whether another process or device may go on using the memory after its last owner here.
    is_exported: bool,
    /// The capture that made the memory, until that graph has run and given it a value.
    awaits_replay: Option<CaptureId>,
    host_readers: usize,
    host_writers: usize,
    /// Only host memory that a graph has captured has them, so no fast path goes past them.
    loans: Option<Box<Loans>>,
}

impl State {
    /// Fails unless the memory has a value, or will have one within the graph of `capture`.
    #[inline]
    fn check_has_value(&self, capture: Option<CaptureId>) -> Result<()> {
        if self.awaits_replay.is_none() || self.awaits_replay == capture {
            return Ok(());
        }
        let message = "this memory was made during a graph capture, and has no value yet";
        Err(Error::new(ErrorKind::Capture, message).with_hint("replay that graph first"))
    }

    fn check_no_guard(&self, mode: Mode) -> Result<()> {
        if self.host_writers == 0 && (mode == Mode::Read || self.host_readers == 0) {
            return Ok(());
        }
        let message = "the graph uses memory that the host holds a guard to";
        Err(Error::new(ErrorKind::Busy, message).with_hint("drop the guard before the replay"))
    }

    fn guards(&mut self, mode: Mode) -> &mut usize {
        match mode {
            Mode::Read => &mut self.host_readers,
            Mode::Write => &mut self.host_writers,
        }
    }
}

/// The owner of one allocation or vendor object. Buffers and graphs share it, and the last of
/// them frees the object once its work is done.
pub struct Tracker {
    pub(crate) device: Device,
    pub(crate) place: Place,
    history: History<HipQueue, State>,
}

impl Tracker {
    pub(crate) fn new(device: Device, place: Place, release: Release) -> Arc<Self> {
        Self::inheriting(device, place, release, Uses::default(), None)
    }

    /// A tracker for memory whose last owner left `uses` unfinished. If it is allocated during a
    /// `capture`, it has no value until that graph is replayed.
    pub(crate) fn inheriting(
        device: Device,
        place: Place,
        release: Release,
        uses: Uses,
        capture: Option<CaptureId>,
    ) -> Arc<Self> {
        let state = State {
            release,
            is_exported: false,
            awaits_replay: capture,
            host_readers: 0,
            host_writers: 0,
            loans: None,
        };
        Arc::new(Self {
            device,
            place,
            history: History::new(uses, state),
        })
    }

    #[cfg(unix)]
    pub(crate) fn note_exported(&self) {
        self.history.lock().state.is_exported = true;
    }

    pub(crate) fn note_replayed(&self) {
        self.history.lock().state.awaits_replay = None;
    }

    /// Orders an access of `work` that a borrow allows.
    #[inline(always)]
    pub(super) fn declare(&self, work: &mut Open<'_, HipQueue>, access: &Access) -> Result<()> {
        let mode = access.mode;
        work.declare(&self.history, access, move |state| {
            state.check_has_value(None)?;
            let Some(loans) = &mut state.loans else {
                return Ok(());
            };
            loans.settle()?;
            if mode == Mode::Write {
                loans.end_snapshots();
            }
            Ok(())
        })
    }

    /// Orders an access of a replay of `capture`'s graph; see [`Open::declare_replay`].
    pub(super) fn declare_replay(
        &self,
        work: &mut Open<'_, HipQueue>,
        capture: CaptureId,
        access: &Access,
    ) -> Result<Option<Stamp>> {
        work.declare_replay(&self.history, access, |state| {
            state.check_has_value(Some(capture))?;
            state.check_no_guard(access.mode)?;
            state
                .loans
                .as_deref_mut()
                .map_or(Ok(()), Loans::before_replay)
        })
    }

    /// Notes that `capture` uses it, for as long as `token` lives.
    pub(super) fn note_captured(
        &self,
        capture: CaptureId,
        token: &Arc<()>,
        mode: Mode,
    ) -> Result<()> {
        let state = &mut self.history.lock_for_graph().state;
        state.check_has_value(Some(capture))?;
        if matches!(self.place, Place::Host | Place::Registered { .. }) {
            let loans = state.loans.get_or_insert_default();
            loans.note_graph(token, mode);
            loans.settle()?;
        }
        Ok(())
    }

    /// Fails unless kernels on `device` can use it.
    #[inline]
    pub(crate) fn check_reachable(&self, device: Device) -> Result<()> {
        if self.device == device || self.place == Place::Host {
            Ok(())
        } else {
            self.check_peer(device)
        }
    }

    #[cold]
    fn check_peer(&self, device: Device) -> Result<()> {
        if self.place == Place::Device && device.has_peer(&self.device) {
            return Ok(());
        }
        let message = format_args!("an operand is on {}, the stream on {device}", self.device);
        Err(
            Error::new(ErrorKind::WrongDevice, message).with_hint(match self.place {
                Place::Device => {
                    "copy it over with Stream::copy, or call Device::enable_peer_access"
                }
                _ => "use it on a stream of its own device",
            }),
        )
    }

    /// Blocks until all work on it is done.
    pub(crate) fn wait(&self) -> Result<()> {
        self.host_access(&Access::whole(Mode::Write)).map(drop)
    }

    /// Blocks until the host may make `access`, and keeps replays from it from then on.
    pub(crate) fn host_access(&self, access: &Access) -> Result<HostAccess<'_>> {
        thread::enter()?;
        refuse_during_capture("waiting for queued work")?;
        let mut locked = self.history.lock();
        locked.state.check_has_value(None)?;
        if let Some(loans) = &mut locked.state.loans {
            loans.settle()?;
        }
        let conflicts = Vec::from_iter(locked.uses.conflicts(access));
        let guards = locked.state.guards(access.mode);
        *guards = guards.saturating_add(1);
        drop(locked);
        let guard = HostAccess {
            tracker: self,
            mode: access.mode,
        };
        conflicts.iter().try_for_each(Stamp::wait)?;
        poison::check()?;
        Ok(guard)
    }

    /// Waits for its work and gives up the duty to free the object.
    pub(crate) fn disown(self: &mut Arc<Self>) -> Result<Release> {
        if Arc::get_mut(self).is_none() {
            let message = "a graph owns this memory too";
            return Err(Error::new(ErrorKind::Busy, message).with_hint("drop the graph first"));
        }
        if matches!(self.place, Place::Private | Place::Registered { .. }) {
            let message = "the memory of a pool or a registered vector cannot be handed over";
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint("copy it first"));
        }
        self.wait()?;
        let release = &mut self.history.lock().state.release;
        Ok(std::mem::replace(release, Release::Nothing))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        let locked = self.history.get_mut();
        match std::mem::replace(&mut locked.state.release, Release::Nothing) {
            Release::Nothing => {}
            Release::Later(destructor) => {
                deferred::free(self.device, locked.uses.unfinished().collect(), destructor);
            }
            Release::Reuse(give_back) => {
                give_back(std::mem::take(&mut locked.uses), !locked.state.is_exported)
            }
        }
    }
}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.place {
            Place::Device | Place::Private => "the",
            Place::Host | Place::Registered { .. } => "host",
        };
        write!(f, "{kind} memory of {}", self.device)
    }
}

/// The host's use of a tracker's memory. A graph that conflicts with it cannot be replayed.
#[derive(Debug)]
pub(crate) struct HostAccess<'a> {
    tracker: &'a Tracker,
    mode: Mode,
}

impl HostAccess<'_> {
    /// Uses the memory's loans, if a graph has ever captured it.
    pub(crate) fn with_loans<R>(&self, work: impl FnOnce(&mut Loans) -> R) -> Option<R> {
        self.tracker
            .history
            .lock()
            .state
            .loans
            .as_deref_mut()
            .map(work)
    }
}

impl Drop for HostAccess<'_> {
    fn drop(&mut self) {
        *self.tracker.history.lock().state.guards(self.mode) -= 1;
    }
}
