//! The parts of the engine that HIP's own functions do not reach.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::handle::{self, Object};
use super::memory::{self, Kind};
use super::stream::Options;
use super::{Access, Step, Stream, Work, capture, enqueue, flush, set_timeout, synchronize};
use crate::entry::Failure;
use crate::{ReportKind, take_reports};

/// Runs the current test again in a process of its own, since the engine's state is global.
fn isolated(body: fn()) {
    const CHILD: &str = "ROCM_RS_CPU_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        body();
        return assert_eq!(kinds(), []);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
}

fn kinds() -> Vec<ReportKind> {
    take_reports().iter().map(|report| report.kind()).collect()
}

fn streams() -> [Stream; 2] {
    [(); 2].map(|()| Stream::create(Options::default()).unwrap())
}

fn touch(access: Access) -> Work {
    // SAFETY: the closure does nothing.
    unsafe { Work::new([access], || ()) }
}

/// One rank's part in a barrier of two.
fn barrier(arrivals: &Arc<AtomicUsize>) -> Work {
    let arrivals = Arc::clone(arrivals);
    let begin = move || {
        let (arrivals, mut round) = (Arc::clone(&arrivals), None);
        move || {
            let round = *round.get_or_insert_with(|| arrivals.fetch_add(1, SeqCst) / 2);
            match arrivals.load(SeqCst) / 2 > round {
                true => Step::Done,
                false => Step::Waiting,
            }
        }
    };
    // SAFETY: the closures are `Send` and touch no device memory.
    unsafe { Work::rendezvous([], begin) }
}

#[test]
fn a_wait_brings_in_the_partner_at_each_replay() {
    isolated(|| {
        let ([a, b], arrivals) = (streams(), Arc::default());
        capture::begin(a, capture::Mode::Relaxed).unwrap();
        enqueue(a, barrier(&arrivals)).unwrap();
        let graph = capture::end(a).unwrap();
        for _ in 0..3 {
            capture::launch(&graph, a).unwrap();
            enqueue(b, barrier(&arrivals)).unwrap();
        }
        assert_eq!(arrivals.load(SeqCst), 0);
        synchronize(a).unwrap();
        assert_eq!(arrivals.load(SeqCst), 6);
    });
}

#[test]
fn eager_work_runs_with_no_wait() {
    isolated(|| {
        let ([a, _], arrivals, start) = (streams(), Arc::default(), Instant::now());
        enqueue(a, barrier(&arrivals).eager()).unwrap();
        while arrivals.load(SeqCst) == 0 {
            assert!(start.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(1));
        }
        arrivals.fetch_add(1, SeqCst);
        synchronize(a).unwrap();
    });
}

#[test]
fn a_wait_with_no_partner_times_out() {
    isolated(|| {
        let [a, _] = streams();
        set_timeout(Duration::from_millis(20));
        enqueue(a, barrier(&Arc::default())).unwrap();
        assert_eq!(synchronize(a), Err(Failure::Fault));
        assert_eq!(kinds(), [ReportKind::Deadlock]);
    });
}

#[test]
fn a_panic_in_work_is_a_fault() {
    isolated(|| {
        let [a, _] = streams();
        // SAFETY: the closure captures and touches nothing.
        enqueue(a, unsafe { Work::new([], || panic!("on purpose")) }).unwrap();
        assert_eq!(synchronize(a), Err(Failure::Fault));
        assert_eq!(kinds(), [ReportKind::Internal]);
    });
}

#[test]
fn unknown_accesses_need_live_memory_but_never_race() {
    isolated(|| {
        let ([a, b], block) = (streams(), memory::allocate(Kind::Device, 64).unwrap());
        enqueue(a, touch(Access::write(block, 64))).unwrap();
        enqueue(b, touch(Access::unknown(block.wrapping_add(64)))).unwrap();
        enqueue(b, touch(Access::unknown(&0))).unwrap();
        assert_eq!(kinds(), []);
        memory::free_async(block, a).unwrap();
        enqueue(b, touch(Access::unknown(block))).unwrap_err();
        assert_eq!(kinds(), [ReportKind::FreedInUse, ReportKind::UseAfterFree]);
    });
}

#[test]
fn indirect_accesses_are_checked_as_the_work_runs() {
    isolated(|| {
        let ([a, _], block) = (streams(), memory::allocate(Kind::Device, 64).unwrap());
        let run = move |checker: &super::Checker<'_>| {
            assert!(checker.allows(&Access::read(block, 64)));
            assert!(!checker.allows(&Access::read(block, 65)));
        };
        // SAFETY: the closure captures a pointer and does not follow it.
        enqueue(a, unsafe { Work::indirect([], run) }).unwrap();
        memory::free_async(block, a).unwrap();
        synchronize(a).unwrap();
        assert_eq!(kinds(), [ReportKind::OutOfRange]);
    });
}

#[test]
fn a_handle_must_outlive_its_work_and_a_flush_is_no_wait() {
    struct Plan;
    impl Object for Plan {
        const KIND: &'static str = "plan";
    }
    isolated(|| {
        let ([a, _], plan) = (streams(), handle::create::<_, ()>(Plan).unwrap());
        enqueue(a, touch(Access::handle(plan))).unwrap();
        flush(a).unwrap();
        assert_eq!(super::pending_work(), 0);
        handle::destroy::<Plan>(plan).unwrap();
        enqueue(a, touch(Access::handle(plan))).unwrap_err();
        assert_eq!(kinds(), [ReportKind::FreedInUse, ReportKind::UseAfterFree]);
    });
}
