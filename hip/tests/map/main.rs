//! Kernels written as closures, and quantisation on the device.

mod casts;
mod elementwise;
mod expressions;
mod hard;
mod hostile;
mod misuse;
mod programs;
mod quantize;
mod reductions;
mod rows;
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
        casts::tests(),
        elementwise::tests(),
        expressions::tests(),
        hard::tests(),
        hostile::tests(),
        misuse::tests(),
        programs::tests(),
        quantize::tests(),
        reductions::tests(),
        rows::tests(),
        sorting::tests(),
        targets::tests(),
    ];
    let probe = || Ok(hip::Device::best()?.properties().arch.clone());
    testkit::main(include_str!("skips.txt"), probe, groups)
}
