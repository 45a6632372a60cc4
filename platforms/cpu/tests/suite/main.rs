//! The CPU device, through the C interface.
//!
//! Tests that are not `cpu_only` are correct programs and recoverable errors. They can run on
//! real ROCm too, to judge whether the CPU device agrees with it.

// A C call may be an argument of another.
#![allow(unused_unsafe)]

#[macro_use]
mod support;

mod blas;
mod capture;
mod controls;
mod reports;
mod runtime;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    rocm_core::platform::register(&rocm_cpu::PROVIDER);
    let groups = [
        runtime::tests(),
        capture::tests(),
        blas::tests(),
        reports::tests(),
        controls::tests(),
    ];
    testkit::main(include_str!("skips.txt"), support::architecture, groups)
}
