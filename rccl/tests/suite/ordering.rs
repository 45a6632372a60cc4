//! Order and lifetimes around collectives. Where a mechanism is missing, the CPU device reports a
//! race or a deadlock, or the deadline passes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use hip::{Device, PinnedBuffer};
use rccl::Reduction::Sum;
use rccl::{Collectives, Communicator, Group, UniqueId};
use rocm_cpu::calls;
use testkit::{Outcome, Test, tests};

use crate::with_devices;
use crate::world::pair;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn tests() -> Vec<Test> {
    let tests = tests![
        cpu_only(an_earlier_result_is_reachable_behind_a_waiting_collective),
        cpu_only(a_drop_between_two_ranks_halves_does_not_hang),
        cpu_only(dropping_another_communicator_between_them_does_not_hang),
        cpu_only(a_dropped_rank_finishes_its_work),
        cpu_only(stamps_are_made_at_the_end_of_a_group),
        cpu_only(an_unfinished_group_queues_nothing),
        cpu_only(each_rank_can_have_a_thread),
        cpu_only(groups_on_two_threads_lock_in_one_order),
    ];
    with_devices(2, "gfx942", tests)
}

/// Rank 1's input comes from rank 0's stream, which by then waits for rank 1.
fn an_earlier_result_is_reachable_behind_a_waiting_collective() -> Outcome {
    let [a, b] = &pair(TIMEOUT)?;
    let (mut x, mut y) = (a.stream().upload(&[1u32])?, b.stream().upload(&[0u32])?);
    let early = a.stream().full(1, 41u32)?;
    a.all_reduce_in_place(&mut x, Sum)?;
    b.stream().copy(&early, &mut y)?;
    b.all_reduce_in_place(&mut y, Sum)?;
    b.synchronize()?;
    assert_eq!(a.stream().download(&x)?, [42]);
    Ok(())
}

fn a_drop_between_two_ranks_halves_does_not_hang() -> Outcome {
    let [a, b] = &pair(TIMEOUT)?;
    a.stream().device().set_cache_limit(0)?;
    let (mut x, mut y) = (a.stream().zeros::<u32>(1)?, b.stream().upload(&[2u32])?);
    let (input, bystander) = (a.stream().upload(&[1u32])?, a.stream().upload(&[0u8])?);
    a.all_reduce(&input, &mut x, Sum)?;
    drop((input, bystander));
    assert_eq!(calls("hipFree"), 0);
    b.all_reduce_in_place(&mut y, Sum)?;
    assert_eq!(a.stream().download(&x)?, [3]);
    b.synchronize()?;
    a.synchronize()?;
    assert_eq!(calls("hipFree"), 2);
    Ok(())
}

fn dropping_another_communicator_between_them_does_not_hang() -> Outcome {
    let ([a, b], others) = (&pair(TIMEOUT)?, pair(TIMEOUT)?);
    let (x, mut y) = (a.stream().upload(&[5u8])?, b.stream().zeros::<u8>(1)?);
    a.send(&x, 1)?;
    drop(others);
    b.receive(&mut y, 0)?;
    assert_eq!(b.stream().download(&y)?, [5]);
    a.synchronize()?;
    assert_eq!(calls("ncclCommDestroy"), 2);
    Ok(())
}

fn a_dropped_rank_finishes_its_work() -> Outcome {
    let [a, b] = pair(TIMEOUT)?;
    let (x, mut y) = (a.stream().upload(&[5u8])?, b.stream().zeros::<u8>(1)?);
    a.send(&x, 1)?;
    drop((a, x));
    b.receive(&mut y, 0)?;
    assert_eq!(b.stream().download(&y)?, [5]);
    drop((b, y));
    Device::new(0)?.synchronize()?;
    assert_eq!((calls("ncclCommDestroy"), calls("ncclCommAbort")), (2, 0));
    assert!(rocm_cpu::leaks().is_empty());
    Ok(())
}

/// A wait inside the group must not count as a wait for the group's work.
fn stamps_are_made_at_the_end_of_a_group() -> Outcome {
    let [a, b] = &pair(TIMEOUT)?;
    let side = a.stream().device().new_stream()?;
    let x = side.full(2, 20u32)?;
    let mut y = b.stream().full(2, 1u32)?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&side.device(), 2)?;
    rccl::group(|group| {
        group.on(a).all_reduce(&x, &mut pinned, Sum)?;
        group.on(b).all_reduce_in_place(&mut y, Sum)?;
        assert_eq!(calls("ncclAllReduce"), 0);
        a.synchronize().and(b.synchronize())
    })?;
    drop(x);
    assert_eq!(*pinned.read()?, [21, 21]);
    assert_eq!(b.stream().device().new_stream()?.download(&y)?, [21, 21]);
    Ok(())
}

fn an_unfinished_group_queues_nothing() -> Outcome {
    let [a, b] = &pair(TIMEOUT)?;
    let (mut x, mut y) = (a.stream().upload(&[1u32])?, b.stream().upload(&[2u32])?);
    let mut forgotten = Group::new();
    forgotten.on(a).all_reduce_in_place(&mut x, Sum)?;
    std::mem::forget(forgotten);
    let failed = rccl::group(|group| {
        group.on(a).all_reduce_in_place(&mut x, Sum)?;
        group.on(b).receive(&mut y, 2)
    });
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        rccl::group::<()>(|group| {
            group.on(a).all_reduce_in_place(&mut x, Sum)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(failed.is_err() && panicked.is_err());
    assert_eq!(calls("ncclAllReduce"), 0);

    a.all_reduce_in_place(&mut x, Sum)?;
    b.all_reduce_in_place(&mut y, Sum)?;
    assert_eq!(a.stream().download(&x)?, [3]);
    Ok(())
}

fn each_rank_can_have_a_thread() -> Outcome {
    let id = UniqueId::from_bytes(*UniqueId::new()?.as_bytes());
    let rank = move |rank: usize| {
        let world = Communicator::join(&Device::new(rank)?.new_stream()?, &id, rank, 2)?;
        let reversed = world
            .split(Some(7), -(rank as i32))?
            .expect("it has a colour");
        let mut x = world.stream().upload(&[rank as u32 + 1; 2])?;
        reversed.all_gather_in_place(&mut x)?;
        world.all_reduce_in_place(&mut x, Sum)?;
        world.stream().download(&x)
    };
    for thread in [0, 1].map(|number| thread::spawn(move || rank(number))) {
        assert_eq!(thread.join().expect("no panic")?, [4, 2]);
    }
    Ok(())
}

fn groups_on_two_threads_lock_in_one_order() -> Outcome {
    fn shareable<T: Clone + Send + Sync>() {}
    shareable::<Communicator>();

    let [a, b] = pair(TIMEOUT)?;
    let drive = |first: &Communicator, second: &Communicator| {
        let (mut x, mut y) = (
            first.stream().full(1, 1u32)?,
            second.stream().full(1, 2u32)?,
        );
        for _ in 0..100 {
            rccl::group(|group| {
                group
                    .on(first)
                    .all_reduce_in_place(&mut x, rccl::Reduction::Max)?;
                group
                    .on(second)
                    .all_reduce_in_place(&mut y, rccl::Reduction::Max)
            })?;
        }
        first.stream().download(&x)
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| drive(&b.clone(), &a.clone()));
        assert_eq!(
            [drive(&a, &b)?, other.join().expect("no panic")?],
            [[2], [2]]
        );
        Ok(())
    })
}
