//! Making communicators.

use std::ffi::c_int;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::{Duration, Instant};

use hip::interop::{Resource, await_freeing};
use hip::{Error, Result, Stream, call};

use crate::clique::{Clique, Owner, together};
use crate::{Communicator, Job, UniqueId, defects, invalid, sys, watchdog};

impl Communicator {
    /// Makes one rank for each stream, in that order. The ranks fail together.
    ///
    /// # Errors
    /// If there is no stream, two are of the same device, or RCCL cannot connect the devices.
    #[doc(alias = "ncclCommInitAll")]
    pub fn all(streams: &[Stream]) -> Result<Vec<Self>> {
        Self::builder().all(streams)
    }

    /// Joins the communicator `id` as `rank` of `size`, and waits for the other ranks.
    ///
    /// # Errors
    /// If `rank` is not below `size`, or the others do not come in time.
    #[doc(alias = "ncclCommInitRank", alias = "ncclCommInitRankConfig")]
    pub fn join(stream: &Stream, id: &UniqueId, rank: usize, size: usize) -> Result<Self> {
        Self::builder().join(stream, id, rank, size)
    }

    /// Joins the [`Job`] that a [`Launcher`](crate::Launcher) started this process in,
    /// on a new stream of this rank's GPU. Without a launcher it is the only rank.
    ///
    /// # Errors
    /// If the launcher's variables are wrong or incomplete, another job answers, or a rank does not
    /// come in time.
    pub fn from_env() -> Result<Self> {
        Self::builder().join_env()
    }

    /// The same ways to make one, with another timeout.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// The settings of new communicators, from [`Communicator::builder`].
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// let minute = std::time::Duration::from_secs(60);
/// let world = rccl::Communicator::builder().timeout(minute).join_env()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    timeout: Option<Duration>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            timeout: Some(Duration::from_secs(600)),
        }
    }
}

impl Builder {
    /// Sets how long joining and each operation may take. The default is ten minutes.
    ///
    /// An operation's time runs from when it is queued or the one before it ends, so it includes
    /// other work ahead of it on the stream. If ranks are in other processes, a stuck wait ends a
    /// quarter of the timeout, and at most five seconds, after the communicator has failed.
    ///
    /// `None` waits for ever. It also selects RCCL's blocking mode, which spares RCCL starting a
    /// thread for each operation.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.timeout = timeout.into();
        self
    }

    /// As [`Communicator::all`].
    ///
    /// # Errors
    /// As there.
    pub fn all(&self, streams: &[Stream]) -> Result<Vec<Communicator>> {
        if streams.is_empty() {
            return Err(invalid("a communicator needs at least one stream"));
        }
        for (rank, device) in streams.iter().map(Stream::device).enumerate() {
            if let Some(other) = streams[..rank].iter().position(|s| s.device() == device) {
                let error = invalid(format_args!(
                    "ranks {other} and {rank} are both on {device}"
                ));
                return Err(error.with_hint("give each rank a stream of another device"));
            }
        }
        self.connect(streams, &UniqueId::new()?, 0, streams.len())
    }

    /// As [`Communicator::join`].
    ///
    /// # Errors
    /// As there.
    pub fn join(
        &self,
        stream: &Stream,
        id: &UniqueId,
        rank: usize,
        size: usize,
    ) -> Result<Communicator> {
        if rank >= size {
            return Err(invalid(format_args!(
                "there is no rank {rank} among {size}"
            )));
        }
        let mut ranks = self.connect(std::slice::from_ref(stream), id, rank, size)?;
        Ok(ranks.remove(0))
    }

    /// As [`Communicator::from_env`].
    ///
    /// # Errors
    /// As there.
    pub fn join_env(&self) -> Result<Communicator> {
        let job = Job::from_env()?;
        self.join_job(&job.device()?.new_stream()?, &job)
    }

    /// As [`Communicator::from_env`], on a stream of the caller's choice.
    ///
    /// # Errors
    /// As there.
    pub fn join_job(&self, stream: &Stream, job: &Job) -> Result<Communicator> {
        let id = job.share(self.timeout, UniqueId::new)?;
        self.join(stream, &id, job.rank(), job.size())
    }

    /// Takes over an RCCL communicator, and destroys it after the result and its work are gone.
    /// If it is a blocking one, the timeout covers only work that has been queued.
    ///
    /// # Errors
    /// During graph capture, when it stays the caller's, or if RCCL reports that it has failed.
    ///
    /// # Safety
    /// `raw` is a communicator on `stream`'s device, which nobody else uses or destroys.
    pub unsafe fn adopt(&self, stream: &Stream, raw: sys::ncclComm_t) -> Result<Communicator> {
        let unjoined = Unjoined::new(std::slice::from_ref(stream), self.timeout)?;
        unjoined.slot(0).store(raw, Ordering::Release);
        Ok(unjoined.finish()?.remove(0))
    }

    /// Joins one rank for each stream, numbered from `first`.
    fn connect(
        &self,
        streams: &[Stream],
        id: &UniqueId,
        first: usize,
        size: usize,
    ) -> Result<Vec<Communicator>> {
        let connect = || {
            let size = c_int::try_from(size).map_err(|_| invalid("those are too many ranks"))?;
            let unjoined = Unjoined::new(streams, self.timeout)?;
            let (builder, id, clique) = (self.clone(), *id, Arc::clone(&unjoined.clique));
            clique.within_deadline(move || builder.join_all(unjoined, id, first, size))
        };
        connect().map_err(|error: Error| match streams {
            [_] => error.context(format_args!("joining as rank {first} of {size}")),
            _ => error.context(format_args!("connecting {size} devices")),
        })
    }

    fn join_all(
        &self,
        unjoined: Unjoined,
        id: UniqueId,
        first: usize,
        size: c_int,
    ) -> Result<Vec<Communicator>> {
        let mut config = self.config();
        together(unjoined.owners(), || {
            for (index, owner) in unjoined.owners().enumerate() {
                owner.rank().device.make_current()?;
                let (slot, rank) = (unjoined.slot(index).as_ptr(), (first + index) as c_int);
                let (id, config) = (id.as_raw(), &raw mut config);
                // SAFETY: the slot and the configuration outlive the group.
                let called =
                    unsafe { call!(sys::ncclCommInitRankConfig(slot, size, id, rank, config)) };
                defects::explain(called)?;
            }
            Ok(())
        })?;
        unjoined.finish()
    }

    /// The configuration as RCCL 2.26.6 lays it out, which later versions accept.
    fn config(&self) -> sys::ncclConfig_t {
        const UNSET: c_int = sys::NCCL_CONFIG_UNDEF_INT;
        sys::ncclConfig_t {
            size: offset_of!(sys::ncclConfig_t, commName),
            magic: 0xcafe_beef,
            version: 22606,
            blocking: self.timeout.is_none().into(),
            cgaClusterSize: UNSET,
            minCTAs: UNSET,
            maxCTAs: UNSET,
            splitShare: UNSET,
            trafficClass: UNSET,
            ..Default::default()
        }
    }
}

/// Ranks of one communicator that wait for RCCL to fill in their handles.
pub(crate) struct Unjoined {
    pub(crate) clique: Arc<Clique>,
    ranks: Vec<(Resource<Owner>, Stream)>,
}

impl Unjoined {
    pub(crate) fn new(streams: &[Stream], timeout: Option<Duration>) -> Result<Self> {
        let clique = Arc::new(Clique::new(streams.iter().map(Stream::device), timeout));
        let mut ranks = Vec::new();
        for (index, stream) in streams.iter().enumerate() {
            let (clique, device) = (Arc::clone(&clique), stream.device());
            let owner = Resource::create(&device, "making a communicator", || {
                // RCCL allocates much as it joins, and cannot try again. While frees are deferred,
                // emptying the cache would release nothing and only keep its blocks from reuse.
                if let Some(_freeing) = await_freeing(Duration::ZERO) {
                    device.empty_cache();
                }
                Ok(Owner { clique, index })
            })?;
            ranks.push((owner, stream.clone()));
        }
        Ok(Self { clique, ranks })
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.ranks.iter().map(|(owner, _)| &**owner)
    }

    /// Where RCCL stores the handle for the stream at `index`.
    pub(crate) fn slot(&self, index: usize) -> &AtomicPtr<sys::ncclComm> {
        &self.clique.ranks[index].raw
    }

    pub(crate) fn abort(&self, error: &Error) {
        self.clique.fail(error);
        let _ = self.clique.abort();
    }

    /// Waits until the ranks are ready, and starts to watch them.
    pub(crate) fn finish(self) -> Result<Vec<Communicator>> {
        let start = Instant::now();
        let ready = |(owner, stream): &(Resource<Owner>, Stream)| {
            let locked = owner.lock()?;
            locked.wait(start)?;
            Ok(Communicator {
                owner: owner.clone(),
                stream: stream.clone(),
                rank: locked.number()?,
                size: locked.size()?,
            })
        };
        let watched =
            |ranks: Vec<Communicator>| watchdog::start(&self.clique, ranks[0].size).map(|()| ranks);
        let ranks = self.ranks.iter().map(ready).collect::<Result<_>>();
        ranks
            .and_then(watched)
            .inspect_err(|error| self.abort(error))
    }
}
