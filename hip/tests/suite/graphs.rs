//! Graphs own what they captured, and replays are ordered.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use hip::interop::Resource;
use hip::{Capture, ErrorKind, PinnedBuffer};
use testkit::{Outcome, assert_error};

use crate::support::{Breakpoint, Gate, stream, streams, two_devices};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_capture_runs_nothing_until_replayed,
        captured_buffers_may_be_dropped,
        a_graph_may_be_dropped_while_it_runs,
        replays_are_ordered_with_other_streams,
        a_capture_spans_streams,
        isolated(captured_streams_may_wait_in_a_circle),
        every_branch_follows_earlier_work,
        later_work_follows_every_branch,
        a_branched_graph_outlives_its_first_stream,
        events_stay_on_their_side,
        blocking_calls_are_refused_and_the_capture_survives,
        values_made_inside_need_a_replay,
        a_replay_is_refused_under_a_guard,
        cpu_only(a_refused_replay_leaves_no_wait_behind),
        other_threads_work_and_drop_meanwhile,
        cpu_only(frees_wait_for_the_end),
        a_failed_or_panicking_capture_ends,
        dot_files_are_written,
        isolated(a_long_graph_needs_no_large_stack),
        isolated(nor_does_the_replay_of_long_branches),
        cpu_only(work_waits_for_a_replay_being_queued),
        cpu_only(a_replay_waits_for_work_being_queued),
        two_devices_cannot_share_a_graph,
        two_devices_cannot_copy_in_a_graph,
        cpu_only(replays_follow_each_other_with_no_operand_in_common),
        cpu_only(frees_wait_for_a_replay_that_may_block),
        isolated(other_threads_make_handles_after_the_end),
    ]
}

fn a_capture_runs_nothing_until_replayed() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1u32, 2, 3])?;
    let graph = stream.capture(|| {
        let (front, back) = x.split_at_mut(1)?;
        stream.copy(back.slice(..1)?, front)?;
        stream.fill(x.slice_mut(1..2)?, 7)
    })?;
    assert_eq!(
        (stream.download(&x)?, graph.node_count()?),
        (vec![1, 2, 3], 2)
    );
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [2, 7, 3]);
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [7, 7, 3]);
    stream.capture(|| Ok(()))?.replay(&stream)?;
    Ok(())
}

fn captured_buffers_may_be_dropped() -> Outcome {
    let [a, b] = streams()?;
    let (source, mut target) = (a.full(256, 1u32)?, a.zeros(256)?);
    let graph = b.capture(|| b.copy(&source, &mut target))?;
    let (source, error) = source.into_raw().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Busy);
    drop((source, b));
    let _reuse = a.full(256, 9u32)?;
    graph.replay(&a)?;
    assert_eq!(a.download(&target)?, [1; 256]);
    Ok(())
}

fn a_graph_may_be_dropped_while_it_runs() -> Outcome {
    let stream = stream()?;
    let mut target = stream.zeros::<u32>(256)?;
    let source = stream.full(256, 1)?;
    let graph = stream.capture(|| stream.copy(&source, &mut target))?;
    graph.replay(&stream)?;
    drop((source, graph));
    assert_eq!(stream.download(&target)?, [1; 256]);
    Ok(())
}

fn replays_are_ordered_with_other_streams() -> Outcome {
    let [a, b, c] = streams()?;
    let (mut source, mut target) = (a.zeros::<u32>(256)?, a.zeros(256)?);
    let graph = a.capture(|| a.copy(&source, &mut target))?;
    for (value, runner) in [(1, &a), (2, &b), (3, &a)] {
        c.fill(&mut source, value)?;
        graph.replay(runner)?;
        c.fill(&mut source, 0)?;
        assert_eq!(c.download(&target)?, [value; 256]);
    }
    Ok(())
}

fn a_capture_spans_streams() -> Outcome {
    let [a, b, c] = streams()?;
    let (mut x, mut y, mut z) = (a.zeros::<u32>(64)?, a.zeros::<u32>(64)?, a.zeros(128)?);
    let graph = a.capture(|| {
        a.fill(&mut x, 1)?;
        b.fill(&mut y, 2)?;
        c.copy(&x, z.slice_mut(..64)?)?;
        a.copy(&y, z.slice_mut(64..)?)?;
        b.fill(&mut x, 3)
    })?;
    graph.replay(&b)?;
    assert_eq!(c.download(z.slice(63..65)?)?, [1, 2]);
    assert_eq!(c.download(&x)?, [3; 64]);
    Ok(())
}

fn captured_streams_may_wait_in_a_circle() -> Outcome {
    let [a, b, c, d] = streams()?;
    let mut x = a.zeros::<u32>(4)?;
    let graph = a.capture(|| {
        b.fill(x.slice_mut(..1)?, 7)?;
        for (at, stream) in [&c, &d, &b].into_iter().enumerate() {
            let (front, mut back) = x.split_at_mut(at + 1)?;
            stream.copy(front.slice(at..)?, back.slice_mut(..1)?)?;
        }
        c.wait(&c.record()?)
    })?;
    graph.replay(&a)?;
    assert_eq!(a.download(&x)?, [7; 4]);
    Ok(())
}

fn every_branch_follows_earlier_work() -> Outcome {
    let streams: [_; 4] = streams()?;
    let first = &streams[0];
    let (mut x, mut large) = (first.zeros::<u8>(4)?, first.zeros::<u8>(1 << 22)?);
    let graph =
        first.capture(|| (0..4).try_for_each(|at| streams[at].fill(x.slice_mut(at..=at)?, 2)))?;
    for _ in 0..3 {
        first.fill(&mut large, 1)?;
        first.fill(&mut x, 9)?;
        graph.replay(first)?;
        assert_eq!(first.download(&x)?, [2; 4]);
    }
    Ok(())
}

fn later_work_follows_every_branch() -> Outcome {
    let streams: [_; 13] = streams()?;
    let first = &streams[0];
    let (mut x, mut large) = (first.zeros::<u8>(13)?, first.zeros::<u8>(1 << 20)?);
    for (slow, value) in (0..13).zip(1..) {
        let graph = first.capture(|| {
            streams[slow].fill(&mut large, value)?;
            (0..13).try_for_each(|at| streams[at].fill(x.slice_mut(at..=at)?, value))
        })?;
        // An empty node comes first, and another last.
        assert_eq!(graph.node_count()?, 16);
        graph.replay(first)?;
        assert_eq!(first.download(&x)?, [value; 13]);
    }
    Ok(())
}

fn a_branched_graph_outlives_its_first_stream() -> Outcome {
    let [a, b] = streams()?;
    let mut x = b.zeros::<u8>(2)?;
    let graph = b.capture(|| {
        a.fill(x.slice_mut(..1)?, 1)?;
        b.fill(x.slice_mut(1..)?, 2)
    })?;
    graph.replay(&a)?;
    drop(a);
    b.fill(&mut x, 9)?;
    graph.replay(&b)?;
    assert_eq!(b.download(&x)?, [1, 2]);
    Ok(())
}

fn events_stay_on_their_side() -> Outcome {
    let [a, b] = streams()?;
    let (outside, mut inside) = (a.record()?, None);
    let mut x = a.zeros::<u8>(1)?;
    a.capture(|| {
        assert_error(b.wait(&outside), ErrorKind::Capture, &["edge"]);
        a.fill(&mut x, 1)?;
        b.wait(inside.insert(a.record()?))
    })?;
    let inside = inside.unwrap();
    assert_error(b.wait(&inside), ErrorKind::Capture, &["edge"]);
    assert_error(inside.synchronize(), ErrorKind::Capture, &["never happens"]);
    assert_error(b.capture(|| b.wait(&inside)), ErrorKind::Capture, &["edge"]);
    Ok(())
}

fn blocking_calls_are_refused_and_the_capture_survives() -> Outcome {
    let stream = stream()?;
    let device = stream.device();
    let (mut x, pinned) = (
        stream.zeros::<u8>(1)?,
        PinnedBuffer::<u8>::zeros(&device, 1)?,
    );
    let (event, earlier) = (stream.record()?, stream.capture(|| stream.fill(&mut x, 1))?);
    let graph = stream.capture(|| {
        let attempts = [
            stream.synchronize(),
            stream.is_done().map(drop),
            device.synchronize(),
            event.synchronize(),
            stream.download(&x).map(drop),
            stream.upload_into(&[1], &mut x),
            pinned.read().map(drop),
            stream.enqueue_callback(|| ()),
            stream.capture(|| Ok(())).map(drop),
            earlier.replay(&stream),
            Resource::create(&device, "making a handle", || Ok(())).map(drop),
        ];
        for attempt in attempts {
            assert_error(attempt, ErrorKind::Capture, &["during graph capture"]);
        }
        stream.fill(&mut x, 2)
    })?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [2]);
    Ok(())
}

fn values_made_inside_need_a_replay() -> Outcome {
    let stream = stream()?;
    let capture = Capture::begin(&stream)?;
    let made = stream.full(4, 6u32)?;
    let graph = capture.end()?;
    let mut copy = stream.zeros(4)?;
    assert_error(
        stream.download(&made),
        ErrorKind::Capture,
        &["no value yet", "replay"],
    );
    assert_error(
        stream.capture(|| stream.copy(&made, &mut copy)),
        ErrorKind::Capture,
        &[],
    );
    graph.replay(&stream)?;
    assert_eq!(stream.download(&made)?, [6; 4]);
    Ok(())
}

fn a_replay_is_refused_under_a_guard() -> Outcome {
    let stream = stream()?;
    let mut input = PinnedBuffer::from_slice(&stream.device(), &[1u32; 4])?;
    let mut output = PinnedBuffer::zeros(&stream.device(), 4)?;
    let mut middle = stream.zeros(4)?;
    let graph = stream.capture(|| {
        stream.copy(&input, &mut middle)?;
        stream.copy(&middle, &mut output)
    })?;
    let guard = output.read()?;
    assert_error(graph.replay(&stream), ErrorKind::Busy, &["guard"]);
    drop(guard);
    let guard = input.write()?;
    assert_error(graph.replay(&stream), ErrorKind::Busy, &["guard"]);
    drop(guard);
    let shared = input.read()?;
    graph.replay(&stream)?;
    assert_eq!(*output.read()?, *shared);
    Ok(())
}

fn a_refused_replay_leaves_no_wait_behind() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y) = (b.zeros(1)?, PinnedBuffer::zeros(&b.device(), 1)?);
    let branched = b.capture(|| a.fill(&mut x, 1u8).and(b.fill(&mut y, 2u8)))?;
    let gate = Gate::close(&a)?;
    let guard = y.read()?;
    assert_error(branched.replay(&a), ErrorKind::Busy, &["guard"]);
    drop(guard);
    branched.replay(&b)?;
    assert_eq!(*y.read()?, [2]);
    gate.open();
    Ok(())
}

fn other_threads_work_and_drop_meanwhile() -> Outcome {
    let [a, b] = streams()?;
    let (earlier, doomed, mut x) = (a.full(4, 1u32)?, a.zeros::<u8>(8)?, a.zeros::<u32>(4)?);
    let doomed_here = PinnedBuffer::<u8>::zeros(&a.device(), 8)?;
    let graph = a.capture(|| {
        a.fill(&mut x, 2)?;
        drop(doomed_here);
        let elsewhere = || {
            drop(doomed);
            hip::Result::Ok((b.download(&earlier)?, a.download(&a.upload(&[3u8])?)?))
        };
        assert_eq!(
            thread::scope(|scope| scope.spawn(elsewhere).join().unwrap())?,
            (vec![1; 4], vec![3])
        );
        Ok(())
    })?;
    assert_eq!(graph.node_count()?, 1);
    graph.replay(&a)?;
    assert_eq!(b.download(&x)?, [2; 4]);
    Ok(())
}

fn frees_wait_for_the_end() -> Outcome {
    hip::Device::best()?.set_cache_limit(0)?;
    let stream = stream()?;
    let doomed = stream.zeros::<u8>(8)?;
    let capture = Capture::begin(&stream)?;
    thread::spawn(move || drop(doomed)).join().unwrap();
    assert_eq!(rocm_cpu::calls("hipFree"), 0);
    capture.end()?;
    assert_eq!(rocm_cpu::calls("hipFree"), 1);
    Ok(())
}

fn a_failed_or_panicking_capture_ends() -> Outcome {
    let [a, b] = streams()?;
    let mut x = a.zeros::<u32>(2)?;
    let failed = a.capture(|| b.fill(&mut x, 1).and_then(|()| x.slice(..3).map(drop)));
    assert_error(failed, ErrorKind::OutOfBounds, &[]);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        a.capture(|| {
            a.fill(&mut x, 2)
                .map(|()| std::panic::resume_unwind(Box::new(())))
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(a.download(&x)?, [0, 0]);
    Ok(())
}

fn dot_files_are_written() -> Outcome {
    let stream = stream()?;
    let (mut x, mut y) = (stream.zeros::<u32>(4)?, stream.zeros(4)?);
    let graph = stream.capture(|| {
        stream
            .fill(&mut x, 1)
            .and_then(|()| stream.copy(&x, &mut y))
    })?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a graph; $(b).dot");
    graph.write_dot(&path)?;
    let text = std::fs::read_to_string(&path)?;
    assert!(text.contains("digraph") && text.contains("->"), "{text}");
    assert_error(
        graph.write_dot(folder.path().join("no/such.dot")),
        ErrorKind::Io,
        &["such.dot"],
    );
    Ok(())
}

fn a_long_graph_needs_no_large_stack() -> Outcome {
    let stream = stream()?;
    let mut x = stream.zeros::<u8>(1)?;
    let capture = move || {
        let graph = stream.capture(|| (0..4000).try_for_each(|_| stream.fill(&mut x, 1)))?;
        graph.node_count()
    };
    let small = thread::Builder::new().stack_size(1 << 20);
    assert_eq!(small.spawn(capture)?.join().unwrap()?, 4000);
    Ok(())
}

fn nor_does_the_replay_of_long_branches() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y) = (a.zeros::<u8>(1)?, a.zeros::<u8>(1)?);
    let graph = a.capture(|| {
        b.fill(&mut y, 2)?;
        (0..300).try_for_each(|_| a.fill(&mut x, 1))
    })?;
    // The CPU device stands in for HIP's recursion.
    rocm_cpu::on_call("hipGraphLaunch", || {
        std::hint::black_box(&mut [0u8; 1 << 19]);
    });
    let small = thread::Builder::new().stack_size(1 << 18);
    small.spawn(move || graph.replay(&a))?.join().unwrap()?;
    assert_eq!([b.download(&x)?, b.download(&y)?], [[1], [2]]);
    Ok(())
}

/// A replay needs no borrow, so only the bookkeeping keeps these two apart.
fn race_a_replay(stopped_call: &str, replay_first: bool) -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y) = (a.upload(&[0u32; 4])?, a.upload(&[9u32; 4])?);
    let graph = a.capture(|| a.fill(&mut x, 1))?;
    let breakpoint = Breakpoint::at(stopped_call);
    thread::scope(|scope| {
        let mut both: [Box<dyn FnOnce() -> hip::Result<()> + Send>; 2] = [
            Box::new(|| b.copy(&x, &mut y)),
            Box::new(|| graph.replay(&a)),
        ];
        both.rotate_left(usize::from(replay_first));
        let [first, second] = both;
        let first = scope.spawn(first);
        breakpoint.wait();
        let second = scope.spawn(second);
        thread::sleep(std::time::Duration::from_millis(100));
        breakpoint.resume();
        first.join().unwrap().and(second.join().unwrap())
    })?;
    assert_eq!(b.download(&y)?, [u32::from(replay_first); 4]);
    Ok(())
}

fn work_waits_for_a_replay_being_queued() -> Outcome {
    race_a_replay("hipGraphLaunch", true)
}

fn a_replay_waits_for_work_being_queued() -> Outcome {
    race_a_replay("hipMemcpyAsync", false)
}

fn two_devices_cannot_share_a_graph() -> Outcome {
    let [near, far] = two_devices()?.map(|device| device.new_stream().unwrap());
    let (mut here, mut there) = (near.zeros::<u8>(1)?, far.zeros::<u8>(1)?);
    assert_error(
        near.capture(|| far.fill(&mut there, 1)),
        ErrorKind::Capture,
        &["per device"],
    );
    let graph = near.capture(|| near.fill(&mut here, 1))?;
    assert_error(graph.replay(&far), ErrorKind::WrongDevice, &[]);
    Ok(())
}

fn two_devices_cannot_copy_in_a_graph() -> Outcome {
    let [near, far] = two_devices()?.map(|device| device.new_stream().unwrap());
    let (mut here, mut there) = (near.zeros::<u64>(4)?, far.zeros::<u64>(4)?);
    let refused = |graph: hip::Result<hip::Graph>| {
        assert_error(graph, ErrorKind::Capture, &["copy or fill memory on"]);
    };
    refused(near.capture(|| near.copy(&here, &mut there)));
    refused(near.capture(|| near.copy(&there, &mut here)));
    refused(near.capture(|| near.fill(&mut there, 1)));
    Ok(())
}

fn replays_follow_each_other_with_no_operand_in_common() -> Outcome {
    let [a, b] = streams()?;
    let graph = a.capture(|| Ok(()))?;
    graph.replay(&a)?;
    graph.replay(&b)?;
    assert_eq!(rocm_cpu::calls("hipStreamWaitEvent"), 1);
    Ok(())
}

fn frees_wait_for_a_replay_that_may_block() -> Outcome {
    hip::Device::best()?.set_cache_limit(0)?;
    let stream = stream()?;
    let (mut x, doomed) = (stream.zeros::<u8>(1)?, stream.zeros::<u8>(1)?);
    let graph = stream.capture(|| {
        stream.submit()?.may_block()?;
        stream.fill(&mut x, 1)
    })?;
    graph.replay(&stream)?;
    drop(doomed);
    assert_eq!(rocm_cpu::calls("hipFree"), 0);
    stream.synchronize()?;
    assert_eq!(rocm_cpu::calls("hipFree"), 1);
    Ok(())
}

fn other_threads_make_handles_after_the_end() -> Outcome {
    let stream = stream()?;
    let (capture, device) = (Capture::begin(&stream)?, stream.device());
    let (sender, made) = std::sync::mpsc::channel();
    let maker =
        thread::spawn(move || Resource::create(&device, "a handle", || Ok(sender.send(()))));
    assert!(
        made.recv_timeout(std::time::Duration::from_millis(100))
            .is_err()
    );
    drop(capture);
    Ok(maker.join().unwrap().map(drop)?)
}
