//! Groups, and the work that they leave for the host and the streams.
//!
//! Nothing is queued before the outermost group ends, and on a non-blocking communicator nothing
//! before it is polled.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use rccl_sys::ncclResult_t;
use rocm_core::Export;

use super::communicator::Shared;
use super::exchange::Exchange;
use super::{Result, misuse};
use crate::engine::{self, Access, Step, Stream, Work};
use crate::entry::entry;
use crate::lock;

thread_local! {
    static GROUP: RefCell<Group> = RefCell::default();
}

pub(super) fn exports() -> Vec<Export> {
    [
        entries!(rccl_sys: ncclGroupStart),
        rocm_core::exports!(rccl_sys: ncclGroupEnd),
    ]
    .concat()
}

#[derive(Default)]
struct Group {
    depth: usize,
    tasks: Vec<(Shared, Task)>,
}

pub(super) enum Task {
    /// An exchange on the host.
    Meet(Exchange),
    /// Exchanges to queue on a stream, where they make progress together.
    Launch(Stream, Vec<Access>, Vec<Exchange>),
}

/// Adds `task` to this thread's group, or does it as a group of its own.
pub(super) fn add(rank: Shared, task: Task) -> Result {
    GROUP.with_borrow_mut(|group| {
        group.depth += 1;
        group.tasks.push((rank, task));
    });
    end()
}

fn end() -> Result {
    let tasks = GROUP.with_borrow_mut(|group| {
        group.depth = group
            .depth
            .checked_sub(1)
            .ok_or(ncclResult_t::ncclInvalidUsage)?;
        Ok::<_, ncclResult_t>((group.depth == 0).then(|| std::mem::take(&mut group.tasks)))
    })?;
    let mut ranks = Vec::new();
    for (shared, mut task) in tasks.unwrap_or_default() {
        if let Task::Meet(exchange) = &mut task {
            exchange.begin()?;
        }
        let mut rank = lock(&shared);
        match (rank.tasks.last_mut(), task) {
            (Some(Task::Launch(stream, accesses, exchanges)), Task::Launch(same, more, others))
                if *stream == same =>
            {
                accesses.extend(more);
                exchanges.extend(others);
            }
            (_, task) => rank.tasks.push(task),
        }
        ranks.push((Arc::clone(&shared), rank.blocking));
    }
    if ranks.iter().any(|(_, blocking)| !blocking) {
        return Err(ncclResult_t::ncclInProgress);
    }
    ranks.iter().try_for_each(|(shared, _)| {
        loop {
            match advance(shared) {
                ncclResult_t::ncclInProgress => std::thread::sleep(Duration::from_micros(200)),
                ncclResult_t::ncclSuccess => return Ok(()),
                failure => return Err(failure),
            }
        }
    })
}

/// Does what it can of a rank's tasks, and gives its state.
pub(super) fn advance(shared: &Shared) -> ncclResult_t {
    let tasks = std::mem::take(&mut lock(shared).tasks);
    let mut left = Vec::new();
    let outcome = tasks.into_iter().try_for_each(|task| match task {
        Task::Launch(stream, accesses, exchanges) => launch(shared, stream, accesses, exchanges),
        Task::Meet(mut exchange) => {
            if !exchange.poll()? {
                left.push(Task::Meet(exchange));
            }
            Ok(())
        }
    });
    let mut rank = lock(shared);
    rank.error = rank.error.or(outcome.err());
    rank.tasks.append(&mut left);
    match rank.error {
        Some(error) => error,
        None if rank.tasks.is_empty() => ncclResult_t::ncclSuccess,
        None => ncclResult_t::ncclInProgress,
    }
}

/// As RCCL does, it makes the rank's device current meanwhile, so a null stream is that device's.
fn launch(
    shared: &Shared,
    stream: Stream,
    accesses: Vec<Access>,
    exchanges: Vec<Exchange>,
) -> Result {
    let before = crate::engine::current_device();
    crate::engine::set_current_device(lock(shared).device);
    let launched = launch_on_current_device(shared, stream, accesses, exchanges);
    crate::engine::set_current_device(before);
    launched
}

fn launch_on_current_device(
    shared: &Shared,
    stream: Stream,
    accesses: Vec<Access>,
    exchanges: Vec<Exchange>,
) -> Result {
    let (device, all_local) = {
        let rank = lock(shared);
        (rank.device, !rank.local.contains(&false))
    };
    if stream.device()? != device {
        return Err(misuse("the stream is not of the communicator's device"));
    }
    if stream.is_capturing()? {
        return Err(ncclResult_t::ncclInvalidUsage);
    }
    let (owner, exchanges) = (Arc::clone(shared), RefCell::new(exchanges));
    let begin = move || {
        let (shared, mut exchanges) = (Arc::clone(&owner), exchanges.take());
        lock(&shared).unfinished += 1;
        move || step(&shared, &mut exchanges)
    };
    // SAFETY: exchanges are `Send`, and touch only the accesses that came with them.
    let work = unsafe { Work::rendezvous(accesses, begin) }.on_any_device();
    Ok(engine::enqueue(
        stream,
        if all_local { work } else { work.eager() },
    )?)
}

/// After an error the work stays stuck, as a kernel would, until it is aborted.
fn step(shared: &Shared, exchanges: &mut [Exchange]) -> Step {
    let mut rank = lock(shared);
    if !rank.aborted {
        let mut poll = || {
            exchanges.iter_mut().try_for_each(Exchange::begin)?;
            exchanges
                .iter_mut()
                .try_fold(true, |done, exchange| Ok(exchange.poll()? && done))
        };
        let outcome = rank.error.map_or_else(&mut poll, Err);
        rank.error = outcome.err();
        if outcome != Ok(true) {
            return Step::Waiting;
        }
    }
    rank.unfinished -= 1;
    Step::Done
}

fn ncclGroupStart() -> Result {
    GROUP.with_borrow_mut(|group| group.depth += 1);
    Ok(())
}

extern "C" fn ncclGroupEnd() -> ncclResult_t {
    let mut reached = false;
    let status = entry("ncclGroupEnd", || {
        reached = true;
        end()
    });
    // A group ends even if the call was told to fail.
    if !reached {
        GROUP.take();
    }
    status
}
