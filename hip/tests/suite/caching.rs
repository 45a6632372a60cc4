//! The caching allocator.

use hip::interop::{Resource, allocating, output, staging_buffer};
use hip::{Buffer, ErrorKind, Stream, call, sys};
use rocm_cpu::{Pose, ReportKind, calls};
use testkit::{Outcome, assert_error};

use crate::support::{Gate, event_calls, stream, streams};

const MIB: usize = 1 << 20;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        cpu_only(a_steady_loop_makes_no_call_and_does_not_wait),
        reused_memory_never_overtakes_its_readers,
        isolated(a_block_that_another_stream_holds_up_is_passed_over),
        cpu_only(a_block_is_reused_once_the_other_stream_is_done),
        cpu_only(another_stream_follows_the_last_owner),
        isolated(memory_is_reused_behind_blocking_work),
        cpu_only(the_limit_holds_and_the_oldest_go_first),
        cpu_only(the_limit_holds_again_after_blocking_work),
        isolated(the_cache_can_be_read_and_emptied),
        isolated(a_full_device_takes_back_every_streams_blocks),
        cpu_only(a_library_gets_the_cached_memory),
        cpu_only(a_capture_gets_the_cached_memory),
        cpu_only(nothing_outlives_its_stream),
        cpu_only(a_cached_block_is_still_checked),
        a_capture_reuses_its_own_temporaries,
        isolated(a_graph_does_not_wait_for_a_dropped_buffer),
        cpu_only(exported_memory_is_not_reused),
        cpu_only(a_staging_buffer_waits_for_its_last_owner),
        cpu_only(a_variable_sets_the_limit),
        cpu_only(a_limit_that_is_no_number_is_refused),
    ]
}

fn cached(stream: &Stream) -> hip::Result<usize> {
    Ok(stream.device().memory_info()?.cached)
}

fn a_steady_loop_makes_no_call_and_does_not_wait() -> Outcome {
    let stream = stream()?;
    for step in 0..100 {
        drop((
            stream.zeros::<u8>(4000 + step % 90)?,
            stream.zeros::<u8>(9)?,
        ));
    }
    assert_eq!(["hipMalloc", "hipFree"].map(calls), [2, 0]);
    assert_eq!(event_calls() + calls("hipStreamSynchronize"), 0);
    Ok(())
}

fn reused_memory_never_overtakes_its_readers() -> Outcome {
    let [a, b] = streams()?;
    let mut results = a.zeros::<u32>(60)?;
    for (index, result) in results.chunks_mut(1)?.enumerate() {
        let temporary = a.full(64 << (index % 2), index as u32)?;
        [&a, &a, &b][index % 3].copy(temporary.slice(..1)?, result)?;
    }
    assert_eq!(b.download(&results)?, Vec::from_iter(0..60));
    Ok(())
}

fn a_block_that_another_stream_holds_up_is_passed_over() -> Outcome {
    let [a, b] = streams()?;
    let (block, mut result) = (a.full(4, 1u32)?, a.zeros::<u32>(4)?);
    let gate = Gate::close(&b)?;
    b.copy(&block, &mut result)?;
    drop(block);
    assert_eq!(a.download(&a.full(4, 9u32)?)?, [9; 4]);
    gate.open();
    assert_eq!(b.download(&result)?, [1; 4]);
    Ok(())
}

/// Only the device knows that the copy is done, since the wait goes past these crates.
fn a_block_is_reused_once_the_other_stream_is_done() -> Outcome {
    let [a, b] = streams()?;
    let (block, mut result) = (a.full(4, 1u32)?, a.zeros::<u32>(4)?);
    b.copy(&block, &mut result)?;
    let (start, _event) = (block.as_raw(), b.record()?);
    drop(block);
    // SAFETY: the stream is alive.
    unsafe { call!(sys::hipStreamSynchronize(b.as_raw())) }?;
    assert_eq!(a.zeros::<u32>(4)?.as_raw(), start);
    Ok(())
}

fn another_stream_follows_the_last_owner() -> Outcome {
    let [a, b] = streams()?;
    drop(a.full(4, 1u8)?);
    // SAFETY: the fill writes it.
    let mut block = unsafe { a.uninit(4) }?;
    b.fill(&mut block, 2u8)?;
    assert_eq!(["hipMalloc", "hipStreamWaitEvent"].map(calls), [1, 1]);
    assert_eq!(a.download(&block)?, [2; 4]);
    Ok(())
}

/// Nothing can be freed behind a collective, so a loop that did not reuse would run out.
fn memory_is_reused_behind_blocking_work() -> Outcome {
    let [a, b] = streams()?;
    let first = b.zeros::<u8>(MIB)?.as_raw();
    let gate = Gate::close(&a)?;
    for _ in 0..5000 {
        // SAFETY: nothing reads it.
        assert_eq!(unsafe { b.uninit::<u8>(MIB) }?.as_raw(), first);
    }
    gate.open();
    Ok(a.synchronize()?)
}

fn the_limit_holds_and_the_oldest_go_first() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(32 * MIB)]);
    let stream = stream()?;
    for size in [4, 1, 2, 3] {
        drop(stream.zeros::<u8>(size * MIB)?);
    }
    assert_eq!(cached(&stream)?, 6 * MIB);
    drop(stream.zeros::<u8>(9 * MIB)?);
    assert_eq!(
        cached(&stream)?,
        6 * MIB,
        "one past the limit evicts no other"
    );
    stream.device().set_cache_limit(3 * MIB)?;
    assert_eq!(cached(&stream)?, 3 * MIB);

    let many: hip::Result<Vec<_>> = (0..4200).map(|_| stream.zeros::<u8>(256)).collect();
    drop(many?);
    assert_eq!(cached(&stream)?, 4096 * 256);
    Ok(())
}

fn the_limit_holds_again_after_blocking_work() -> Outcome {
    let stream = stream()?;
    stream.device().set_cache_limit(MIB)?;
    let gate = Gate::close(&stream)?;
    (0..9).try_for_each(|_| stream.zeros::<u8>(2 * MIB).map(drop))?;
    assert_eq!(["hipMalloc", "hipFree"].map(calls), [1, 0]);
    gate.open();
    stream.synchronize()?;
    assert_eq!(calls("hipFree"), 1);
    Ok(())
}

fn the_cache_can_be_read_and_emptied() -> Outcome {
    let stream = stream()?;
    let (kept, dropped) = (stream.full(4, 7u8)?, stream.zeros::<u8>(MIB)?);
    drop(dropped);
    assert_eq!(cached(&stream)?, MIB);
    stream.device().empty_cache();
    assert_eq!(cached(&stream)?, 0);
    assert_eq!(stream.download(&kept)?, [7; 4]);
    Ok(())
}

fn a_full_device_takes_back_every_streams_blocks() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(64 * MIB)]);
    let [a, b] = streams()?;
    let tenth = a.device().memory_info()?.free / 10;
    drop((a.zeros::<u8>(tenth)?, b.zeros::<u8>(tenth)?));
    assert!(cached(&a)? >= 2 * tenth);
    let large = a.full(9 * tenth, 7u8)?;
    assert_eq!((a.download(large.slice(..1)?)?, cached(&a)?), (vec![7], 0));
    Ok(())
}

/// Allocates and frees as a library would, behind the allocator's back.
fn allocate_directly(bytes: usize) -> hip::Result<()> {
    // SAFETY: on success the first call has stored an allocation, which nothing else uses.
    unsafe {
        let start = output(|out| call!(sys::hipMalloc(out, bytes)))?;
        call!(sys::hipFree(start))
    }
}

fn a_library_gets_the_cached_memory() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(64 * MIB)]);
    let stream = stream()?;
    drop(stream.zeros::<u8>(10 * MIB)?);
    assert_error(allocate_directly(60 * MIB), ErrorKind::OutOfMemory, &[]);
    allocating(|| allocate_directly(60 * MIB))?;
    drop(stream.zeros::<u8>(10 * MIB)?);
    Resource::create(&stream.device(), "a plan", || allocate_directly(60 * MIB))?;
    Ok(())
}

fn a_capture_gets_the_cached_memory() -> Outcome {
    let stream = stream()?;
    let total = stream.device().memory_info()?.total;
    // SAFETY: nothing reads them.
    let allocate = |bytes| unsafe { stream.uninit::<u8>(bytes) }.map(drop);
    allocate(total / 8)?;
    stream.capture(|| allocate(total - total / 16))?;
    Ok(())
}

fn nothing_outlives_its_stream() -> Outcome {
    let stream = stream()?;
    let (early, late) = (stream.zeros::<u8>(8)?, stream.zeros::<u8>(8)?);
    // SAFETY: nothing reads it.
    drop((early, unsafe { staging_buffer::<u8>(&stream, 8) }?, stream));
    assert_eq!(rocm_cpu::leaks().len(), 1);
    drop(late);
    assert_eq!(rocm_cpu::leaks(), []);
    Ok(())
}

fn a_cached_block_is_still_checked() -> Outcome {
    let stream = stream()?;
    let report_of = |start: *mut u8, len| {
        // SAFETY: it is wrong on purpose, and the CPU device refuses it.
        let set = unsafe { call!(sys::hipMemsetAsync(start.cast(), 0, len, stream.as_raw())) };
        assert!(set.is_err());
        Vec::from_iter(rocm_cpu::take_reports().iter().map(rocm_cpu::Report::kind))
    };
    let start = stream.full(200, 1u8)?.as_raw();
    assert_eq!(report_of(start, 1), [ReportKind::UseAfterFree]);
    // SAFETY: the CPU device gives new memory a value.
    let next = unsafe { stream.uninit::<u8>(100) }?;
    assert_eq!(next.as_raw(), start);
    assert_eq!(report_of(start, 101), [ReportKind::OutOfRange]);
    assert_eq!(stream.download(&next)?, [0xFF; 100]);
    Ok(())
}

fn a_capture_reuses_its_own_temporaries() -> Outcome {
    let [a, b] = streams()?;
    let mut results = a.zeros::<u32>(6)?;
    let (mut starts, mut kept) = (Vec::new(), Vec::<Buffer<u32>>::new());
    let graph = a.capture(|| {
        for (index, result) in results.chunks_mut(1)?.enumerate() {
            let temporary = a.full(64, index as u32)?;
            [&a, &b][usize::from(index == 3)].copy(temporary.slice(..1)?, result)?;
            starts.push(temporary.as_raw());
            kept.extend((index == 1).then_some(temporary));
        }
        Ok(())
    })?;
    // A new block follows the one that is kept, and the one that another stream has read.
    let is_reused = Vec::from_iter(starts.windows(2).map(|pair| pair[0] == pair[1]));
    assert_eq!(is_reused, [true, false, true, false, true]);
    let _outside = a.full(64, 9u32)?;
    (0..2).try_for_each(|_| graph.replay(&b))?;
    assert_eq!(a.download(&results)?, [0, 1, 2, 3, 4, 5]);
    assert_eq!(a.download(&kept[0])?, [1; 64]);
    Ok(())
}

fn a_graph_does_not_wait_for_a_dropped_buffer() -> Outcome {
    let [a, b] = streams()?;
    let (mut dropped, mut result) = (a.zeros::<u32>(4)?, b.zeros::<u32>(4)?);
    let gate = Gate::close(&a)?;
    a.fill(&mut dropped, 1)?;
    drop(dropped);
    let graph = a.capture(|| a.copy(&a.full(4, 2)?, &mut result))?;
    graph.replay(&b)?;
    assert_eq!(b.download(&result)?, [2; 4]);
    gate.open();
    Ok(())
}

/// The CPU device exports nothing, but a failed attempt counts too.
fn exported_memory_is_not_reused() -> Outcome {
    let stream = stream()?;
    // SAFETY: nobody gets a descriptor.
    drop(unsafe { stream.zeros::<u8>(8)?.export_dma_buf() });
    assert_eq!((calls("hipFree"), cached(&stream)?), (1, 0));
    Ok(())
}

fn a_staging_buffer_waits_for_its_last_owner() -> Outcome {
    let stream = stream()?;
    let mut targets = [stream.zeros::<u8>(4)?, stream.zeros(4)?];
    for (value, target) in (1..).zip(&mut targets) {
        // SAFETY: it is written before the copy reads it.
        let mut staging = unsafe { staging_buffer::<u8>(&stream, 4) }?;
        staging.write()?.fill(value);
        stream.copy(&staging, target)?;
    }
    assert_eq!(calls("hipHostMalloc"), 1);
    assert_eq!(stream.download(&targets[0])?, [1; 4]);
    Ok(())
}

fn with_limit(text: &str) -> hip::Result<Stream> {
    // SAFETY: the test has a process of its own, with no other thread that reads the environment.
    unsafe { std::env::set_var("ROCM_RS_MEMORY_CACHE_BYTES", text) };
    stream()
}

fn a_variable_sets_the_limit() -> Outcome {
    let stream = with_limit(" 0\r")?;
    drop(stream.zeros::<u8>(8)?);
    assert_eq!(calls("hipFree"), 1);
    Ok(())
}

fn a_limit_that_is_no_number_is_refused() -> Outcome {
    let refused = with_limit("1GB")?.zeros::<u8>(8);
    assert_error(refused, ErrorKind::InvalidArgument, &["CACHE_BYTES", "1GB"]);
    Ok(())
}
