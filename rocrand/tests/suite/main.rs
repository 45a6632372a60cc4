//! The same tests for every platform.

mod distributions;
mod graphs;
mod hard;
mod kernels;
mod misuse;
mod sequences;

use hip::{Buffer, Device, Element, Stream};
use rocrand::Generator;
use rocrand::engine::Engine;

/// Lists `module::engine::name` tests of a generic function, one for each engine.
macro_rules! for_engines {
    ($function:ident: $($engine:ident)+) => {
        for_engines!(stringify!($function), |E| $function::<E>(), $($engine)+)
    };
    ($name:expr, |$type:ident| $body:expr, $($engine:ident)+) => {
        vec![$({
            type $type = rocrand::engine::$engine;
            let module = module_path!().trim_start_matches("suite::");
            let engine = stringify!($engine).to_lowercase();
            testkit::Test::new(format!("{module}::{engine}::{}", $name), || $body)
        }),+]
    };
}
use for_engines;

fn stream() -> hip::Result<Stream> {
    Device::best()?.new_stream()
}

/// The next `len` values of one of a generator's fills.
fn draw<E: Engine, T: Element>(
    generator: &Generator<E>,
    len: usize,
    fill: impl FnOnce(&Generator<E>, &mut Buffer<T>) -> hip::Result<()>,
) -> hip::Result<Vec<T>> {
    let mut buffer = generator.stream().zeros(len)?;
    fill(generator, &mut buffer)?;
    generator.stream().download(&buffer)
}

fn words<E: Engine>(generator: &Generator<E>, len: usize) -> hip::Result<Vec<u32>> {
    draw(generator, len, |generator, out| generator.bits(out))
}

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    rocrand::version()?;
    Ok(Device::best()?.properties().arch.clone())
}

fn main() {
    let tests = [
        distributions::tests(),
        sequences::tests(),
        graphs::tests(),
        hard::tests(),
        kernels::tests(),
        misuse::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
