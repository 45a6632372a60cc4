//! The owner of one allocation or vendor object, and the record of the work on it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::loans::Loans;
use super::shortcut::{Claim, Shortcut};
use super::{Access, Lane, Mode, Stamp, Timeline, Uses, reaper};
use crate::graph::{self, CaptureId};
use crate::memory::Lease;
use crate::runtime::{Handle, lock};
use crate::{Device, Error, ErrorKind, Result, thread};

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
    Later(reaper::Destructor),
    /// By giving it back to its pool.
    Pool(Lease),
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) uses: Uses,
    /// The capture that made it, until that graph has run and given it a value.
    pub(super) unborn: Option<CaptureId>,
    claim: Claim,
    host_readers: usize,
    host_writers: usize,
    /// Only host memory that a graph has captured has them, so no shortcut goes past them.
    pub(super) loans: Option<Box<Loans>>,
}

impl Record {
    #[inline]
    pub(super) fn check_born(&self, capture: Option<CaptureId>) -> Result<()> {
        if self.unborn.is_none() || self.unborn == capture {
            return Ok(());
        }
        let message = "this memory was made during a graph capture, and has no value yet";
        Err(Error::new(ErrorKind::Capture, message).with_hint("replay that graph first"))
    }

    pub(super) fn check_no_guard(&self, mode: Mode) -> Result<()> {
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
    pub(super) shortcut: Shortcut,
    record: Mutex<Record>,
    release: Mutex<Release>,
}

impl Tracker {
    pub(crate) fn new(device: Device, place: Place, release: Release) -> Arc<Self> {
        Arc::new(Self {
            device,
            place,
            shortcut: Shortcut::default(),
            record: Mutex::default(),
            release: Mutex::new(release),
        })
    }

    /// Notes that the memory has no value until the capture in progress, if any, is replayed.
    pub(crate) fn await_birth(&self) {
        if let Some(capture) = graph::current_capture() {
            self.record().unborn = Some(capture);
        }
    }

    /// Takes on the unfinished work of the memory's last owner.
    pub(crate) fn inherit(&self, uses: Uses) {
        self.record().uses = uses;
    }

    pub(crate) fn note_replayed(&self) {
        self.record().unborn = None;
    }

    pub(super) fn record(&self) -> MutexGuard<'_, Record> {
        let mut record = lock(&self.record);
        let Record { claim, uses, .. } = &mut *record;
        self.shortcut.collect(claim, uses);
        record
    }

    /// Orders an access that a borrow allows, and stamps it with `ticket` of `own`.
    pub(super) fn order(
        &self,
        lane: &mut Lane,
        own: &Arc<Timeline>,
        ticket: u64,
        access: &Access,
    ) -> Result<()> {
        loop {
            let mut record = self.record();
            record.check_born(None)?;
            if let Some(loans) = &mut record.loans {
                loans.settle()?;
                if access.mode == Mode::Write {
                    loans.end_snapshots();
                }
            }
            let Record { claim, uses, .. } = &mut *record;
            // Asked first: work that is published later may not have been awaited.
            let settled = uses.others_are_published(own);
            let Some(replay) = uses.order(lane, own, ticket, access)? else {
                self.shortcut.update(claim, own, access, settled);
                return Ok(());
            };
            drop(record);
            replay.await_published()?;
        }
    }

    /// Notes that `capture` uses it, for as long as `token` lives.
    pub(crate) fn note_captured(
        &self,
        capture: CaptureId,
        token: &Arc<()>,
        mode: Mode,
    ) -> Result<()> {
        let mut record = self.record();
        self.shortcut.forbid(&mut record.claim);
        record.check_born(Some(capture))?;
        if matches!(self.place, Place::Host | Place::Registered { .. }) {
            let loans = record.loans.get_or_insert_default();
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
        graph::refuse_during_capture("waiting for queued work")?;
        let mut record = self.record();
        record.check_born(None)?;
        if let Some(loans) = &mut record.loans {
            loans.settle()?;
        }
        let conflicts: Vec<Stamp> = record.uses.conflicts(access).collect();
        let guards = record.guards(access.mode);
        *guards = guards.saturating_add(1);
        drop(record);
        let guard = HostAccess {
            tracker: self,
            mode: access.mode,
        };
        conflicts.iter().try_for_each(Stamp::wait)?;
        super::spoilage::check()?;
        Ok(guard)
    }

    /// Waits for its work and gives up the duty to free the object.
    pub(crate) fn disown(self: &mut Arc<Self>) -> Result<Release> {
        if Arc::get_mut(self).is_none() {
            let message = "a graph owns this memory too";
            return Err(Error::new(ErrorKind::Busy, message).with_hint("drop the graph first"));
        }
        let lent = matches!(*lock(&self.release), Release::Pool(_));
        if lent || matches!(self.place, Place::Registered { .. }) {
            let message = "the memory of a pool or a registered vector cannot be handed over";
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint("copy it first"));
        }
        self.wait()?;
        Ok(std::mem::replace(
            &mut lock(&self.release),
            Release::Nothing,
        ))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        let release = self
            .release
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let record = self
            .record
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let Record { claim, uses, .. } = record;
        self.shortcut.collect(claim, uses);
        match std::mem::replace(release, Release::Nothing) {
            Release::Nothing => {}
            Release::Later(destructor) => {
                let work = uses.conflicts(&Access::whole(Mode::Write)).collect();
                reaper::retire(self.device, work, destructor);
            }
            Release::Pool(lease) => lease.end(std::mem::take(uses)),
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
        self.tracker.record().loans.as_deref_mut().map(work)
    }
}

impl Drop for HostAccess<'_> {
    fn drop(&mut self) {
        *self.tracker.record().guards(self.mode) -= 1;
    }
}
