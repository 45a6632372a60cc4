//! Devices, streams, memory, ordering, graphs and futures, on every platform.

mod alive;
mod allocation;
mod caching;
mod callbacks;
mod devices;
mod failures;
mod futures;
mod graphs;
mod host_memory;
mod ordering;
mod overhead;
mod pools;
mod raw;
mod reentry;
mod support;
mod transfers;
mod updates;
mod views;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    let probe = || Ok(hip::Device::best()?.properties().arch.clone());
    let groups = [
        alive::tests(),
        allocation::tests(),
        caching::tests(),
        callbacks::tests(),
        devices::tests(),
        failures::tests(),
        futures::tests(),
        graphs::tests(),
        host_memory::tests(),
        ordering::tests(),
        overhead::tests(),
        pools::tests(),
        raw::tests(),
        reentry::tests(),
        transfers::tests(),
        updates::tests(),
        views::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, groups)
}
