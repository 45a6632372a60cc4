//! One rank's end of a communicator.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::{Duration, Instant};

use hip::interop::Resource;
use hip::{Error, ErrorKind, Result, Stream};

use crate::clique::{Clique, Owner};
use crate::{Builder, UniqueId, sys, watchdog};

/// One rank's end of a communicator. It queues [`Collectives`](crate::Collectives) on its stream.
///
/// A drop never waits for an unfinished operation. The operation goes on, under its deadline, and
/// the communicator is destroyed afterwards.
#[doc(alias = "ncclComm_t")]
pub struct Communicator {
    pub(crate) owner: Resource<Owner>,
    stream: Stream,
    rank: usize,
    size: usize,
}

impl Communicator {
    /// Another handle to this rank, for a thread of our own.
    pub(crate) fn share(&self) -> Self {
        Self {
            owner: self.owner.clone(),
            stream: self.stream.clone(),
            ..*self
        }
    }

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

    /// Joins the [`Job`](crate::Job) that a [`Launcher`](crate::Launcher) started this process in,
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

    /// Its number, from 0.
    #[doc(alias = "ncclCommUserRank")]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    #[doc(alias = "ncclCommCount")]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The stream that its operations run on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Says whether it has failed. If a wait has returned and this then succeeds, the results
    /// that were waited for are good.
    ///
    /// # Errors
    /// If a deadline passed, RCCL failed, or it was aborted.
    #[doc(alias = "ncclCommGetAsyncError")]
    pub fn check(&self) -> Result<()> {
        self.owner.clique.check()
    }

    /// Waits for its stream, and then does [`Self::check`].
    ///
    /// # Errors
    /// As for those two.
    pub fn synchronize(&self) -> Result<()> {
        let waited = self.stream.synchronize();
        self.check().and(waited)
    }

    /// Gives up its unfinished operations, which ends the waits for them, and makes every later
    /// call fail. Ranks that were made with it are aborted too. Any thread may call it.
    ///
    /// # Errors
    /// If RCCL fails to abort.
    #[doc(alias = "ncclCommAbort")]
    pub fn abort(&self) -> Result<()> {
        let message = format_args!("rank {} aborted the communicator", self.rank);
        let error = Error::new(ErrorKind::Io, message).with_hint("make a new communicator");
        self.owner.clique.fail(&error);
        self.owner.clique.abort()
    }

    /// The RCCL communicator, or null once it has been aborted. It is a non-blocking one unless
    /// it has no timeout, and a deadline can destroy it while an operation is unfinished.
    pub fn as_raw(&self) -> sys::ncclComm_t {
        self.owner.rank().raw.load(Ordering::Acquire)
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.stream.device();
        write!(f, "rank {} of {} on {device}", self.rank, self.size)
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
        let rank = |(index, stream): (usize, &Stream)| {
            let clique = Arc::clone(&clique);
            let own = || Ok(Owner { clique, index });
            let owner = Resource::create(&stream.device(), "making a communicator", own)?;
            Ok((owner, stream.clone()))
        };
        let ranks = streams
            .iter()
            .enumerate()
            .map(rank)
            .collect::<Result<_>>()?;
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
            let turn = owner.turn()?;
            turn.settle(start)?;
            Ok(Communicator {
                owner: owner.clone(),
                stream: stream.clone(),
                rank: turn.number()?,
                size: turn.size()?,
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
