//! Failing vendor calls and device faults.

use hip::{ErrorKind, MemoryPool, PinnedBuffer, sys};
use testkit::{Outcome, assert_error};

use crate::support::{stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        cpu_only(after_a_fault_drops_leak_quietly),
        cpu_only(an_unseen_fault_keeps_a_destructor_from_running),
        cpu_only(a_status_from_a_later_release_is_an_error),
        cpu_only(a_gfx_override_is_named).env("HSA_OVERRIDE_GFX_VERSION", "10.3.0"),
        cpu_only(any_call_may_fail),
        cpu_only(a_fault_behind_another_status_is_a_fault),
    ]
}

fn after_a_fault_drops_leak_quietly() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.full(4, 1u8)?;
    let pooled = MemoryPool::new(&stream.device())?.zeros::<u8>(&stream, 4)?;
    let (graph, event) = (
        stream.capture(|| stream.fill(&mut buffer, 2))?,
        stream.record()?,
    );
    rocm_cpu::inject_fault();
    assert_error(
        stream.download(&buffer),
        ErrorKind::DeviceFault,
        &["new process"],
    );
    let before = rocm_cpu::thread_calls();
    drop((stream, buffer, pooled, graph, event));
    assert_eq!(rocm_cpu::thread_calls(), before);
    testkit::pass_and_exit()
}

fn an_unseen_fault_keeps_a_destructor_from_running() -> Outcome {
    struct Aborts;
    impl Drop for Aborts {
        fn drop(&mut self) {
            std::process::abort();
        }
    }
    let handle = hip::interop::Resource::new(&hip::Device::best()?, Aborts);
    rocm_cpu::on_call("hipDeviceSynchronize", rocm_cpu::inject_fault);
    drop(handle);
    assert_eq!(rocm_cpu::calls("hipDeviceSynchronize"), 1);
    Ok(())
}

fn a_status_from_a_later_release_is_an_error() -> Outcome {
    let stream = stream()?;
    rocm_cpu::fail_call("hipMalloc", 0, 4321);
    assert_error(
        stream.zeros::<u8>(1),
        ErrorKind::Vendor,
        &["hipMalloc", "unknown status", "4321"],
    );
    Ok(())
}

fn a_gfx_override_is_named() -> Outcome {
    let stream = stream()?;
    rocm_cpu::fail_call(
        "hipMemsetD8Async",
        0,
        sys::hipError_t::hipErrorNoBinaryForGpu.0,
    );
    assert_error(
        stream.zeros::<u8>(1),
        ErrorKind::MissingKernels,
        &["HSA_OVERRIDE_GFX_VERSION=10.3.0"],
    );
    Ok(())
}

/// Fails each call of a program in turn. The result is right or an error, and the device sees
/// no misuse either way.
fn any_call_may_fail() -> Outcome {
    fn program() -> hip::Result<Vec<u32>> {
        let [a, b] = streams()?;
        let pool = MemoryPool::new(&a.device())?;
        let (source, mut middle) = (a.upload(&[1u32, 2])?, pool.zeros(&b, 2)?);
        let mut pinned =
            PinnedBuffer::register(&a.device(), vec![0; 2]).map_err(|(_, error)| error)?;
        let graph = a.capture(|| {
            a.copy(&source, &mut middle)?;
            b.copy(&middle, &mut pinned)
        })?;
        graph.replay(&b)?;
        a.enqueue_callback(|| ())?;
        a.wait(&b.record()?)?;
        a.fill(&mut middle, 0)?;
        Ok(pinned.read()?.to_vec())
    }
    assert_eq!(program()?, [1, 2]);
    for nth in 0.. {
        rocm_cpu::fail_any_call(nth);
        let result = program();
        let reached = rocm_cpu::cancel_failures() == 0;
        hip::Device::best()?.synchronize()?;
        let reports = rocm_cpu::take_reports();
        assert!(reports.is_empty(), "failing call {nth} led to {reports:?}");
        match result {
            Ok(values) => assert_eq!(values, [1, 2], "with call {nth} failing"),
            Err(error) => assert!(reached && error.vendor_status().is_some(), "{error}"),
        }
        if !reached {
            assert!(nth > 50, "the program makes many calls");
            break;
        }
    }
    // What a failed free was meant to free has leaked.
    testkit::pass_and_exit()
}

fn a_fault_behind_another_status_is_a_fault() -> Outcome {
    let _device = hip::Device::best()?;
    rocm_cpu::inject_fault();
    // SAFETY: it takes no arguments.
    let _unchecked = unsafe { sys::hipDeviceSynchronize.get()?() };
    let checked = hip::interop::check(sys::hipError_t::hipErrorInvalidValue, &sys::hipMalloc);
    assert_error(checked, ErrorKind::DeviceFault, &["hipErrorInvalidValue"]);
    Ok(())
}
