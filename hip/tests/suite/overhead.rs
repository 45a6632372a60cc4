//! Ordering costs no vendor calls and no memory in steady state.

use testkit::{CountingAllocator, Outcome};

use crate::support::{event_calls, stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        cpu_only(one_stream_makes_the_call_and_one_device_check),
        isolated(bookkeeping_allocates_nothing),
        cpu_only(ten_million_calls_leave_nothing_behind),
        cpu_only(short_lived_streams_and_events_leave_nothing_behind),
    ]
}

fn one_stream_makes_the_call_and_one_device_check() -> Outcome {
    let [a, b] = streams()?;
    let (x, mut y) = (b.zeros::<f32>(8)?, b.zeros(8)?);
    a.copy(&x, &mut y)?;
    let (events, all) = (event_calls(), rocm_cpu::total_calls());
    (0..100).try_for_each(|_| a.copy(&x, &mut y))?;
    assert_eq!(
        (event_calls() - events, rocm_cpu::total_calls() - all),
        (0, 200)
    );
    Ok(())
}

/// Declares two operands in windows that move along their buffers, as a call would.
fn submit(
    stream: &hip::Stream,
    x: &hip::Buffer<u8>,
    y: &mut hip::Buffer<u8>,
    step: usize,
) -> Outcome {
    let at = step * 7 % 1000;
    let mut work = stream.submit()?;
    work.read(x.slice(at..at + 5)?)?;
    work.write(y.slice_mut(at..at + 3)?)?;
    Ok(())
}

fn bookkeeping_allocates_nothing() -> Outcome {
    let stream = stream()?;
    let (x, mut y) = (stream.zeros(1024)?, stream.zeros(1024)?);
    (0..100).try_for_each(|step| submit(&stream, &x, &mut y, step))?;
    let before = CountingAllocator::allocations();
    (0..10_000).try_for_each(|step| submit(&stream, &x, &mut y, step))?;
    assert_eq!(CountingAllocator::allocations(), before);
    Ok(())
}

fn assert_flat(rounds: usize, mut round: impl FnMut(usize) -> Outcome) -> Outcome {
    (0..rounds / 10).try_for_each(&mut round)?;
    let before = CountingAllocator::live_bytes();
    (0..rounds).try_for_each(round)?;
    let grown = CountingAllocator::live_bytes().saturating_sub(before);
    assert!(grown < 16 << 10, "{grown} bytes more after {rounds} rounds");
    Ok(())
}

fn ten_million_calls_leave_nothing_behind() -> Outcome {
    let [a, b] = streams()?;
    let (x, mut y) = (a.zeros(1024)?, a.zeros(1024)?);
    assert_flat(10_000_000, |step| {
        let stream = if step / 1000 % 2 == 0 { &a } else { &b };
        let window = if step % 64 == 0 { step } else { 0 };
        submit(stream, &x, &mut y, window)
    })
}

fn short_lived_streams_and_events_leave_nothing_behind() -> Outcome {
    let lasting = stream()?;
    let (x, mut y) = (lasting.zeros::<u8>(8)?, lasting.zeros(8)?);
    assert_flat(3000, |_| {
        stream()?.copy(&x, &mut y)?;
        lasting.copy(&x, &mut y)?;
        Ok(lasting.record()?.synchronize()?)
    })
}
