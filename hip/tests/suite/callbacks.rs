//! Host functions in a stream.

use std::sync::mpsc;
use std::time::Duration;

use hip::{ErrorKind, sys};
use testkit::{Outcome, assert_error};

use crate::support::{Breakpoint, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        callbacks_run_in_order,
        calls_inside_are_refused,
        cpu_only(an_event_that_another_thread_awaits_is_refused_too),
        drops_inside_are_deferred,
        a_panic_inside_is_contained,
        cpu_only(a_refused_callback_is_dropped),
        cpu_only(an_event_dropped_inside_is_destroyed_later),
    ]
}

fn callbacks_run_in_order() -> Outcome {
    let stream = stream()?;
    let (sender, received) = mpsc::channel();
    for index in 0..5 {
        let sender = sender.clone();
        stream.enqueue_callback(move || sender.send(index).unwrap())?;
    }
    stream.synchronize()?;
    assert_eq!(received.try_iter().collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
    Ok(())
}

fn calls_inside_are_refused() -> Outcome {
    let stream = stream()?;
    let (inner, buffer) = (stream.clone(), stream.zeros::<u8>(1)?);
    let pinned = hip::PinnedBuffer::<u8>::zeros(&stream.device(), 1)?;
    let (sender, received) = mpsc::channel();
    stream.enqueue_callback(move || {
        let attempts = [
            inner.synchronize(),
            inner.download(&buffer).map(drop),
            inner.zeros::<u8>(1).map(drop),
            inner.record().map(drop),
            inner.capture(|| Ok(())).map(drop),
            inner.device().synchronize(),
            pinned.read().map(drop),
        ];
        sender.send(attempts).unwrap();
    })?;
    for attempt in received.recv()? {
        assert_error(attempt, ErrorKind::Unsupported, &["callback"]);
    }
    Ok(stream.synchronize()?)
}

fn an_event_that_another_thread_awaits_is_refused_too() -> Outcome {
    let stream = stream()?;
    let event = stream.record()?;
    let breakpoint = Breakpoint::at("hipEventSynchronize");
    let asleep = (&event).into_future();
    breakpoint.wait();
    let (sender, received) = mpsc::channel();
    stream.enqueue_callback(move || drop(sender.send(event.synchronize())))?;
    let attempt = received.recv_timeout(Duration::from_secs(20));
    breakpoint.resume();
    assert_error(attempt?, ErrorKind::Unsupported, &["callback"]);
    pollster::block_on(asleep)?;
    Ok(stream.synchronize()?)
}

fn drops_inside_are_deferred() -> Outcome {
    let (stream, other) = (stream()?, stream()?);
    let (doomed, mut target) = (other.full(4, 1u8)?, stream.zeros(4)?);
    stream.copy(&doomed, &mut target)?;
    let (event, graph) = (
        other.record()?,
        other.capture(|| other.fill(&mut target, 2))?,
    );
    stream.enqueue_callback(move || drop((doomed, event, graph, other)))?;
    assert_eq!(stream.download(&target)?, [1; 4]);
    Ok(stream.synchronize()?)
}

fn a_panic_inside_is_contained() -> Outcome {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let stream = stream()?;
    stream.enqueue_callback(|| std::panic::resume_unwind(Box::new(Bomb)))?;
    assert_eq!(stream.download(&stream.full(1, 3u8)?)?, [3]);
    Ok(())
}

fn a_refused_callback_is_dropped() -> Outcome {
    let stream = stream()?;
    let (sender, received) = mpsc::channel();
    rocm_cpu::fail_call(
        "hipLaunchHostFunc",
        0,
        sys::hipError_t::hipErrorInvalidValue.0,
    );
    stream
        .enqueue_callback(move || sender.send(()).unwrap())
        .unwrap_err();
    assert_eq!(received.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    Ok(())
}

fn an_event_dropped_inside_is_destroyed_later() -> Outcome {
    let (event, stream) = (stream()?.record()?, stream()?);
    stream.enqueue_callback(move || drop(event))?;
    stream.synchronize()?;
    drop(stream);
    assert_eq!(rocm_cpu::leaks(), []);
    Ok(())
}
