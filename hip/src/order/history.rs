//! The history of an allocation, and the open submission that adds to it.

use std::sync::Arc;

use rocm_core::Result;

use super::fast_path::{FastPath, Owner};
use super::{Access, Awaited, Mark, Queue, Stamp, Timeline, Uses};
use crate::sync::{LockGuard, Mutex, MutexGuard, Rank};

/// The unfinished work on one allocation or vendor object, and other state `S` under its lock.
pub(crate) struct History<Q: Queue, S> {
    fast_path: FastPath,
    locked: Mutex<Locked<Q, S>>,
}

pub(crate) struct Locked<Q: Queue, S> {
    pub(crate) uses: Uses<Q>,
    pub(crate) state: S,
    owner: Owner<Q>,
}

impl<Q: Queue, S> History<Q, S> {
    /// `uses` is the unfinished work of the memory's last owner.
    pub(crate) fn new(uses: Uses<Q>, state: S) -> Self {
        let owner = Owner::default();
        Self {
            fast_path: FastPath::default(),
            locked: Mutex::new(Rank::History, Locked { uses, state, owner }),
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Locked<Q, S>> {
        let mut locked = self.locked.lock();
        let Locked { uses, owner, .. } = &mut *locked;
        self.fast_path.collect(owner, uses);
        locked
    }

    /// As [`Self::lock`], for a history that a graph captures. Its replays may come at any time,
    /// so every later access takes the lock too.
    pub(crate) fn lock_for_graph(&self) -> MutexGuard<'_, Locked<Q, S>> {
        let mut locked = self.lock();
        self.fast_path.forbid(&mut locked.owner);
        locked
    }

    pub(crate) fn get_mut(&mut self) -> &mut Locked<Q, S> {
        let locked = self.locked.get_mut();
        self.fast_path.collect(&mut locked.owner, &mut locked.uses);
        locked
    }
}

/// A submission in progress. It holds its stream's lock, and a drop publishes its ticket.
pub(crate) struct Open<'a, Q: Queue> {
    pub(crate) timeline: &'a Arc<Timeline<Q>>,
    pub(crate) ticket: u64,
    awaited: LockGuard<'a, Awaited<Q>>,
}

impl<'a, Q: Queue> Open<'a, Q> {
    #[inline(always)]
    pub(crate) fn new(timeline: &'a Arc<Timeline<Q>>) -> Result<Self> {
        let awaited = timeline.awaited.lock()?;
        Ok(Self {
            timeline,
            ticket: timeline.published() + 1,
            awaited,
        })
    }

    /// Orders an access that a borrow allows, and stamps it. `check` can refuse it, unless the
    /// stream is repeating an access that `check` has passed.
    #[inline(always)]
    pub(crate) fn declare<S>(
        &mut self,
        history: &History<Q, S>,
        access: &Access,
        check: impl Fn(&mut S) -> Result<()>,
    ) -> Result<()> {
        match history.fast_path.stamp(self.timeline, self.ticket, access) {
            true => Ok(()),
            false => self.declare_locked(history, access.clone(), check),
        }
    }

    #[inline(never)]
    fn declare_locked<S>(
        &mut self,
        history: &History<Q, S>,
        access: Access,
        check: impl Fn(&mut S) -> Result<()>,
    ) -> Result<()> {
        let own = self.timeline;
        loop {
            let mut locked = history.lock();
            let Locked { uses, state, owner } = &mut *locked;
            check(state)?;
            // This is asked first, because `order` does not wait for what is published after it.
            let is_settled = uses.others_are_published(own);
            let Some(replay) = uses.order(&mut self.awaited, own, self.ticket, &access)? else {
                history.fast_path.update(owner, own, &access, is_settled);
                return Ok(());
            };
            drop(locked);
            replay.await_published()?;
        }
    }

    /// Orders an access of a graph replay, which no borrow allows, and stamps it.
    ///
    /// If another thread is just submitting work that conflicts, this returns its stamp. The
    /// caller then drops the submission, waits until that stamp is published, and starts again.
    pub(crate) fn declare_replay<S>(
        &mut self,
        history: &History<Q, S>,
        access: &Access,
        check: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<Option<Stamp<Q>>> {
        self.timeline.begin_replay();
        let mut locked = history.lock();
        check(&mut locked.state)?;
        (locked.uses).order(&mut self.awaited, self.timeline, self.ticket, access)
    }

    /// Makes the stream wait for a mark of `other`.
    pub(crate) fn wait(&mut self, other: &Arc<Timeline<Q>>, mark: &Mark<Q::Event>) -> Result<()> {
        self.awaited.wait(&self.timeline.queue, other, mark)
    }
}

impl<Q: Queue> Drop for Open<'_, Q> {
    #[inline]
    fn drop(&mut self) {
        self.timeline.publish(self.ticket);
    }
}
