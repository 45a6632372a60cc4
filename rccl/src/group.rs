//! Operations that are queued as one.

use std::fmt;

use hip::interop::refuse_during_capture;
use hip::{Result, Stream};

use crate::Communicator;
use crate::clique::{Few, together};
use crate::operation::{Operation, check_own_messages};

/// Collects operations in `build`, and queues them as one when it returns. If it fails or panics,
/// none is queued.
///
/// Operations need a group when they have to make progress together: those of several ranks from
/// one thread, or a send and a receive that cross. Only calls through [`Group::on`] belong to it;
/// anything else in `build` happens at once, and so comes first.
///
/// ```
/// use rccl::{Collectives, Communicator, Reduction};
///
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// let (mut streams, mut buffers) = (Vec::new(), Vec::new());
/// for device in hip::Device::all()? {
///     let stream = device.new_stream()?;
///     buffers.push(stream.upload(&[1u32, 2])?);
///     streams.push(stream);
/// }
/// let ranks = Communicator::all(&streams)?;
/// rccl::group(|group| {
///     for (rank, buffer) in ranks.iter().zip(&mut buffers) {
///         group.on(rank).all_reduce_in_place(buffer, Reduction::Sum)?;
///     }
///     Ok(())
/// })?;
/// ranks[0].synchronize()?;
/// let count = ranks.len() as u32;
/// assert_eq!(streams[0].download(&buffers[0])?, [count, 2 * count]);
/// # Ok(()) }
/// ```
///
/// Buffers stay borrowed until the end.
///
/// # Errors
/// Those of `build` and of [`Group::end`].
#[doc(alias = "ncclGroupStart")]
pub fn group<'a, R>(build: impl FnOnce(&mut Group<'a>) -> Result<R>) -> Result<R> {
    let mut group = Group::new();
    let result = build(&mut group)?;
    group.end().map(|()| result)
}

/// Operations that are queued as one by [`Self::end`]: the unscoped form of [`group`].
///
/// One that is dropped or forgotten queues nothing. To nest, pass it on by `&mut`.
#[derive(Default)]
#[must_use = "a group queues nothing until its `end`"]
pub struct Group<'a> {
    operations: Few<Operation<'a>>,
}

impl<'a> Group<'a> {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has the methods of [`Collectives`](crate::Collectives) add an operation of `communicator`.
    pub fn on(&mut self, communicator: &'a Communicator) -> Member<'_, 'a> {
        Member {
            group: self,
            communicator,
        }
    }

    pub(crate) fn push(&mut self, operation: Operation<'a>) {
        self.operations.push(operation);
    }

    /// Queues the operations.
    ///
    /// # Errors
    /// If a buffer is out of its rank's reach, the two ends of a rank's message to itself differ in
    /// size or enclose a gather, scatter or exchange, or a communicator has failed; then nothing is
    /// queued. If RCCL fails or the deadline passes, the group's communicators are aborted.
    #[doc(alias = "ncclGroupEnd")]
    pub fn end(mut self) -> Result<()> {
        queue(&mut self.operations)
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self
            .operations
            .iter()
            .map(|operation| operation.call.label.to_string());
        f.debug_list().entries(labels).finish()
    }
}

/// A rank within a [`Group`], from [`Group::on`].
#[derive(Debug)]
#[must_use]
pub struct Member<'g, 'a> {
    pub(crate) group: &'g mut Group<'a>,
    pub(crate) communicator: &'a Communicator,
}

/// Queues `operations` as one, and then whatever finishes them.
pub(crate) fn queue(operations: &mut [Operation<'_>]) -> Result<()> {
    queue_calls(operations)?;
    operations.iter_mut().try_for_each(|operation| {
        let stream = operation.call.label.communicator.stream();
        (operation.operands.widened.as_mut()).map_or(Ok(()), |wide| wide.finish(stream))
    })
}

/// Makes the calls as one RCCL group, with every stream's submission open throughout.
fn queue_calls(operations: &mut [Operation<'_>]) -> Result<()> {
    if operations.is_empty() {
        return Ok(());
    }
    refuse_during_capture("a collective")?;
    let mut ranks: Few<_> = operations
        .iter()
        .map(|o| o.call.label.communicator)
        .collect();
    ranks.sort_unstable_by_key(|rank| (rank.stream().id(), rank.identity()));
    ranks.dedup_by_key(|rank| rank.identity());
    for rank in &ranks {
        check_own_messages(rank, operations)?;
    }
    let mut streams: Few<&Stream> = ranks.iter().map(|rank| rank.stream()).collect();
    streams.dedup();
    let place = |rank: &Communicator| streams.partition_point(|s| s.id() < rank.stream().id());

    let mut works = Few::new();
    for stream in &streams {
        let mut work = stream.submit()?;
        work.may_block()?;
        works.push(work);
    }
    let mut calls = Few::new();
    for Operation { call, operands } in operations {
        let rank = call.label.communicator;
        let work = &mut works[place(rank)];
        rank.stream().device().make_current()?;
        work.uses(&rank.owner)?;
        operands
            .declare(work)
            .map_err(|error| error.context(call.label))?;
        calls.push(&*call);
    }
    together(ranks.iter().map(|rank| &*rank.owner), || {
        calls.iter().try_for_each(|call| {
            // SAFETY: `together` has locked every rank, and the operands were declared above.
            unsafe { call.make() }.map_err(|error| error.context(call.label))
        })
    })?;

    let watched = ranks.iter().try_for_each(|rank| {
        rank.stream().device().make_current()?;
        rank.owner.rank().progress.watch(&works[place(rank)])
    });
    // Work that nobody watches could hang for ever.
    watched.inspect_err(|error| {
        let cliques = ranks.iter().map(|rank| &rank.owner.clique);
        cliques.clone().for_each(|clique| clique.fail(error));
        cliques.for_each(|clique| drop(clique.abort()));
    })
}
