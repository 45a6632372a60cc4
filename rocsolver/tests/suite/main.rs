//! The same tests for every platform.

mod failures;
mod hard;
mod mismatch;
mod ordering;
mod recorded;
mod solutions;
mod spectra;
mod steps;
mod support;

use hip::{Device, ErrorKind, Platform};
use testkit::{Outcome, assert_error};

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    Ok(Device::best()?.properties().arch.clone())
}

fn is_there_or_says_why_not() -> Outcome {
    let solver = support::solver();
    if hip::platform::current()?.platform() == Platform::Nvidia {
        assert_error(solver, ErrorKind::Unsupported, &[]);
    } else if let Err(missing) = rocblas::check_kernels(&Device::best()?) {
        assert_error(solver, ErrorKind::MissingKernels, &[missing.message()]);
    } else {
        solver?;
        assert_eq!(rocsolver::version()?.0, 3);
    }
    Ok(())
}

fn main() {
    let tests = [
        testkit::tests![is_there_or_says_why_not],
        solutions::tests(),
        spectra::tests(),
        steps::tests(),
        failures::tests(),
        hard::tests(),
        mismatch::tests(),
        ordering::tests(),
        recorded::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
