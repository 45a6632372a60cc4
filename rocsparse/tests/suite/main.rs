//! rocSPARSE against the reference, and under misuse.

mod building;
mod defects;
mod graphs;
mod hard;
mod misuse;
mod overwriting;
mod products;
mod recorded;
mod solves;
mod support;
mod vectors;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    let groups = [
        building::tests(),
        defects::tests(),
        products::tests(),
        overwriting::tests(),
        solves::tests(),
        vectors::tests(),
        graphs::tests(),
        hard::tests(),
        misuse::tests(),
        recorded::tests(),
    ];
    let probe = || hip::Device::best().map(|device| device.properties().arch.clone());
    testkit::main(include_str!("skips.txt"), probe, groups)
}
