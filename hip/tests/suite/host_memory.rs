//! The host never sees torn or unfinished data.

use hip::{Advice, ErrorKind, Location, ManagedBuffer, PinnedBuffer};
use testkit::{Outcome, assert_error};

use crate::support::{Gate, stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_read_guard_waits_for_writes,
        a_write_guard_waits_for_reads,
        a_forgotten_guard_changes_nothing,
        isolated(a_guard_waits_only_for_its_range),
        borrowed_slices_are_done_with_on_return,
        registered_vectors_work,
        uncached_memory_works,
        managed_memory_works,
        managed_memory_takes_prefetch_and_advice,
        cpu_only(a_failed_transfer_is_done_with_its_slice_too),
        isolated(poisoned_results_reach_no_host),
    ]
}

const LEN: usize = 1 << 12;

fn a_read_guard_waits_for_writes() -> Outcome {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&stream.device(), LEN)?;
    assert_eq!(*pinned.read()?, [0; LEN]);
    let source = stream.full(LEN, 3)?;
    stream.copy(&source, &mut pinned)?;
    assert_eq!(*pinned.read()?, [3; LEN]);
    assert_error(pinned.read_range(..=LEN), ErrorKind::OutOfBounds, &[]);
    Ok(())
}

fn a_write_guard_waits_for_reads() -> Outcome {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::from_slice(&stream.device(), &[1u32; LEN])?;
    let mut target = stream.zeros(LEN)?;
    stream.copy(&pinned, &mut target)?;
    pinned.write()?.fill(2);
    assert_eq!(stream.download(&target)?, [1; LEN]);
    Ok(())
}

fn a_forgotten_guard_changes_nothing() -> Outcome {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&stream.device(), LEN)?;
    std::mem::forget(pinned.write()?);
    stream.fill(&mut pinned, 4)?;
    assert_eq!(*pinned.read()?, [4; LEN]);
    Ok(())
}

fn a_guard_waits_only_for_its_range() -> Outcome {
    let [a, b] = streams()?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&a.device(), 4)?;
    let ones = b.upload(&[1; 2])?;
    b.copy(&ones, pinned.slice_mut(..2)?)?;
    let gate = Gate::close(&a)?;
    a.copy(&ones, pinned.slice_mut(2..)?)?;
    pinned.write_range(..2)?[0] += 1;
    gate.open();
    assert_eq!(*pinned.read()?, [2, 1, 1, 1]);
    Ok(())
}

/// HIP's copies are asynchronous if a plain slice happens to lie in pinned memory.
fn borrowed_slices_are_done_with_on_return() -> Outcome {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::from_slice(&stream.device(), &[1u32; LEN])?;
    let mut values = pinned.write()?;
    let uploaded = stream.upload(&values)?;
    values.fill(2);
    stream.download_into(&uploaded, &mut values)?;
    assert_eq!(*values, [1; LEN]);
    Ok(())
}

fn check_host_buffer<M: hip::storage::HostMemory>(
    mut buffer: hip::Span<u32, hip::storage::Owned<M>>,
) -> Outcome {
    let stream = stream()?;
    buffer.write()?.copy_from_slice(&[1, 2, 3, 4]);
    let mut copy = stream.zeros(4)?;
    stream.copy(&buffer, &mut copy)?;
    stream.fill(buffer.slice_mut(1..3)?, 9)?;
    assert_eq!(*buffer.read_range(1..)?, [9, 9, 4]);
    assert_eq!(stream.download(&copy)?, [1, 2, 3, 4]);
    Ok(())
}

fn registered_vectors_work() -> Outcome {
    let device = hip::Device::best()?;
    let values = vec![5u32; 4];
    let address = values.as_ptr();
    let buffer = PinnedBuffer::register(&device, values).map_err(|(_, error)| error)?;
    assert_eq!(
        (buffer.read()?.as_ptr(), &*buffer.read()?),
        (address, &[5; 4][..])
    );
    let (buffer, error) = buffer.into_raw().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    check_host_buffer(buffer)
}

fn uncached_memory_works() -> Outcome {
    let device = hip::Device::best()?;
    check_host_buffer(PinnedBuffer::zeros_uncached(&device, 4)?)?;
    check_host_buffer(
        PinnedBuffer::register_uncached(&device, vec![0; 4]).map_err(|(_, error)| error)?,
    )
}

fn managed_memory_works() -> Outcome {
    let buffer = ManagedBuffer::from_slice(&hip::Device::best()?, &[6; 4])?;
    assert_eq!(*buffer.read()?, [6; 4]);
    check_host_buffer(buffer)
}

fn managed_memory_takes_prefetch_and_advice() -> Outcome {
    let stream = stream()?;
    let there = Location::Device(stream.device());
    let mut buffer = ManagedBuffer::<u32>::zeros(&stream.device(), LEN)?;
    assert_eq!(*buffer.read()?, [0; LEN]);
    for on in [true, false] {
        buffer.advise(.., Advice::ReadMostly(on))?;
        buffer.advise(.., Advice::PreferredLocation(on.then_some(there)))?;
        buffer.advise(.., Advice::AccessedBy(there, on))?;
    }
    buffer.prefetch(&stream, .., there)?;
    stream.fill(&mut buffer, 8)?;
    buffer.prefetch(&stream, 1.., Location::Host)?;
    assert_eq!(*buffer.read()?, [8; LEN]);
    assert_error(
        buffer.prefetch(&stream, ..=LEN, there),
        ErrorKind::OutOfBounds,
        &[],
    );
    Ok(())
}

fn a_failed_transfer_is_done_with_its_slice_too() -> Outcome {
    let stream = stream()?;
    let batch = hip::Batch::<u8>::zeros(&stream, 3, 3, 3)?;
    let corner = batch.view().narrow(1, ..2)?.narrow(2, ..2)?;
    let mut pinned = PinnedBuffer::zeros(&stream.device(), corner.len())?;
    for (call, nth) in [("hipMemcpy2DAsync", 1), ("hipStreamSynchronize", 0)] {
        rocm_cpu::fail_call(call, nth, hip::sys::hipError_t::hipErrorInvalidValue.0);
        stream
            .download_into(corner, &mut pinned.write()?)
            .unwrap_err();
        assert_eq!(rocm_cpu::pending_work(), 0, "after {call} failed");
    }
    Ok(())
}

fn poisoned_results_reach_no_host() -> Outcome {
    let stream = stream()?;
    let pinned = PinnedBuffer::<u8>::zeros(&stream.device(), 1)?;
    hip::interop::poison(hip::Error::new(ErrorKind::Timeout, "cut short"));
    assert_error(pinned.read(), ErrorKind::Timeout, &["cut short"]);
    assert_error(stream.download(&pinned), ErrorKind::Timeout, &["cut short"]);
    assert!(hip::interop::take_poison().is_some());
    Ok(pinned.read().map(drop)?)
}
