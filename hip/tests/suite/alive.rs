//! What queued work uses outlives it, whatever is dropped, and whenever.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip::interop::{DeferFrees, Resource};
use hip::{Buffer, ErrorKind, PinnedBuffer};
use rocm_cpu::Pose;
use testkit::{Outcome, assert_error};

use crate::support::{Gate, stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_dropped_source_still_arrives,
        a_dropped_stream_still_finishes,
        cpu_only(an_event_keeps_its_stream),
        cpu_only(a_resource_outlives_its_work),
        cpu_only(two_devices_free_after_the_others_work),
        isolated(a_drop_behind_blocking_work_does_not_hang),
        cpu_only(deferred_frees_are_bounded),
        cpu_only(deferred_memory_is_reclaimed_for_an_allocation),
        cpu_only(a_forgotten_submission_leaks_instead_of_freeing),
        isolated(thread_locals_may_hold_buffers),
        isolated(exit_with_work_in_flight_is_clean),
        a_stream_that_an_event_keeps_still_finishes,
        cpu_only(two_devices_free_after_repeated_work),
        cpu_only(exit_waits_for_a_free_in_progress),
        cpu_only(exit_waits_before_handlers_that_a_call_adds),
        isolated(exit_while_other_threads_upload),
        cpu_only(exit_waits_for_queued_work),
    ]
}

fn a_dropped_source_still_arrives() -> Outcome {
    let [a, b] = streams()?;
    let mut targets = [b.zeros::<u32>(256)?, b.zeros(256)?];
    b.copy(&a.full(256, 1)?, &mut targets[0])?;
    b.copy(
        &PinnedBuffer::from_slice(&a.device(), &[2; 256])?,
        &mut targets[1],
    )?;
    let _reuse = a.full(256, 9u32)?;
    assert_eq!(a.download(&targets[0])?, [1; 256]);
    assert_eq!(a.download(&targets[1])?, [2; 256]);
    Ok(())
}

fn a_dropped_stream_still_finishes() -> Outcome {
    let buffer = stream()?.full(4, 5u8)?;
    assert_eq!(stream()?.download(&buffer)?, [5; 4]);
    Ok(())
}

/// HIP reads an event's stream in a query or wait, even if that was destroyed.
fn an_event_keeps_its_stream() -> Outcome {
    let event = stream()?.record()?;
    event.synchronize()?;
    assert_eq!(rocm_cpu::calls("hipStreamDestroy"), 0);
    drop(event);
    assert_eq!(rocm_cpu::leaks(), []);
    Ok(())
}

fn a_resource_outlives_its_work() -> Outcome {
    struct Plan(Arc<AtomicBool>);
    impl Drop for Plan {
        fn drop(&mut self) {
            self.0
                .store(rocm_cpu::pending_work() == 0, Ordering::SeqCst);
        }
    }
    let stream = stream()?;
    let dropped_when_idle = Arc::default();
    let plan = Resource::create(&stream.device(), "a plan", || {
        Ok(Plan(Arc::clone(&dropped_when_idle)))
    })?;
    let _work = stream.full(4, 1u8)?;
    stream.submit()?.uses(&plan)?;
    drop(plan);
    assert!(dropped_when_idle.load(Ordering::SeqCst));
    Ok(())
}

/// `hipFree` drains only the memory's own device.
fn two_devices_free_after_the_others_work() -> Outcome {
    let [near, far] = crate::support::two_devices()?.map(|device| device.new_stream().unwrap());
    near.device().set_cache_limit(0)?;
    let mut target = far.zeros::<u32>(4)?;
    far.copy(&near.full(4, 1)?, &mut target)?;
    assert_eq!(far.download(&target)?, [1; 4]);
    Ok(())
}

fn a_drop_behind_blocking_work_does_not_hang() -> Outcome {
    let [a, b, c] = streams()?;
    let (unrelated, mut used) = (b.upload(&[0u8; 4])?, a.zeros::<u8>(4)?);
    let gate = Gate::close(&a)?;
    a.fill(&mut used, 1)?;
    drop((unrelated, used, c));
    gate.open();
    Ok(a.synchronize()?)
}

fn deferred_frees_are_bounded() -> Outcome {
    let stream = stream()?;
    let made = stream.capture(|| {
        let refused = (0..5000).find_map(|_| PinnedBuffer::<u8>::zeros(&stream.device(), 1).err());
        assert_eq!(rocm_cpu::calls("hipHostFree"), 0);
        refused.map_or(Ok(()), Err)
    });
    assert_error(made, ErrorKind::Busy, &["waiting to be freed", "capture"]);
    assert_eq!(
        rocm_cpu::calls("hipHostFree"),
        rocm_cpu::calls("hipHostMalloc")
    );
    Ok(())
}

fn deferred_memory_is_reclaimed_for_an_allocation() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(1 << 20)]);
    let stream = stream()?;
    let large = stream.zeros::<u8>(700 << 10)?;
    let deferring = DeferFrees::begin();
    drop(large);
    let out_of_memory = crate::support::Breakpoint::at("hipGetLastError");
    std::thread::scope(|scope| {
        let second = scope.spawn(|| stream.zeros::<u8>(800 << 10));
        out_of_memory.wait();
        drop(deferring);
        out_of_memory.resume();
        Ok(second.join().unwrap().map(drop)?)
    })
}

fn a_forgotten_submission_leaks_instead_of_freeing() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.zeros::<u8>(4)?;
    let mut work = stream.submit()?;
    work.write(&mut buffer)?;
    std::mem::forget(work);
    drop(buffer);
    assert_eq!(rocm_cpu::calls("hipFree"), 0);
    testkit::pass_and_exit()
}

/// The slot is made before HIP's own thread-local state, and so is destroyed after it.
fn thread_locals_may_hold_buffers() -> Outcome {
    type Held = Option<(Buffer<u8>, Resource<Arc<()>>)>;
    thread_local!(static SLOT: std::cell::RefCell<Held> = const { std::cell::RefCell::new(None) });
    let (stream, witness) = (stream()?, Arc::new(()));
    let (other, held) = (stream.clone(), Arc::clone(&witness));
    let thread = std::thread::spawn(move || {
        SLOT.with_borrow_mut(|slot| {
            *slot = Some((other.zeros(8)?, Resource::new(&other.device(), held)));
            Ok::<_, hip::Error>(())
        })
    });
    thread.join().unwrap()?;
    assert_eq!(Arc::strong_count(&witness), 2, "the free was deferred");
    stream.synchronize()?;
    assert_eq!(Arc::strong_count(&witness), 1, "and has happened");
    Ok(())
}

fn exit_with_work_in_flight_is_clean() -> Outcome {
    static LATE: std::sync::Mutex<Option<(hip::Stream, hip::Event, Buffer<u8>)>> =
        std::sync::Mutex::new(None);
    extern "C" fn drop_late() {
        let before = rocm_cpu::total_calls();
        let (stream, event, mut buffer) = LATE.lock().unwrap().take().unwrap();
        // This thread's own HIP state may be gone, but that of another one is not.
        let other = std::thread::spawn(move || {
            assert_error(stream.fill(&mut buffer, 2), ErrorKind::Busy, &["exiting"]);
            drop(event);
        });
        other.join().unwrap();
        assert_eq!(
            rocm_cpu::total_calls(),
            before,
            "nothing is called during exit"
        );
    }
    // Registered before HIP is loaded, so it runs after HIP's own handlers.
    rocm_core::watch_exit_with(drop_late);
    let stream = stream()?;
    let buffer = stream.full(1 << 16, 1u8)?;
    std::mem::forget(stream.download_async(&buffer));
    *LATE.lock().unwrap() = Some((stream.clone(), stream.record()?, buffer));
    testkit::pass_and_exit()
}

fn a_stream_that_an_event_keeps_still_finishes() -> Outcome {
    let [a, b] = streams()?;
    let _event = a.record()?;
    let buffer = a.full(4, 5u8)?;
    drop(a);
    assert_eq!(b.download(&buffer)?, [5; 4]);
    Ok(())
}

/// The last copy is stamped without a lock, after an event that covers the others.
fn two_devices_free_after_repeated_work() -> Outcome {
    let [near, far] = crate::support::two_devices()?.map(|device| device.new_stream().unwrap());
    near.device().set_cache_limit(0)?;
    let (source, mut target) = (near.full(4, 1u32)?, far.zeros(4)?);
    (0..3).try_for_each(|_| far.copy(&source, &mut target))?;
    far.synchronize()?;
    far.copy(&source, &mut target)?;
    drop(source);
    assert_eq!(far.download(&target)?, [1; 4]);
    Ok(())
}

fn exit_waits_for_a_free_in_progress() -> Outcome {
    static FREED: AtomicBool = AtomicBool::new(false);
    extern "C" fn tear_down() {
        assert!(FREED.load(Ordering::SeqCst));
    }
    rocm_core::watch_exit_with(tear_down);

    let (buffer, (sender, started)) = (stream()?.zeros::<u8>(1)?, std::sync::mpsc::channel());
    rocm_cpu::on_call("hipFree", move || {
        sender.send(()).unwrap();
        while !rocm_core::is_exiting() {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
        FREED.store(true, Ordering::SeqCst);
    });
    std::thread::spawn(move || drop(buffer));
    started.recv()?;
    testkit::pass_and_exit()
}

/// A C++ library adds a handler for each static object that it makes, at any time.
fn exit_waits_before_handlers_that_a_call_adds() -> Outcome {
    static RETURNED: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn tear_down() {
        assert!(RETURNED.load(Ordering::SeqCst));
    }
    let (stream, (sender, started)) = (stream()?, std::sync::mpsc::channel());
    rocm_cpu::on_call("hipMalloc", move || {
        atexit(tear_down);
        sender.send(()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        RETURNED.store(true, Ordering::SeqCst);
    });
    std::thread::spawn(move || stream.upload(&[1u8]));
    started.recv()?;
    testkit::pass_and_exit()
}

fn exit_while_other_threads_upload() -> Outcome {
    let (sender, started) = std::sync::mpsc::channel();
    for stream in streams::<2>()? {
        let (sender, values) = (sender.clone(), vec![1u8; 1 << 20]);
        std::thread::spawn(move || {
            while stream.upload(&values).is_ok() {
                let _ = sender.send(());
            }
        });
    }
    assert_eq!(started.iter().take(4).count(), 4);
    testkit::pass_and_exit()
}

fn exit_waits_for_queued_work() -> Outcome {
    static RAN: AtomicBool = AtomicBool::new(false);
    extern "C" fn tear_down() {
        assert!(RAN.load(Ordering::SeqCst));
    }
    rocm_core::watch_exit_with(tear_down);
    let stream = stream()?;
    stream.enqueue_callback(|| RAN.store(true, Ordering::SeqCst))?;
    assert!(!RAN.load(Ordering::SeqCst));
    testkit::pass_and_exit()
}
