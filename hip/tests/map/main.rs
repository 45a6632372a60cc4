//! Kernels written as closures, and quantisation on the device.

mod axes;
mod casts;
mod elementwise;
mod expressions;
mod fresh;
mod hard;
mod hostile;
mod large;
mod misuse;
mod numbers;
mod primitives;
mod programs;
mod quantize;
mod random;
mod reductions;
mod rows;
mod rules;
mod sinks;
mod slabs;
mod sorting;
mod support;
mod targets;
mod workloads;

// `workloads` finds it here, and at the same place in the benchmarks.
#[expect(clippy::single_component_path_imports)]
use hip;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    let groups = [
        axes::tests(),
        casts::tests(),
        elementwise::tests(),
        expressions::tests(),
        fresh::tests(),
        hard::tests(),
        hostile::tests(),
        large::tests(),
        misuse::tests(),
        numbers::tests(),
        primitives::tests(),
        programs::tests(),
        quantize::tests(),
        random::tests(),
        reductions::tests(),
        rows::tests(),
        rules::tests(),
        sinks::tests(),
        slabs::tests(),
        sorting::tests(),
        targets::tests(),
    ];
    let probe = || Ok(hip::Device::best()?.properties().arch.clone());
    testkit::main(include_str!("skips.txt"), probe, groups)
}
