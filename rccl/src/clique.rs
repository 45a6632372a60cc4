//! The ranks of a communicator that were made together, and that fail together.
//!
//! With a deadline RCCL runs in its non-blocking mode, where a call that waits for other ranks
//! returns at once and is then polled. So an abort never has to overlap another call.
//!
//! Locks are taken in this order: streams, then ranks, each kind by address.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use hip::interop::{Handle, check, output};
use hip::{Device, Error, ErrorKind, Result, call};

use crate::watchdog::Progress;
use crate::{lock, sys};

/// How long a drop waits for `ncclCommDestroy`, which may itself wait for other ranks.
const DESTROY_PATIENCE: Duration = Duration::from_secs(10);

/// How long a poll spins before it starts to sleep.
const SPIN: Duration = Duration::from_micros(500);

pub(crate) struct Clique {
    pub(crate) ranks: Box<[Rank]>,
    pub(crate) timeout: Option<Duration>,
    /// Whether a thread was left behind in RCCL, holding turns.
    pub(crate) stranded: AtomicBool,
    failure: OnceLock<Error>,
}

/// One `ncclComm_t`.
pub(crate) struct Rank {
    pub(crate) device: Device,
    /// Null before RCCL stores it, perhaps from a thread of its own, and once it is released.
    pub(crate) raw: AtomicPtr<sys::ncclComm>,
    /// Held during every call on `raw`.
    turn: Mutex<()>,
    pub(crate) progress: Progress,
    pub(crate) dropped: AtomicBool,
}

impl Clique {
    pub(crate) fn new(devices: impl Iterator<Item = Device>, timeout: Option<Duration>) -> Self {
        let rank = |device| Rank {
            device,
            raw: AtomicPtr::default(),
            turn: Mutex::default(),
            progress: Progress::default(),
            dropped: AtomicBool::new(false),
        };
        Self {
            ranks: devices.map(rank).collect(),
            timeout,
            stranded: AtomicBool::new(false),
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

    /// Ends the work of every rank. [`Self::fail`] comes first, and no [`Turn`] is held.
    pub(crate) fn abort(&self) -> Result<()> {
        let stranded = self.stranded.load(Ordering::Acquire);
        let reachable = |rank: &&Rank| !stranded || rank.turn.try_lock().is_ok();
        let outcomes = self.ranks.iter().filter(reachable).map(Rank::abort);
        outcomes.fold(Ok(()), Result::and)
    }

    /// Takes the turn of the rank at `index`, unless another thread has it.
    pub(crate) fn try_turn(&self, index: usize) -> Option<Turn<'_>> {
        let rank = &self.ranks[index];
        Some(Turn {
            clique: self,
            rank,
            _guard: rank.turn.try_lock().ok()?,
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

impl Rank {
    fn abort(&self) -> Result<()> {
        let _turn = lock(&self.turn);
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
        let turn = lock(&self.turn);
        let raw = Handle::new(self.raw.swap(ptr::null_mut(), Ordering::AcqRel));
        drop(turn);
        if raw.get().is_null() {
            return;
        }
        let (device, (done, finished)) = (self.device, mpsc::channel::<()>());
        let destroy = move || {
            if !device
                .make_current()
                .is_err_and(|error| error.is_device_fault())
            {
                // SAFETY: the communicator is alive, idle, and never used again. It knows its device.
                let _ = unsafe { call!(sys::ncclCommDestroy(raw.get())) };
            }
            drop(done);
        };
        let thread = thread::Builder::new().name("rccl destroy".into());
        if let Ok(thread) = thread.spawn(destroy)
            && finished.recv_timeout(DESTROY_PATIENCE) != Err(mpsc::RecvTimeoutError::Timeout)
        {
            let _ = thread.join();
        }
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

    /// Waits for the rank's turn.
    pub(crate) fn turn(&self) -> Result<Turn<'_>> {
        let (clique, rank) = (&*self.clique, self.rank());
        clique.check()?;
        let _guard = lock(&rank.turn);
        clique.check()?;
        Ok(Turn {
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

/// The sole right to call RCCL on a rank, which is not released meanwhile.
pub(crate) struct Turn<'a> {
    clique: &'a Clique,
    pub(crate) rank: &'a Rank,
    _guard: MutexGuard<'a, ()>,
}

impl Turn<'_> {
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
    pub(crate) fn settle(&self, start: Instant) -> Result<()> {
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
    let turns = owners.iter().map(|owner| owner.turn());
    let turns = turns.collect::<Result<Few<_>>>()?;

    let start = Instant::now();
    // SAFETY: it takes no arguments.
    unsafe { call!(sys::ncclGroupStart()) }?;
    let called = calls();
    // SAFETY: this thread has started a group.
    let ended = unsafe { call!(sys::ncclGroupEnd()) };
    let settle = |()| turns.iter().try_for_each(|turn| turn.settle(start));
    let Err(error) = called.and(ended).and_then(settle) else {
        return Ok(());
    };
    owners.iter().for_each(|owner| owner.clique.fail(&error));
    drop(turns);
    owners.iter().for_each(|owner| drop(owner.clique.abort()));
    Err(error)
}
