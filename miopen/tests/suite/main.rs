//! The same tests for every platform.

mod convolutions;
mod differences;
mod hard;
mod layers;
mod misuse;
mod norms;
mod ordering;
mod support;
mod tensors;

use hip::{Device, ErrorKind, Platform};
use testkit::{Outcome, assert_error};

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    Ok(Device::best()?.properties().arch.clone())
}

fn is_there_or_says_why_not() -> Outcome {
    if hip::platform::current()?.platform() == Platform::Nvidia {
        let (dnn, layer) = (support::dnn()?, miopen::Convolution::new([1; 4], [1; 4]));
        assert!(dnn.as_raw().is_null());
        assert_error(
            layer.forward::<f32>(&dnn),
            ErrorKind::Unsupported,
            &["MIOpen"],
        );
    } else {
        assert!(!support::dnn()?.as_raw().is_null());
        assert!(miopen::version()? >= (3, 5, 0));
    }
    Ok(())
}

fn main() {
    let tests = [
        testkit::tests![is_there_or_says_why_not],
        convolutions::tests(),
        layers::tests(),
        norms::tests(),
        tensors::tests(),
        differences::tests(),
        hard::tests(),
        misuse::tests(),
        ordering::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
