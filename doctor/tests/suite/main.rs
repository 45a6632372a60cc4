//! The doctor, run as a program.

mod broken;
mod posed;
mod real;
mod run;

fn probe() -> rocm::Result<String> {
    Ok(rocm::hip::Device::best()?.properties().arch.clone())
}

fn main() {
    testkit::main(
        include_str!("skips.txt"),
        probe,
        [posed::tests(), broken::tests(), real::tests()],
    )
}
