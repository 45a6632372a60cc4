//! The same tests for every platform.

mod allocations;
mod deadlines;
mod defects;
mod misuse;
mod ordering;
mod processes;
mod values;
mod world;

use hip::Device;
use testkit::Test;

/// Makes the CPU device pose as `count` GPUs in each of `tests`.
fn with_devices(count: usize, arch: &str, tests: Vec<Test>) -> Vec<Test> {
    let devices = vec![arch; count].join(",");
    let pose = |test: Test| test.env("ROCM_RS_CPU_DEVICES", &devices);
    tests.into_iter().map(pose).collect()
}

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    rccl::version()?;
    Ok(Device::best()?.properties().arch.clone())
}

fn main() {
    processes::run_if_rank();
    let tests = [
        values::tests(),
        allocations::tests(),
        misuse::tests(),
        ordering::tests(),
        deadlines::tests(),
        processes::tests(),
        defects::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
