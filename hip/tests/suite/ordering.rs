//! Work happens in the order that the borrows allowed, and waits for no more than it must.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use hip::{Matrix, sys};
use rocm_cpu::ReportKind;
use testkit::Outcome;

use crate::support::{Breakpoint, Gate, event_calls, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        reads_and_writes_follow_each_other,
        cpu_only(without_waits_the_device_reports_a_race),
        cpu_only(readers_do_not_wait_for_each_other),
        cpu_only(halves_on_two_streams_are_independent),
        a_repeated_access_is_ordered_like_any,
        cpu_only(a_repeated_access_still_waits_for_a_sibling),
        many_ranges_stay_ordered,
        cpu_only(a_users_event_replaces_ours),
        cpu_only(an_event_never_stands_for_work_being_queued),
        cpu_only(an_event_never_stands_for_work_queued_meanwhile),
        cpu_only(an_interleaved_view_does_not_wait_for_its_sibling),
        work_queued_before_a_panic_is_ordered,
        cpu_only(work_queued_before_an_error_is_ordered),
        isolated(earlier_results_do_not_wait_behind_blocking_work),
        cpu_only(results_between_many_blocking_calls_stay_reachable),
    ]
}

fn reads_and_writes_follow_each_other() -> Outcome {
    const LEN: usize = 1 << 12;
    let [a, b, c] = streams()?;
    let (mut x, mut y) = (a.full(LEN, 1u32)?, b.zeros(LEN)?);
    b.copy(&x, &mut y)?;
    c.fill(&mut x, 2)?;
    a.fill(x.slice_mut(1..)?, 3)?;
    assert_eq!(b.download(x.slice(..2)?)?, [2, 3]);
    assert_eq!(c.download(&y)?, [1; LEN]);
    Ok(())
}

fn without_waits_the_device_reports_a_race() -> Outcome {
    rocm_cpu::ignore_waits(true);
    let [a, b] = streams()?;
    let x = a.full(4, 1u32)?;
    assert_ne!(b.download(&x)?, [1; 4]);
    assert!(
        rocm_cpu::take_reports()
            .iter()
            .any(|report| report.kind() == ReportKind::Race)
    );
    Ok(())
}

fn readers_do_not_wait_for_each_other() -> Outcome {
    let [a, b] = streams()?;
    let (x, mut y, mut z) = (a.full(4, 1u32)?, a.zeros(4)?, b.zeros(4)?);
    for _ in 0..10 {
        a.copy(&x, &mut y)?;
        b.copy(&x, &mut z)?;
    }
    assert_eq!(rocm_cpu::calls("hipStreamWaitEvent"), 1);
    Ok(())
}

fn halves_on_two_streams_are_independent() -> Outcome {
    let [a, b, c] = streams()?;
    let mut buffer = a.upload(&[0u32; 4])?;
    let (mut front, mut back) = buffer.split_at_mut(2)?;
    for value in 1..=5 {
        a.fill(&mut front, value)?;
        b.fill(&mut back, 10 * value)?;
    }
    assert_eq!(event_calls(), 0);
    assert_eq!(c.download(&buffer)?, [5, 5, 50, 50]);
    Ok(())
}

/// A stream that repeats itself skips the lock, but no wait and no stamp.
fn a_repeated_access_is_ordered_like_any() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y, mut z) = (a.zeros::<u32>(4)?, a.zeros(4)?, b.zeros(4)?);
    for round in 1..4 {
        for value in 0..4 {
            a.fill(&mut x, 10 * round + value)?;
            a.copy(&x, &mut y)?;
        }
        b.copy(&x, &mut z)?;
        a.fill(&mut x, 0)?;
        a.copy(&x, &mut y)?;
        b.fill(&mut x, 1)?;
        assert_eq!(b.download(&z)?, [10 * round + 3; 4]);
        assert_eq!(b.download(&y)?, [0; 4]);
    }
    Ok(())
}

/// The right column spans the same bytes as the last three elements.
fn a_repeated_access_still_waits_for_a_sibling() -> Outcome {
    let [a, b] = streams()?;
    let mut matrix = Matrix::from_slice(&a, [2, 2], &[0u32; 4])?;
    let ones = Matrix::from_slice(&a, [2, 1], &[1u32; 2])?;
    let (left, mut right) = matrix.view_mut().split_at(1, 1)?;
    let breakpoint = Breakpoint::at("hipMemcpy2DAsync");
    thread::scope(|scope| -> Outcome {
        let copier = scope.spawn(|| a.copy(&ones, left));
        breakpoint.wait();
        (0..3).try_for_each(|_| b.fill(&mut right, 2))?;
        breakpoint.resume();
        Ok(copier.join().unwrap()?)
    })?;
    b.fill(matrix.view_mut().reshape([4])?.narrow(0, 1..)?, 3)?;
    assert_eq!(b.download(&matrix)?, [1, 3, 3, 3]);
    Ok(())
}

/// More ranges than are tracked one by one.
fn many_ranges_stay_ordered() -> Outcome {
    let [a, b, c] = streams()?;
    let mut buffer = a.zeros::<u32>(60)?;
    for (index, element) in buffer.chunks_mut(1)?.enumerate() {
        [&a, &b][index % 2].fill(element, index as u32)?;
    }
    for index in [0, 59, 1, 30] {
        assert_eq!(c.download(buffer.slice(index..=index)?)?, [index as u32]);
    }
    Ok(())
}

fn a_users_event_replaces_ours() -> Outcome {
    let [a, b] = streams()?;
    let x = a.full(4, 1u32)?;
    let ready = a.record()?;
    let _later = a.full(4, 2u32)?;
    b.wait(&ready)?;
    let before = event_calls();
    assert_eq!(b.download(&x)?, [1; 4]);
    assert_eq!(event_calls(), before);
    assert!(
        rocm_cpu::pending_work() > 0,
        "the later work was not awaited"
    );
    Ok(())
}

fn an_event_never_stands_for_work_being_queued() -> Outcome {
    let [a, b] = streams()?;
    let (mut y, x) = (a.zeros::<u32>(4)?, a.full(4, 1u32)?);
    let breakpoint = Breakpoint::at("hipMemcpyAsync");
    thread::scope(|scope| -> Outcome {
        let copier = scope.spawn(|| a.copy(&x, &mut y));
        breakpoint.wait();
        assert_eq!(b.download(&x)?, [1; 4]);
        breakpoint.resume();
        Ok(copier.join().unwrap()?)
    })?;
    assert_eq!(b.download(&y)?, [1; 4]);
    Ok(())
}

fn an_event_never_stands_for_work_queued_meanwhile() -> Outcome {
    let [a, b] = streams()?;
    let (mut y, x) = (a.zeros::<u32>(4)?, a.full(4, 1u32)?);
    let breakpoint = Breakpoint::at("hipStreamWaitEvent");
    thread::scope(|scope| -> Outcome {
        let reader = scope.spawn(|| b.download(&x));
        breakpoint.wait();
        a.fill(&mut y, 2)?;
        breakpoint.resume();
        assert_eq!(reader.join().unwrap()?, [1; 4]);
        Ok(())
    })?;
    assert_eq!(b.download(&y)?, [2; 4]);
    Ok(())
}

fn an_interleaved_view_does_not_wait_for_its_sibling() -> Outcome {
    let [a, b] = streams()?;
    let ones = Matrix::from_slice(&a, [2, 1], &[1u32; 2])?;
    let mut matrix = Matrix::<u32>::zeros(&a, 2, 2)?;
    let (left, right) = matrix.view_mut().split_at(1, 1)?;
    let breakpoint = Breakpoint::at("hipMemcpy2DAsync");
    thread::scope(|scope| -> Outcome {
        let copier = scope.spawn(|| a.copy(&ones, left));
        breakpoint.wait();
        b.fill(right, 2)?;
        breakpoint.resume();
        Ok(copier.join().unwrap()?)
    })?;
    assert_eq!(b.download(&matrix)?, [1, 2, 1, 2]);
    Ok(())
}

fn work_queued_before_a_panic_is_ordered() -> Outcome {
    let [a, b] = streams()?;
    let mut bytes = a.upload(&[0u8; 4])?;
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        let mut work = a.submit().unwrap();
        let pointer = work.write(&mut bytes).unwrap();
        // SAFETY: the submission makes those four bytes writable.
        unsafe { hip::call!(sys::hipMemsetAsync(pointer.cast(), 9, 4, work.raw_stream())) }
            .unwrap();
        std::panic::resume_unwind(Box::new(()));
    }));
    assert!(unwound.is_err());
    assert_eq!(b.download(&bytes)?, [9; 4]);
    assert_eq!(a.download(&bytes)?, [9; 4]);
    Ok(())
}

fn work_queued_before_an_error_is_ordered() -> Outcome {
    let [a, b] = streams()?;
    let source = Matrix::from_slice(&a, [2, 2], &[1u32, 2, 3, 4])?;
    let mut target = Matrix::from_slice(&a, [2, 2], &[0u32; 4])?;
    rocm_cpu::fail_call(
        "hipMemcpy2DAsync",
        1,
        sys::hipError_t::hipErrorInvalidValue.0,
    );
    a.copy(source.t(), &mut target).unwrap_err();
    assert_eq!(
        b.download(&target)?
            .iter()
            .filter(|&&value| value != 0)
            .count(),
        2
    );
    Ok(())
}

fn earlier_results_do_not_wait_behind_blocking_work() -> Outcome {
    let [a, b] = streams()?;
    let x = a.full(4, 1u32)?;
    let gate = Gate::close(&a)?;
    assert_eq!(b.download(&x)?, [1; 4]);
    gate.open();
    Ok(())
}

fn results_between_many_blocking_calls_stay_reachable() -> Outcome {
    let [a, b] = streams()?;
    let (mut buffers, mut gates) = (Vec::new(), Vec::new());
    for value in 0..40u32 {
        buffers.push(a.full(1, value)?);
        gates.push(Gate::close(&a)?);
    }
    for ((value, buffer), gate) in (0..).zip(&buffers).zip(gates) {
        assert_eq!(b.download(buffer)?, [value]);
        gate.open();
    }
    Ok(())
}
