//! Tests that span the crates.

mod programs;
mod sizes;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    let probe = || Ok(rocm::hip::Device::best()?.properties().arch.clone());
    testkit::main(
        include_str!("skips.txt"),
        probe,
        [programs::tests(), sizes::tests()],
    )
}
