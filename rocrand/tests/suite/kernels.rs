//! An install with no kernels for the GPU.

use hip::ErrorKind;
use rocrand::Generator;
use rocrand::engine::{Philox, Xorwow};
use rocrand::sys::rocrand_status;
use testkit::{Outcome, assert_error};

use crate::{stream, words};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![isolated(missing).cpu_only()]
}

fn missing() -> Outcome {
    let (stream, status) = (stream()?, rocrand_status::ROCRAND_STATUS_LAUNCH_FAILURE.0);
    let (kind, arch) = (
        ErrorKind::MissingKernels,
        &stream.device().properties().arch,
    );
    rocm_cpu::fail_call("rocrand_initialize_generator", 0, status);
    assert_error(Generator::<Xorwow>::new(&stream, 1), kind, &[arch]);
    rocm_cpu::fail_call("rocrand_generate", 0, status);
    assert_error(
        words(&mut Generator::<Philox>::new(&stream, 1)?, 4),
        kind,
        &[arch],
    );
    Ok(())
}
