//! Checks the ordering with loom, which runs each test under every interleaving of its threads,
//! up to a bound on preemptions, and with the stale values that relaxed atomics may give.

#![allow(
    clippy::arc_with_non_send_sync,
    reason = "loom runs its threads in turn on one"
)]

mod device;
#[path = "../../src/order/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the model has no captures")]
mod order;
mod sync;

use std::sync::Arc;

use device::{ALL, Buffer, EVEN, ODD, Stream, check};
use loom::thread::spawn;
use order::Mode::{Read, Write};

/// Runs `other` on another thread beside `this`, and waits for it.
fn beside(other: impl FnOnce() + 'static, this: impl FnOnce()) {
    let thread = spawn(other);
    this();
    thread.join().unwrap();
}

/// While one thread is submitting a write of `y`, another records an event on that stream for the
/// sake of `x`. That event must not be taken to cover the write.
fn event_during_a_submission(write: fn(&Stream, &Buffer)) {
    check(move |[a, b], [x, y]| {
        a.run(&x, Write, ALL);
        let (a2, y2) = (Arc::clone(&a), Arc::clone(&y));
        beside(move || write(&a2, &y2), || b.run(&x, Read, ALL));
        b.run(&y, Read, ALL);
    });
}

#[test]
fn an_event_covers_only_published_work() {
    event_during_a_submission(|stream, buffer| stream.run(buffer, Write, ALL));
}

#[test]
#[should_panic(expected = "is not ordered after")]
fn publishing_before_the_vendors_call_is_found() {
    event_during_a_submission(|stream, buffer| stream.run_published_too_early(buffer));
}

#[test]
fn a_writer_follows_readers_on_and_off_the_fast_path() {
    check(|[a, b, c], [x]| {
        a.run(&x, Write, ALL);
        a.run(&x, Read, ALL);
        let x2 = Arc::clone(&x);
        let read_twice =
            |stream: &Stream, x: &Buffer| (0..2).for_each(|_| stream.run(x, Read, ALL));
        let a2 = Arc::clone(&a);
        beside(move || a2.run(&x2, Read, ALL), || read_twice(&b, &x));
        c.run(&x, Write, ALL);
        a.run(&x, Read, ALL);
    });
}

#[test]
fn interleaved_views_follow_the_work_that_a_stamp_replaced() {
    check(|[a, b], [x]| {
        a.run(&x, Write, ALL);
        let (a2, x2) = (Arc::clone(&a), Arc::clone(&x));
        let write_twice = || (0..2).for_each(|_| b.run(&x, Write, ODD));
        beside(move || a2.run(&x2, Write, EVEN), write_twice);
        b.run(&x, Write, ALL);
        a.run(&x, Read, ALL);
    });
}

#[test]
fn the_fast_path_is_not_armed_beside_unpublished_work() {
    check(|[a, b], [x]| {
        let x2 = Arc::clone(&x);
        let write_twice = || (0..2).for_each(|_| b.run(&x, Write, ODD));
        beside(move || a.run(&x2, Write, EVEN), write_twice);
        b.run(&x, Write, ALL);
    });
}

#[test]
fn a_replay_is_ordered_with_work_that_is_being_submitted() {
    check(|[a, b], [x]| {
        (0..2).for_each(|_| a.run(&x, Write, ALL));
        x.capture();
        let x2 = Arc::clone(&x);
        beside(move || a.run(&x2, Write, ALL), || b.replay(&[&x]));
    });
}

#[test]
fn two_replays_are_ordered_and_end() {
    check(|[a, b], [x, y]| {
        x.capture();
        y.capture();
        let (x2, y2) = (Arc::clone(&x), Arc::clone(&y));
        beside(move || a.replay(&[&x2, &y2]), || b.replay(&[&x, &y]));
    });
}

#[test]
fn threads_share_a_stream_while_its_events_are_forgotten() {
    check(|[a, b], [x, y]| {
        let pass_on = |from: &Stream, to: &Stream, buffer: &Buffer| {
            from.run(buffer, Write, ALL);
            to.run(buffer, Write, ALL);
        };
        let (a2, b2) = (Arc::clone(&a), Arc::clone(&b));
        beside(move || pass_on(&a2, &b2, &y), || pass_on(&a, &b, &x));
    });
}

#[test]
fn the_host_waits_for_all_the_work_on_a_buffer() {
    check(|[a], [x, y]| {
        (0..3).for_each(|_| a.run(&x, Write, ALL));
        let (a2, y2) = (Arc::clone(&a), Arc::clone(&y));
        beside(move || a2.run(&y2, Write, ALL), || x.wait_on_host());
        y.wait_on_host();
    });
}

#[test]
fn the_next_owner_of_a_block_follows_the_last() {
    check(|[a, b], [x]| {
        (0..2).for_each(|_| a.run(&x, Read, ALL));
        let (a2, b2, x2) = (Arc::clone(&a), Arc::clone(&b), Arc::clone(&x));
        beside(move || a2.run(&x2, Read, ALL), || b2.run(&x, Read, ALL));
        let reused = Arc::into_inner(x).unwrap().reuse();
        b.run(&reused, Write, ALL);
        a.run(&reused, Write, ALL);
    });
}
