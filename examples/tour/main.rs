//! One small job per library, each checked against the CPU reference.
//!
//! `cargo run --release --example tour` makes every stop, and `-- rocblas rocfft` some of them.
#![forbid(unsafe_code)]

mod amdsmi;
mod hipblaslt;
mod kernels;
mod lowp;
mod memory;
mod miopen;
mod primitives;
mod rccl;
mod rocblas;
mod rocfft;
mod rocrand;
mod rocsolver;
mod rocsparse;

use std::process::ExitCode;

use rocm::ErrorKind;
use rocm::hip::{Device, Stream};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Does a job, checks it, and says in a line what it did.
type Stop = fn(&Stream) -> Outcome<String>;

const STOPS: &[(&str, Stop)] = &[
    ("memory", memory::run),
    ("kernels", kernels::run),
    ("primitives", primitives::run),
    ("rocblas", rocblas::run),
    ("lowp", lowp::run),
    ("hipblaslt", hipblaslt::run),
    ("rocsolver", rocsolver::run),
    ("rocfft", rocfft::run),
    ("rocrand", rocrand::run),
    ("rocsparse", rocsparse::run),
    ("rccl", rccl::run),
    ("miopen", miopen::run),
    ("amdsmi", amdsmi::run),
];

/// Whether this machine lacks what a stop needs, which is no fault of the program.
fn is_unavailable(error: &(dyn std::error::Error + 'static)) -> bool {
    use ErrorKind::{LibraryNotFound, MissingKernels, Unsupported};
    let kind = error.downcast_ref().map(rocm::Error::kind);
    matches!(kind, Some(LibraryNotFound | MissingKernels | Unsupported))
}

fn tour() -> Outcome<bool> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted
        .iter()
        .find(|word| STOPS.iter().all(|(name, _)| name != word))
    {
        let names: Vec<_> = STOPS.iter().map(|(name, _)| *name).collect();
        return Err(format!(
            "there is no stop {unknown}; the stops are {}",
            names.join(", ")
        )
        .into());
    }

    rocm::platform::allow_cpu_fallback();
    let choice = rocm::platform::current()?;
    println!("platform: {} ({})", choice.platform(), choice.reason());
    let device = Device::best()?;
    let why = match Device::count()? {
        1 => "the only one".to_owned(),
        count => format!("the best of {count}: discrete before integrated, then by compute units"),
    };
    println!("using {device}, {why}\n");

    let stream = device.new_stream()?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for (name, stop) in STOPS {
        if !wanted.is_empty() && wanted.iter().all(|word| word != name) {
            continue;
        }
        let (count, verdict, text) = match stop(&stream) {
            Ok(summary) => (&mut passed, "ok", summary),
            Err(error) if is_unavailable(&*error) => (&mut skipped, "skipped", error.to_string()),
            Err(error) => (&mut failed, "FAILED", error.to_string()),
        };
        *count += 1;
        println!("{name:<10} {verdict:<8} {text}");
    }
    println!("\n{passed} passed, {failed} failed, {skipped} skipped");
    Ok(failed == 0 && passed > 0)
}

fn main() -> ExitCode {
    match tour() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
