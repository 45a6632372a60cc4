//! Awaiting device work.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};

use hip::{ErrorKind, Matrix};
use pollster::block_on;
use testkit::{Outcome, assert_error};

use crate::support::{Breakpoint, Gate, stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        streams_events_and_downloads_resolve,
        isolated(a_future_sleeps_until_it_is_woken_once),
        isolated(a_stuck_stream_holds_up_no_other_future),
        isolated(a_stuck_stream_holds_up_no_other_call),
        isolated(a_stuck_stream_holds_up_no_other_use_of_an_event),
        cpu_only(a_later_waiter_does_not_undo_an_event),
        isolated(dropped_and_forgotten_futures_are_harmless),
        cpu_only(a_fault_resolves_with_an_error),
        awaiting_is_refused_during_capture,
    ]
}

fn streams_events_and_downloads_resolve() -> Outcome {
    let [a, b] = streams()?;
    block_on(async {
        let mut matrix = Matrix::from_slice(&a, [2, 2], &[1, 2, 3, 4])?;
        let before = b.download_async(matrix.t());
        a.fill(&mut matrix, 5)?;
        let event = a.record()?;
        (&event).await?;
        assert!(event.is_done()?);
        let after = b.download_async(&matrix);
        drop(matrix);
        (&b).await?;
        assert!(b.is_done()?);
        assert_eq!(
            (after.await?, before.await?),
            (vec![5; 4], vec![1, 3, 2, 4])
        );
        Ok(())
    })
}

fn a_future_sleeps_until_it_is_woken_once() -> Outcome {
    struct Counter(AtomicUsize, std::thread::Thread);
    impl Wake for Counter {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::SeqCst);
            self.1.unpark();
        }
    }
    let stream = stream()?;
    let gate = Gate::close(&stream)?;
    let wakes = Arc::new(Counter(AtomicUsize::new(0), std::thread::current()));
    let waker = Waker::from(Arc::clone(&wakes));
    let mut future = pin!((&stream).into_future());
    assert!(
        future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    assert!(
        future
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(wakes.0.load(Ordering::SeqCst), 0);
    assert_eq!(
        ["hipEventQuery", "hipStreamQuery"].map(rocm_cpu::calls),
        [0, 0]
    );
    gate.open();
    while wakes.0.load(Ordering::SeqCst) == 0 {
        std::thread::park();
    }
    assert!(future.poll(&mut Context::from_waker(&waker)).is_ready());
    assert_eq!(wakes.0.load(Ordering::SeqCst), 1);
    Ok(stream.synchronize()?)
}

fn a_stuck_stream_holds_up_no_other_future() -> Outcome {
    let [a, b] = streams()?;
    let early = a.record()?;
    let gate = Gate::close(&a)?;
    let stuck = (&a).into_future();
    block_on(early.into_future())?;
    block_on((&b).into_future())?;
    gate.open();
    Ok(block_on(stuck)?)
}

/// HIP locks an event while a thread waits for it.
fn a_stuck_stream_holds_up_no_other_call() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y, doomed) = (a.upload(&[0u8])?, b.upload(&[0u8])?, b.upload(&[0u8])?);
    let gate = Gate::close(&a)?;
    let event = a.record()?;
    a.fill(&mut x, 1)?;
    // Out of order, so that each gets a thread.
    let (late, early) = ((&a).into_future(), (&event).into_future());
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(!event.is_done()?);
    drop(doomed);
    b.copy(&x, &mut y)?;
    gate.open();
    block_on(late).and(block_on(early))?;
    assert_eq!(b.download(&y)?, [1]);
    Ok(())
}

fn a_stuck_stream_holds_up_no_other_use_of_an_event() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y) = (a.upload(&[0u8])?, b.upload(&[0u8])?);
    let gate = Gate::close(&a)?;
    a.fill(&mut x, 1)?;
    let event = a.record()?;
    let asleep = (&event).into_future();
    std::thread::sleep(std::time::Duration::from_millis(50));
    b.copy(&x, &mut y)?;
    b.wait(&event)?;
    gate.open();
    block_on(asleep)?;
    assert_eq!(b.download(&y)?, [1]);
    Ok(())
}

fn a_later_waiter_does_not_undo_an_event() -> Outcome {
    let event = stream()?.record()?;
    event.synchronize()?;
    let breakpoint = Breakpoint::at("hipEventSynchronize");
    let later = (&event).into_future();
    breakpoint.wait();
    assert!(event.is_done()?);
    breakpoint.resume();
    Ok(block_on(later)?)
}

fn dropped_and_forgotten_futures_are_harmless() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.full(256, 1u32)?;
    drop(stream.download_async(&buffer));
    std::mem::forget(stream.download_async(&buffer));
    stream.fill(&mut buffer, 2)?;
    assert_eq!(block_on(stream.download_async(&buffer))?, [2; 256]);
    Ok(())
}

fn a_fault_resolves_with_an_error() -> Outcome {
    let stream = stream()?;
    let buffer = stream.full(4, 1u8)?;
    let breakpoint = Breakpoint::at("hipEventSynchronize");
    let (download, done) = (stream.download_async(&buffer), (&stream).into_future());
    breakpoint.wait();
    rocm_cpu::inject_fault();
    breakpoint.resume();
    assert_error(block_on(download), ErrorKind::DeviceFault, &[]);
    assert_error(block_on(done), ErrorKind::DeviceFault, &[]);
    testkit::pass_and_exit()
}

fn awaiting_is_refused_during_capture() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.zeros::<u8>(1)?;
    stream.capture(|| {
        assert_error(block_on((&stream).into_future()), ErrorKind::Capture, &[]);
        assert_error(
            block_on(stream.download_async(&buffer)),
            ErrorKind::Capture,
            &[],
        );
        stream.fill(&mut buffer, 1)
    })?;
    Ok(())
}
