//! `rocm-doctor`: says whether ROCm works on this machine, and how to mend it.
//!
//! This process never loads a ROCm library or opens a device. Each question that needs one is put
//! to a child process, which may crash or hang.

mod bundles;
mod child;
mod examine;
mod kernels;
mod library;
mod probe;
mod report;
mod text;
mod variables;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Says whether ROCm works on this machine, and how to mend it.
///
/// The exit status is 0 if it is usable, 1 if it is not, and 2 if no report could be made.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Run one small checked operation per library on each GPU
    #[arg(long)]
    self_test: bool,
    /// Measure copy bandwidth and GEMM rate on each GPU
    #[arg(long)]
    bench: bool,
    /// Examine only the GPU that HIP numbers N
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Give up on any one check after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Answer one question, as a child
    #[arg(long, hide = true, exclusive = true, value_parser = probe::Question::parse)]
    answer: Option<probe::Question>,
}

fn run(options: &Options) -> io::Result<bool> {
    if let Some(question) = &options.answer {
        return child::reply(&question.answer()).map(|()| true);
    }
    let report = examine::examine(options);
    let text = match options.json {
        true => serde_json::to_string_pretty(&report)?,
        false => text::render(&report),
    };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(report.usable),
    }
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: cannot write the report: {error}");
            ExitCode::from(2)
        }
    }
}
