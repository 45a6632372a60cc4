//! The same tests for every platform.

mod case;
mod epilogues;
mod failures;
mod fp8;
mod fresh;
mod hard;
mod large;
mod misuse;
mod mx;
mod plans;
mod products;
mod steps;
mod transforms;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn probe() -> hip::Result<String> {
    Ok(hip::Device::best()?.properties().arch.clone())
}

fn main() {
    let tests = [
        products::tests(),
        fresh::tests(),
        steps::tests(),
        epilogues::tests(),
        fp8::tests(),
        mx::tests(),
        plans::tests(),
        transforms::tests(),
        hard::tests(),
        large::tests(),
        misuse::tests(),
        failures::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
