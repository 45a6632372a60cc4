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
        cpu_only(a_resource_outlives_its_work),
        cpu_only(two_devices_free_after_the_others_work),
        isolated(a_drop_behind_blocking_work_does_not_hang),
        cpu_only(deferred_frees_are_bounded),
        cpu_only(deferred_memory_is_reclaimed_for_an_allocation),
        cpu_only(a_forgotten_submission_leaks_instead_of_freeing),
        isolated(thread_locals_may_hold_buffers),
        isolated(exit_with_work_in_flight_is_clean),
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
        // SAFETY: nothing reads it.
        let refused = (0..5000).find_map(|_| unsafe { stream.uninit::<u8>(1) }.err());
        assert_eq!(rocm_cpu::calls("hipFree"), 0);
        refused.map_or(Ok(()), Err)
    });
    assert_error(made, ErrorKind::Busy, &["waiting to be freed", "capture"]);
    assert_eq!(rocm_cpu::calls("hipFree"), rocm_cpu::calls("hipMalloc"));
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
        let second = scope.spawn(|| stream.zeros::<u8>(700 << 10));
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
        drop(LATE.lock().unwrap().take());
        assert_eq!(
            rocm_cpu::total_calls(),
            before,
            "nothing is freed during exit"
        );
    }
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // Registered before HIP is loaded, so it runs after HIP's own handlers.
    atexit(drop_late);
    let stream = stream()?;
    let buffer = stream.full(1 << 16, 1u8)?;
    std::mem::forget(stream.download_async(&buffer));
    *LATE.lock().unwrap() = Some((stream.clone(), stream.record()?, buffer));
    testkit::pass_and_exit()
}
