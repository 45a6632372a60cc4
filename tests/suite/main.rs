//! Tests that span the crates.

mod hangs;
mod programs;
mod sizes;

/// The tour's jobs, one for each library that runs kernels on one GPU.
#[path = "../../examples/tour"]
mod stops {
    mod hipblaslt;
    mod kernels;
    mod miopen;
    mod rocblas;
    mod rocfft;
    mod rocrand;
    mod rocsolver;
    mod rocsparse;

    pub(crate) type Stop = fn(&rocm::hip::Stream) -> crate::Outcome<String>;

    pub(crate) const ALL: [(&str, Stop); 8] = [
        ("hipblaslt", hipblaslt::run),
        ("kernels", kernels::run),
        ("miopen", miopen::run),
        ("rocblas", rocblas::run),
        ("rocfft", rocfft::run),
        ("rocrand", rocrand::run),
        ("rocsolver", rocsolver::run),
        ("rocsparse", rocsparse::run),
    ];
}

/// What the tour's jobs return.
type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn main() {
    let probe = || Ok(rocm::hip::Device::best()?.properties().arch.clone());
    let tests = [hangs::tests(), programs::tests(), sizes::tests()];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
