//! The same tests for every platform.

mod case;
mod defects;
mod frequency;
mod hard;
mod misuse;
mod ordering;
mod values;

use hip::{Device, Stream};

fn stream() -> hip::Result<Stream> {
    Device::best()?.new_stream()
}

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    rocfft::version()?;
    Ok(Device::best()?.properties().arch.clone())
}

fn main() {
    let tests = [
        values::tests(),
        defects::tests(),
        frequency::tests(),
        hard::tests(),
        misuse::tests(),
        ordering::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
