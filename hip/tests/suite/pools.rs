//! Stream-ordered allocation.

use hip::{ErrorKind, MemoryPool};
use testkit::{Outcome, assert_error};

use crate::support::{Gate, stream, streams, two_devices};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        reuse_never_overtakes_a_reader,
        isolated(a_late_reader_keeps_its_block),
        buffers_outlive_their_pool_and_stream,
        usage_follows_buffers_and_trimming,
        isolated(a_full_device_takes_back_what_pools_keep),
        cpu_only(also_once_blocking_work_is_done),
        isolated(neither_allocation_nor_drop_waits),
        cpu_only(a_steady_loop_makes_no_allocation_call),
        cpu_only(few_blocks_and_bytes_stay_at_hand),
        pool_buffers_work_with_graphs,
        two_devices_cannot_share_a_pool,
        cpu_only(other_streams_follow_a_blocks_allocation_and_last_owner),
        cpu_only(hip_cannot_lend_a_block_that_is_in_use),
        cpu_only(frees_wait_for_blocking_work),
    ]
}

fn reuse_never_overtakes_a_reader() -> Outcome {
    let [a, b] = streams()?;
    let pool = MemoryPool::new(&a.device())?;
    let mut results = a.zeros::<u32>(120)?;
    let mut held = Vec::new();
    // Enough at once that some blocks go back to HIP, and readers on both streams.
    for (index, result) in results.chunks_mut(1)?.enumerate() {
        let scratch = pool.full(&a, (4 + index % 4) << (6 + index / 4 % 5), index as u32)?;
        [&a, &a, &a, &a, &a, &b][index % 6].copy(scratch.slice(..1)?, result)?;
        held.push(scratch);
        if index >= 90 {
            held.clear();
        }
    }
    assert_eq!(b.download(&results)?, Vec::from_iter(0..120));
    Ok(())
}

fn a_late_reader_keeps_its_block() -> Outcome {
    let [a, b] = streams()?;
    let pool = MemoryPool::new(&a.device())?;
    let (block, mut result) = (pool.full(&a, 4, 1u32)?, a.zeros::<u32>(4)?);
    let gate = Gate::close(&b)?;
    b.copy(&block, &mut result)?;
    drop(block);
    let next = pool.full(&a, 4, 9u32)?;
    assert_eq!(a.download(&next)?, [9; 4]);
    gate.open();
    assert_eq!(b.download(&result)?, [1; 4]);
    Ok(())
}

fn buffers_outlive_their_pool_and_stream() -> Outcome {
    let [a, b] = streams()?;
    let buffer = MemoryPool::new(&a.device())?.upload(&a, &[1u8, 2])?;
    drop(a);
    let (buffer, error) = buffer.into_raw().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(b.download(&buffer)?, [1, 2]);
    Ok(())
}

fn usage_follows_buffers_and_trimming() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    let buffer = pool.zeros::<u8>(&stream, 1 << 16)?;
    let usage = pool.usage()?;
    assert!(
        usage.used >= 1 << 16 && usage.reserved >= usage.used,
        "{usage:?}"
    );
    drop(buffer);
    stream.synchronize()?;
    assert_eq!(pool.usage()?.used, 0);
    pool.trim(0)?;
    assert_eq!(pool.usage()?.reserved, 0);
    assert_error(
        pool.zeros::<u8>(&stream, 1 << 50),
        ErrorKind::OutOfMemory,
        &[],
    );
    Ok(())
}

fn a_full_device_takes_back_what_pools_keep() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942().memory(64 << 20)]);
    let stream = stream()?;
    let device = stream.device();
    let [first, second] = [MemoryPool::new(&device)?, MemoryPool::new(&device)?];
    let tenth = device.memory_info()?.free / 10;
    drop(first.zeros::<u8>(&stream, 8 * tenth)?);
    drop(first.zeros::<u8>(&stream, 6 * tenth)?);
    drop(second.zeros::<u8>(&stream, 6 * tenth)?);
    let plain = stream.full(6 * tenth, 7u8)?;
    assert_eq!(stream.download(plain.slice(..1)?)?, [7]);
    assert_eq!([first.usage()?.reserved, second.usage()?.reserved], [0, 0]);
    Ok(())
}

fn also_once_blocking_work_is_done() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942().memory(64 << 20)]);
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    let first = pool.zeros::<u8>(&stream, 40 << 20)?;
    let gate = Gate::close(&stream)?;
    drop(first);
    let opener = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        gate.open();
    });
    let second = pool.full(&stream, 39 << 20, 7u8)?;
    opener.join().expect("the gate opens");
    assert_eq!(stream.download(second.slice(..1)?)?, [7]);
    Ok(())
}

fn neither_allocation_nor_drop_waits() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    drop(pool.upload(&stream, &[0u8])?);
    let gate = Gate::close(&stream)?;
    for len in 1..20 {
        drop(pool.zeros::<u8>(&stream, 1 << len)?);
    }
    let many: Result<Vec<_>, _> = (0..70).map(|_| pool.zeros::<u8>(&stream, 1)).collect();
    drop(many?);
    gate.open();
    Ok(stream.synchronize()?)
}

fn a_steady_loop_makes_no_allocation_call() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    for _ in 0..100 {
        drop((
            pool.zeros::<f32>(&stream, 10)?,
            pool.zeros::<f32>(&stream, 200)?,
        ));
    }
    assert_eq!(
        ["hipMallocFromPoolAsync", "hipFreeAsync"].map(rocm_cpu::calls),
        [2, 0]
    );
    assert_eq!(crate::support::event_calls(), 0);
    Ok(())
}

fn few_blocks_and_bytes_stay_at_hand() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    let frees_after = |count, bytes| -> hip::Result<_> {
        // SAFETY: nothing reads them.
        let buffers = (0..count).map(|_| unsafe { pool.uninit::<u8>(&stream, bytes) });
        drop(buffers.collect::<hip::Result<Vec<_>>>()?);
        Ok(rocm_cpu::calls("hipFreeAsync"))
    };
    assert_eq!(frees_after(65, 1)?, 1);
    // Past 256 MiB, blocks stay only until HIP is asked for another.
    assert_eq!(frees_after(3, 100 << 20)?, 4);
    assert_eq!(frees_after(3, 100 << 20)?, 4);
    let allocations = rocm_cpu::calls("hipMallocFromPoolAsync");
    assert_eq!((allocations, frees_after(1, 1 << 20)?), (68, 66));
    // Nothing stays past the release threshold.
    pool.set_release_threshold(0)?;
    assert_eq!(frees_after(1, 1)?, 70);
    stream.synchronize()?;
    assert_eq!(pool.usage()?.used, 0);
    Ok(())
}

fn pool_buffers_work_with_graphs() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    let (source, mut target) = (pool.full(&stream, 4, 1u32)?, stream.zeros(4)?);
    let graph = stream.capture(|| {
        let mut scratch = pool.zeros(&stream, 4)?;
        stream.copy(&source, &mut scratch)?;
        stream.copy(&scratch, &mut target)
    })?;
    drop(source);
    let _reuse = pool.full(&stream, 4, 9u32)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&target)?, [1; 4]);
    Ok(())
}

fn two_devices_cannot_share_a_pool() -> Outcome {
    let [first, second] = two_devices()?;
    let refused = MemoryPool::new(&first)?.zeros::<u8>(&second.new_stream()?, 1);
    assert_error(refused, ErrorKind::WrongDevice, &[]);
    Ok(())
}

fn other_streams_follow_a_blocks_allocation_and_last_owner() -> Outcome {
    let [a, b] = streams()?;
    let pool = MemoryPool::new(&a.device())?;
    drop(pool.full(&a, 4, 1u8)?);
    for waits in [1, 2] {
        // SAFETY: nothing reads it.
        let mut block = unsafe { pool.uninit(&a, 4) }?;
        b.fill(&mut block, 2u8)?;
        assert_eq!(rocm_cpu::calls("hipStreamWaitEvent"), waits);
        std::mem::forget(block);
    }
    Ok(())
}

/// HIP reuses a block at once on the stream that allocated it, and on any that waits for that one.
fn hip_cannot_lend_a_block_that_is_in_use() -> Outcome {
    let [a, b] = streams()?;
    let pool = MemoryPool::new(&a.device())?;
    let (block, mut result) = (pool.full(&a, 4, 1u8)?, a.zeros::<u8>(4)?);
    b.copy(&block, &mut result)?;
    drop(block);
    a.synchronize()?;
    assert_eq!(rocm_cpu::pending_work(), 0, "the reader was overtaken");

    let policy = hip::sys::hipMemPoolAttr::hipMemPoolReuseFollowEventDependencies;
    let (raw, mut follows) = (pool.as_raw(), 1i32);
    let out = (&raw mut follows).cast();
    // SAFETY: the pool is alive, and this attribute is an `int`.
    unsafe { hip::call!(hip::sys::hipMemPoolGetAttribute(raw, policy, out)) }?;
    assert_eq!(follows, 0);
    Ok(())
}

/// `hipFreeAsync` waits for the block's previous free, and for others when memory is short.
fn frees_wait_for_blocking_work() -> Outcome {
    let stream = stream()?;
    let pool = MemoryPool::new(&stream.device())?;
    let gate = Gate::close(&stream)?;
    let many: Result<Vec<_>, _> = (0..70).map(|_| pool.zeros::<u8>(&stream, 1)).collect();
    drop(many?);
    assert_eq!(rocm_cpu::calls("hipFreeAsync"), 0);
    gate.open();
    stream.synchronize()?;
    assert!(rocm_cpu::calls("hipFreeAsync") > 0);
    Ok(())
}
