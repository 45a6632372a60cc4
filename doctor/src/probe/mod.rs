//! What a child process does.

mod bench;
mod driver;
mod gpus;
mod install;
mod self_test;

use std::path::Path;

use rocm::hip::kernel::Compiler;
use rocm::hip::{Device, Stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::bench::Bench;
pub(crate) use self::install::Contents;
use crate::library::Library;
use crate::report::{Cause, Failure, Platform};

type Result<T> = std::result::Result<T, Failure>;

/// A check that runs in a child process. Each `usize` is a GPU's ordinal in HIP.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Question {
    Platform,
    Driver,
    /// All of them, or one.
    Gpus(Option<usize>),
    Readings(usize),
    Contents(Library),
    /// With a GPU that the library can run on, if there is one.
    Version(Library, Option<usize>),
    KernelFiles(Library, usize),
    Archives(Library, usize),
    /// For this target.
    Compiles(String),
    /// Whether RCCL accepts this machine's firmware and settings.
    RcclStarts,
    SelfTest(Library, usize),
    Bench(Bench, usize),
}

impl Question {
    pub(crate) fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub(crate) fn answer(&self) -> Result<Value> {
        let choice = rocm::platform::current()?;
        Ok(match *self {
            Self::Platform => json!(Platform {
                name: choice.platform().to_string(),
                reason: choice.reason().into(),
            }),
            Self::Driver => json!(driver::examine(Path::new("/"))),
            Self::Gpus(only) => json!(gpus::list(only)?),
            Self::Readings(gpu) => json!(gpus::readings(&Device::new(gpu)?)?),
            Self::Contents(library) => json!(install::contents(library)?),
            Self::Version(library, gpu) => json!(install::version(library, gpu)?),
            Self::KernelFiles(library, gpu) => json!(install::check_files(library, gpu)?),
            Self::Archives(library, gpu) => json!(install::check_archives(library, gpu)?),
            Self::Compiles(ref target) => {
                let source = r#"extern "C" __global__ void one(int *out) { *out = 1; }"#;
                Compiler::new().compile_for(source, target)?;
                Value::Null
            }
            Self::RcclStarts => json!(rocm::rccl::UniqueId::new().map(drop)?),
            Self::SelfTest(library, gpu) => json!(self_test::run(library, &stream(gpu)?)?),
            Self::Bench(bench, gpu) => json!(bench.run(&stream(gpu)?)?),
        })
    }
}

fn stream(gpu: usize) -> rocm::Result<Stream> {
    Device::new(gpu)?.new_stream()
}

/// Fails unless each value is within `tolerance` of the one expected.
fn check<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) -> Result<()> {
    let found = Vec::from_iter(found.iter().map(|&value| value.into()));
    let is_close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance;
    if found.len() == expected.len() && found.iter().zip(expected).all(is_close) {
        return Ok(());
    }
    let message = format!("the result is {found:?}, and should be {expected:?}");
    Err(Failure::new(Cause::Error, message))
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn a_wrong_result_fails() {
        assert!(check(&[1.0f32, 2.25], &[1.0, 2.0], 0.25).is_ok());
        for wrong in [&[1.0f32, 2.5][..], &[1.0, f32::NAN], &[1.0]] {
            assert!(check(wrong, &[1.0, 2.0], 0.25).is_err(), "{wrong:?}");
        }
    }
}
