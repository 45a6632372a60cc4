//! Use of the heap and of device memory.

use std::time::Duration;

use hip::{Buffer, Device};
use rccl::Reduction::Sum;
use rccl::{Collectives, Communicator};
use rocm_cpu::{Pose, calls};
use testkit::{CountingAllocator, Outcome, Test, tests};

use crate::with_devices;
use crate::world::pair;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

pub(crate) fn tests() -> Vec<Test> {
    let tests = tests![
        cpu_only(the_steady_state_allocates_nothing),
        cpu_only(temporaries_are_reused_while_a_collective_is_in_flight),
        cpu_only(joining_empties_the_cache),
    ];
    with_devices(2, "gfx942", tests)
}

fn the_steady_state_allocates_nothing() -> Outcome {
    let [a, b] = &pair(Duration::from_secs(30))?;
    let (mut x, mut y) = (a.stream().zeros::<f32>(4)?, b.stream().zeros::<f32>(4)?);
    let mut steps = |count| {
        (0..count).try_for_each(|_| {
            rccl::group(|group| {
                group.on(a).all_reduce_in_place(&mut x, Sum)?;
                group.on(b).all_reduce_in_place(&mut y, Sum)
            })?;
            a.synchronize().and(b.synchronize())
        })
    };
    steps(100)?;
    let before = CountingAllocator::allocations();
    steps(20)?;
    assert_eq!(CountingAllocator::allocations(), before);
    Ok(())
}

/// Rank 0 stays one collective ahead of rank 1, so there is never a moment at which `hipFree` could
/// return. The temporaries add up to many times the memory of a device.
fn temporaries_are_reused_while_a_collective_is_in_flight() -> Outcome {
    const LEN: usize = 8 << 10;
    rocm_cpu::pose(&[0, 1].map(|_| Pose::gfx942().memory(512 << 10)));
    let [a, b] = &pair(Duration::from_secs(60))?;
    let (mut x, mut y) = (a.stream().zeros::<u32>(1)?, b.stream().zeros::<u32>(1)?);
    let step = |rank: &Communicator, number: u32, sum: &mut Buffer<u32>| {
        let activations = rank.stream().full(LEN, number)?;
        let mut gradient = rank.stream().zeros::<u32>(LEN)?;
        rank.stream().copy(&activations, &mut gradient)?;
        rank.all_reduce(gradient.slice(LEN - 1..)?, sum, Sum)
    };
    step(a, 0, &mut x)?;
    for number in 0..100 {
        step(a, number + 1, &mut x)?;
        step(b, number, &mut y)?;
        assert_eq!(b.stream().download(&y)?, [2 * number]);
    }
    // Each rank has its sum and two temporaries.
    assert_eq!((calls("hipMalloc"), calls("hipFree")), (6, 0));
    step(b, 100, &mut y)?;
    assert_eq!(a.stream().download(&x)?, [200]);
    Ok(())
}

fn joining_empties_the_cache() -> Outcome {
    let stream = Device::new(1)?.new_stream()?;
    drop(stream.zeros::<u8>(4096)?);
    assert_eq!(stream.device().memory_info()?.cached, 4096);
    let _ranks = pair(Duration::from_secs(30))?;
    assert_eq!(stream.device().memory_info()?.cached, 0);
    Ok(())
}
