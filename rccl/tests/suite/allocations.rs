//! Use of the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::time::Duration;

use rccl::Collectives;
use rccl::Reduction::Sum;
use testkit::{CountingAllocator, Outcome, Test, tests};

use crate::with_devices;
use crate::world::pair;

/// Counts what is not the CPU device's own.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: both allocators are `System`.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe {
            match rocm_cpu::current_call() {
                Some(_) => System.alloc(layout),
                None => CountingAllocator.alloc(layout),
            }
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub(crate) fn tests() -> Vec<Test> {
    with_devices(
        2,
        "gfx942",
        tests![cpu_only(the_steady_state_allocates_nothing)],
    )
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
