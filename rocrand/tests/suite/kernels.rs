//! An install with no kernels for the GPU.

use hip::ErrorKind;
use rocrand::Generator;
use rocrand::engine::{Philox, Xorwow};
use rocrand::sys::rocrand_status;
use testkit::{Outcome, assert_error};

use crate::{stream, words};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![the_install_decides, isolated(missing).cpu_only()]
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
        words(&Generator::<Philox>::new(&stream, 1)?, 4),
        kind,
        &[arch],
    );
    Ok(())
}

/// Without the check, an install that lacks the GPU ends the process.
fn the_install_decides() -> Outcome {
    let stream = stream()?;
    match Generator::<Philox>::new(&stream, 1).and_then(|it| words(&it, 4)) {
        Ok(_) => Ok(()),
        refused => {
            let arch = &stream.device().properties().arch;
            assert_error(refused, ErrorKind::MissingKernels, &["no kernels", arch]);
            Ok(())
        }
    }
}
