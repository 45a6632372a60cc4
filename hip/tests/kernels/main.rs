//! Users' own kernels: compiling, caching, loading and launching them.

mod language;
mod support;
mod waves;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn probe() -> hip::Result<String> {
    Ok(hip::Device::best()?.properties().arch.clone())
}

fn main() {
    let groups = [language::tests(), waves::tests()];
    testkit::main(include_str!("skips.txt"), probe, groups)
}
