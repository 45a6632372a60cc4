//! rocBLAS's tests, which are the same on every platform.

mod data;
mod detours;
mod fresh;
mod handle;
mod hard;
mod kernels;
mod level1;
mod level2;
mod level3;
mod parts;
mod recorded;
mod special;
mod trial;

use hip::{Device, Stream};
use rocblas::Blas;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn start() -> hip::Result<(Stream, Blas)> {
    let stream = Device::best()?.new_stream()?;
    let blas = Blas::new(&stream)?;
    Ok((stream, blas))
}

fn main() {
    let probe = || Ok(Device::best()?.properties().arch.clone());
    let routines = [level1::routines(), level2::routines(), level3::routines()].concat();
    let tests = [
        trial::tests(routines),
        special::tests(),
        fresh::tests(),
        parts::tests(),
        detours::tests(),
        hard::tests(),
        recorded::tests(),
        handle::tests(),
        kernels::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
