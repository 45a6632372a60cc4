//! Waits that a deadline or an abort ends.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use hip::{Device, ErrorKind};
use rccl::Reduction::Sum;
use rccl::{Collectives, Communicator, UniqueId};
use rocm_cpu::calls;
use testkit::{Outcome, Test, assert_error, skip, tests, under_runner};

use crate::with_devices;
use crate::world::pair;

const SHORT: Duration = Duration::from_millis(500);

pub(crate) fn tests() -> Vec<Test> {
    let tests = tests![
        a_missing_rank_ends_a_plain_download,
        joining_has_a_deadline,
        cpu_only(splitting_has_a_deadline),
        cpu_only(a_join_and_a_split_that_block_are_left_behind),
        cpu_only(exit_tears_nothing_down_under_a_blocked_join),
        cpu_only(a_dropped_rank_with_stuck_work_is_aborted_later),
        cpu_only(finished_work_never_times_out),
    ];
    with_devices(2, "gfx1201", tests)
}

fn a_missing_rank_ends_a_plain_download() -> Outcome {
    if Device::count()? < 2 {
        return skip("there is one device");
    }
    // Joining has the same deadline, and takes real RCCL a while.
    let on_cpu = hip::platform::current()?.platform() == hip::Platform::Cpu;
    let seconds = if under_runner() { 100 } else { 20 };
    let [a, b] = &pair(if on_cpu {
        SHORT
    } else {
        Duration::from_secs(seconds)
    })?;
    let (mut x, mut y) = (a.stream().upload(&[1u32])?, b.stream().upload(&[2u32])?);
    rccl::group(|group| {
        group.on(a).all_reduce_in_place(&mut x, Sum)?;
        group.on(b).all_reduce_in_place(&mut y, Sum)
    })?;
    assert_eq!(a.stream().download(&x)?, [3]);

    a.all_reduce_in_place(&mut x, Sum)?;
    let downloaded = a.stream().download(&x);
    let words = ["a collective on device 0", "aborted", "Builder::timeout"];
    assert_error(downloaded, ErrorKind::Timeout, &words);
    let mut copy = hip::PinnedBuffer::zeros(&b.stream().device(), 1)?;
    b.stream().copy(&x, &mut copy)?;
    let event = b.stream().record()?;
    for waited in [
        copy.read().map(drop),
        event.synchronize(),
        event.is_done().map(drop),
        b.stream().is_done().map(drop),
        b.stream().device().synchronize(),
    ] {
        assert_error(waited, ErrorKind::Timeout, &["rccl::take_failure"]);
    }
    assert!(rccl::take_failure().is_some());
    assert_error(a.check(), ErrorKind::Timeout, &words);
    assert_error(a.synchronize(), ErrorKind::Timeout, &words);
    assert_error(
        b.all_reduce_in_place(&mut y, Sum),
        ErrorKind::Timeout,
        &words,
    );
    a.abort()?;
    assert!(a.as_raw().is_null() && b.as_raw().is_null());
    assert_eq!(b.stream().download(&y)?, [3]);
    Ok(())
}

/// It needs ranks that have all-reduced before. A single one is not stuck, but the rest holds.
pub(crate) fn an_abort_ends_a_wait_on_another_thread(ranks: &[Communicator]) -> Outcome {
    let rank = &ranks[0];
    let data = &mut rank.stream().upload(&[1u32])?;
    rank.all_reduce_in_place(&mut *data, Sum)?;
    thread::scope(|scope| {
        let waiter = scope.spawn(|| rank.synchronize());
        thread::sleep(Duration::from_millis(100));
        let stuck = !waiter.is_finished();
        rank.abort()?;
        let waited = waiter.join().expect("no panic");
        if ranks.len() > 1 {
            assert!(stuck);
            assert_error(waited, ErrorKind::Io, &["rank 0 aborted"]);
        }
        assert_error(
            rank.all_reduce_in_place(data, Sum),
            ErrorKind::Io,
            &["rank 0 aborted"],
        );
        Ok(())
    })
}

fn joining_has_a_deadline() -> Outcome {
    let (stream, id) = (Device::new(0)?.new_stream()?, UniqueId::new()?);
    let joined = Communicator::builder()
        .timeout(SHORT)
        .join(&stream, &id, 0, 2);
    assert_error(
        joined,
        ErrorKind::Timeout,
        &["joining as rank 0 of 2", "500ms"],
    );
    assert_eq!(stream.download(&stream.full(1, 3u8)?)?, [3]);
    Ok(())
}

fn splitting_has_a_deadline() -> Outcome {
    let [a, b] = &pair(SHORT)?;
    assert_error(a.split(Some(0), 0), ErrorKind::Timeout, &["splitting"]);
    assert_error(b.check(), ErrorKind::Timeout, &[]);
    Ok(())
}

/// RCCL 2.27 blocks in both, whatever its mode.
fn a_join_and_a_split_that_block_are_left_behind() -> Outcome {
    let [a, b] = &pair(SHORT)?;
    let gate = Arc::new(Barrier::new(3));
    for function in ["ncclCommInitRankConfig", "ncclCommSplit"] {
        let gate = Arc::clone(&gate);
        rocm_cpu::on_call(function, move || _ = gate.wait());
    }
    let (stream, id) = (Device::new(0)?.new_stream()?, UniqueId::new()?);
    let builder = Communicator::builder().timeout(SHORT);
    let (joined, split) = thread::scope(|scope| {
        let split = scope.spawn(|| a.split(Some(0), 0));
        let joined = builder.join(&stream, &id, 0, 2);
        (joined, split.join().expect("no panic"))
    });
    assert_error(joined, ErrorKind::Timeout, &["joining", "did not answer"]);
    assert_error(split, ErrorKind::Timeout, &["splitting", "did not answer"]);
    assert_error(b.check(), ErrorKind::Timeout, &[]);

    // The rank inside RCCL is aborted only once it has come out.
    let await_abort = |rank: &Communicator| {
        while !rank.as_raw().is_null() {
            thread::sleep(Duration::from_millis(10));
        }
    };
    await_abort(b);
    assert!(!a.as_raw().is_null());
    gate.wait();
    await_abort(a);
    assert_eq!(stream.download(&stream.full(1, 3u8)?)?, [3]);
    Ok(())
}

fn exit_tears_nothing_down_under_a_blocked_join() -> Outcome {
    extern "C" fn teardown() {
        std::process::abort();
    }
    let (stream, id) = (Device::new(0)?.new_stream()?, UniqueId::new()?);
    rocm_core::watch_exit_with(teardown);
    rocm_cpu::on_call("ncclCommInitRankConfig", || thread::sleep(Duration::MAX));
    let builder = Communicator::builder().timeout(SHORT);
    assert_error(builder.join(&stream, &id, 0, 2), ErrorKind::Timeout, &[]);
    testkit::pass_and_exit()
}

fn a_dropped_rank_with_stuck_work_is_aborted_later() -> Outcome {
    let [a, b] = pair(Duration::from_secs(2))?;
    let (stream, mut x) = (a.stream().clone(), a.stream().zeros::<u8>(1)?);
    a.receive(&mut x, 1)?;
    drop((a, b, x));
    assert_eq!(calls("ncclCommAbort"), 0, "the drop waited");
    assert_error(stream.synchronize(), ErrorKind::Timeout, &["aborted"]);
    drop(stream);
    assert_eq!((calls("ncclCommAbort"), calls("ncclCommDestroy")), (2, 0));
    assert!(rocm_cpu::leaks().is_empty());
    Ok(())
}

fn finished_work_never_times_out() -> Outcome {
    let [a, b] = &pair(SHORT)?;
    let (x, mut y) = (a.stream().upload(&[1u8])?, b.stream().zeros::<u8>(1)?);
    a.send(&x, 1)?;
    b.receive(&mut y, 0)?;
    thread::sleep(2 * SHORT);
    b.synchronize()?;
    assert_eq!(b.stream().download(&y)?, [1]);
    Ok(())
}
