//! One rank's end of a communicator.

use std::fmt;
use std::sync::atomic::Ordering;

use hip::interop::{Resource, output};
use hip::{Error, ErrorKind, Result, Stream, call};

use crate::clique::{Owner, Rank};
use crate::sys;

/// RCCL's major, minor and patch version.
///
/// # Errors
/// If RCCL cannot be loaded.
#[doc(alias = "ncclGetVersion")]
pub fn version() -> Result<(u32, u32, u32)> {
    // SAFETY: on success the call has written its one output.
    let code = unsafe { output(|out| call!(sys::ncclGetVersion(out))) }?;
    let code = code.unsigned_abs();
    Ok((code / 10_000, code / 100 % 100, code % 100))
}

/// One rank's end of a communicator. It queues [`Collectives`](crate::Collectives) on its stream.
///
/// Clones are the same rank, and threads can share it. All ranks must still make their collectives in
/// one order, so threads that use one rank have to agree on theirs.
///
/// A drop never waits for an unfinished operation. The operation goes on, under its deadline, and
/// the communicator is destroyed after it and the last clone.
#[derive(Clone)]
#[doc(alias = "ncclComm_t")]
pub struct Communicator {
    pub(crate) owner: Resource<Owner>,
    pub(crate) stream: Stream,
    pub(crate) rank: usize,
    pub(crate) size: usize,
}

impl Communicator {
    /// What all clones have in common, and no other rank has.
    pub(crate) fn identity(&self) -> *const Rank {
        self.owner.rank()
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
