//! The ranks of a communicator that were made together, and that fail together.
//!
//! With a deadline RCCL runs in its non-blocking mode, where a call that waits for other ranks
//! returns at once and is then polled. So an abort never has to overlap another call.
//!
//! Locks are taken in this order: streams, then ranks, each kind by address.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};
use std::{panic, ptr, thread};

use hip::interop::{Handle, check, output};
use hip::{Device, Error, ErrorKind, Result, call};

use crate::progress::Progress;
use crate::{lock, sys};

/// How long a drop waits for `ncclCommDestroy`, which may itself wait for other ranks.
const DESTROY_TIMEOUT: Duration = Duration::from_secs(10);

/// Where RCCL does not block in a join, that meets its deadline itself, and has this long to abort.
const JOIN_GRACE: Duration = Duration::from_secs(5);

/// How long a poll spins before it starts to sleep.
const SPIN: Duration = Duration::from_micros(500);

pub(crate) struct Clique {
    pub(crate) ranks: Box<[Rank]>,
    pub(crate) timeout: Option<Duration>,
    /// Whether a thread was left behind in RCCL, holding the locks of ranks.
    has_stuck_thread: AtomicBool,
    failure: OnceLock<Error>,
}

/// One `ncclComm_t`.
pub(crate) struct Rank {
    pub(crate) device: Device,
    /// Null before RCCL stores it, perhaps from a thread of its own, and once it is released.
    pub(crate) raw: AtomicPtr<sys::ncclComm>,
    /// Held during every call on `raw`.
    mutex: Mutex<()>,
    pub(crate) progress: Progress,
    pub(crate) dropped: AtomicBool,
}

impl Clique {
    pub(crate) fn new(devices: impl Iterator<Item = Device>, timeout: Option<Duration>) -> Self {
        let rank = |device| Rank {
            device,
            raw: AtomicPtr::default(),
            mutex: Mutex::default(),
            progress: Progress::default(),
            dropped: AtomicBool::new(false),
        };
        Self {
            ranks: devices.map(rank).collect(),
            timeout,
            has_stuck_thread: AtomicBool::new(false),
            failure: OnceLock::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes every later call fail, with the first such error. If work is unfinished, so do waits.
    pub(crate) fn fail(&self, error: &Error) {
        self.failure.get_or_init(|| {
            let idle = |rank: &Rank| matches!(rank.progress.waited(), Ok(None));
            if !self.ranks.iter().all(idle) {
                let attempt = "results are invalid until rccl::take_failure is called";
                hip::interop::poison(error.clone().context(attempt));
            }
            error.clone()
        });
    }

    /// Ends the work of every rank. [`Self::fail`] comes first, and no [`RankGuard`] is held.
    pub(crate) fn abort(&self) -> Result<()> {
        let has_stuck_thread = self.has_stuck_thread.load(Ordering::Acquire);
        let reachable = |rank: &&Rank| !has_stuck_thread || rank.mutex.try_lock().is_ok();
        let outcomes = self.ranks.iter().filter(reachable).map(Rank::abort);
        outcomes.fold(Ok(()), Result::and)
    }

    /// Locks the rank at `index`, unless another thread has it locked.
    pub(crate) fn try_lock(&self, index: usize) -> Option<RankGuard<'_>> {
        let rank = &self.ranks[index];
        Some(RankGuard {
            clique: self,
            rank,
            _guard: rank.mutex.try_lock().ok()?,
        })
    }

    /// Runs a join or a split, which locks the ranks, and fails the clique if it overruns.
    ///
    /// RCCL 2.27 blocks in both until every rank has come, even in its non-blocking mode, and
    /// cannot be aborted safely meanwhile.
    pub(crate) fn within_deadline<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(timeout) = self.timeout else {
            return call();
        };
        with_timeout("rccl join", timeout.saturating_add(JOIN_GRACE), call)?.unwrap_or_else(|| {
            let error = self.timed_out("the other ranks did not answer");
            self.has_stuck_thread.store(true, Ordering::Release);
            self.fail(&error);
            Err(error)
        })
    }

    pub(crate) fn timed_out(&self, what: &str) -> Error {
        let timeout = self.timeout.unwrap_or_default();
        let message = format_args!("{what} within {timeout:?}, so the communicator was aborted");
        Error::new(ErrorKind::Timeout, message).with_hint(
            "a rank has died, is late, or made other calls; one thread that drives several \
             ranks needs rccl::group; Builder::timeout allows longer",
        )
    }
}

/// Runs `call` on a new thread. If it overruns, that is left behind and the result is `None`.
fn with_timeout<T: Send + 'static>(
    name: &str,
    timeout: Duration,
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<Option<T>> {
    let (sender, receiver) = mpsc::channel();
    let work = move || drop(sender.send(call()));
    let thread = thread::Builder::new().name(name.into()).spawn(work);
    let thread = thread.map_err(|cause| Error::new(ErrorKind::Io, cause))?;
    let received = receiver.recv_timeout(timeout);
    if !matches!(received, Err(RecvTimeoutError::Timeout)) {
        thread.join().unwrap_or_else(|it| panic::resume_unwind(it));
    }
    Ok(received.ok())
}

impl Rank {
    fn abort(&self) -> Result<()> {
        let _guard = lock(&self.mutex);
        hip::interop::function(&sys::ncclCommAbort)?;
        // The abort ends the work even if the device has faulted.
        let _ = self.device.make_current();
        let raw = self.raw.swap(ptr::null_mut(), Ordering::AcqRel);
        if raw.is_null() {
            return Ok(());
        }
        // SAFETY: the communicator is alive, in no other call, and never used again.
        unsafe { call!(sys::ncclCommAbort(raw)) }
    }

    /// Destroys it on a thread that can be left behind.
    fn destroy(&self) {
        let guard = lock(&self.mutex);
        let raw = Handle::new(self.raw.swap(ptr::null_mut(), Ordering::AcqRel));
        drop(guard);
        if raw.get().is_null() {
            return;
        }
        let device = self.device;
        let _ = with_timeout("rccl destroy", DESTROY_TIMEOUT, move || {
            if !device.make_current().is_err_and(|it| it.is_device_fault()) {
                // SAFETY: the communicator is alive, idle, and never used again. It knows its device.
                let _ = unsafe { call!(sys::ncclCommDestroy(raw.get())) };
            }
        });
    }
}

/// Releases one rank of a clique when it is dropped.
pub(crate) struct Owner {
    pub(crate) clique: Arc<Clique>,
    pub(crate) index: usize,
}

impl Owner {
    pub(crate) fn rank(&self) -> &Rank {
        &self.clique.ranks[self.index]
    }

    /// Locks the rank, unless its clique has failed.
    pub(crate) fn lock(&self) -> Result<RankGuard<'_>> {
        let (clique, rank) = (&*self.clique, self.rank());
        clique.check()?;
        let _guard = lock(&rank.mutex);
        clique.check()?;
        Ok(RankGuard {
            clique,
            rank,
            _guard,
        })
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let rank = self.rank();
        rank.progress.release();
        match self.clique.check() {
            Ok(()) => rank.destroy(),
            Err(_) => drop(rank.abort()),
        }
        rank.dropped.store(true, Ordering::Release);
    }
}

/// A locked rank. No other thread calls RCCL on it, aborts it or destroys it meanwhile.
pub(crate) struct RankGuard<'a> {
    clique: &'a Clique,
    rank: &'a Rank,
    _guard: MutexGuard<'a, ()>,
}

impl RankGuard<'_> {
    pub(crate) fn raw(&self) -> sys::ncclComm_t {
        self.rank.raw.load(Ordering::Acquire)
    }

    /// Whether RCCL is still busy with the last call. A failure in the background is an error.
    pub(crate) fn is_busy(&self) -> Result<bool> {
        // SAFETY: the call checks for null, and on success has written its output.
        let state = unsafe { output(|out| call!(sys::ncclCommGetAsyncError(self.raw(), out))) }?;
        check(state, &sys::ncclCommGetAsyncError)?;
        Ok(state == sys::ncclResult_t::ncclInProgress)
    }

    /// Waits until RCCL has finished the call that began at `start`.
    pub(crate) fn wait(&self, start: Instant) -> Result<()> {
        while self.is_busy()? {
            self.clique.check()?;
            let waited = start.elapsed();
            if self.clique.timeout.is_some_and(|timeout| waited > timeout) {
                return Err(self.clique.timed_out("the other ranks did not answer"));
            }
            if waited < SPIN {
                thread::yield_now();
            } else {
                thread::sleep((waited / 8).min(Duration::from_millis(10)));
            }
        }
        // This query also joins RCCL's background job, which before 2.27 lives in the calling
        // thread's own storage.
        self.size().map(drop)
    }

    pub(crate) fn size(&self) -> Result<usize> {
        // SAFETY: the call checks for null, and on success has written its output.
        let size = unsafe { output(|out| call!(sys::ncclCommCount(self.raw(), out))) }?;
        Ok(size.unsigned_abs() as usize)
    }

    pub(crate) fn number(&self) -> Result<usize> {
        // SAFETY: as in `size`.
        let rank = unsafe { output(|out| call!(sys::ncclCommUserRank(self.raw(), out))) }?;
        Ok(rank.unsigned_abs() as usize)
    }
}

/// Up to a machine's worth of things, without a heap allocation.
pub(crate) type Few<T> = smallvec::SmallVec<[T; 8]>;

/// Makes `calls` on the ranks of `owners` as one RCCL group, and waits until RCCL has carried
/// them out or queued them. If that fails the ranks are out of step, and so are aborted.
pub(crate) fn together<'a>(
    owners: impl Iterator<Item = &'a Owner>,
    calls: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut owners: Few<_> = owners.collect();
    owners.sort_unstable_by_key(|owner| ptr::from_ref(owner.rank()));
    owners.dedup_by_key(|owner| ptr::from_ref(owner.rank()));
    let guards = owners.iter().map(|owner| owner.lock());
    let guards = guards.collect::<Result<Few<_>>>()?;

    let start = Instant::now();
    // SAFETY: it takes no arguments.
    unsafe { call!(sys::ncclGroupStart()) }?;
    let called = calls();
    // SAFETY: this thread has started a group.
    let ended = unsafe { call!(sys::ncclGroupEnd()) };
    let wait = |()| guards.iter().try_for_each(|guard| guard.wait(start));
    let Err(error) = called.and(ended).and_then(wait) else {
        return Ok(());
    };
    owners.iter().for_each(|owner| owner.clique.fail(&error));
    drop(guards);
    owners.iter().for_each(|owner| drop(owner.clique.abort()));
    Err(error)
}
