//! Solves `A x = b`, for `b` all ones, by conjugate gradients with a Jacobi preconditioner.
//!
//! `cg MATRIX.mtx` reads a symmetric positive definite matrix in Matrix Market's format. With no
//! file it solves a small Laplacian, and with `--large` one of a million rows. `--out FILE` writes
//! `x`, one number a line.

#![forbid(unsafe_code)]

mod market;
mod output;
mod solver;
mod system;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use output::Output;
use system::System;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cg [MATRIX.mtx | --large] [--out FILE]";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("cg: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Outcome {
    let (mut input, mut output, mut large) = (None::<PathBuf>, None::<PathBuf>, false);
    let mut words = std::env::args_os().skip(1);
    while let Some(word) = words.next() {
        let is_first = input.is_none() && !large;
        match word.to_string_lossy().as_ref() {
            "--help" | "-h" => return Ok(writeln!(io::stdout(), "{USAGE}")?),
            "--out" => output = Some(words.next().ok_or("--out needs a file name")?.into()),
            "--large" if is_first => large = true,
            name if is_first && !name.starts_with('-') => input = Some(word.into()),
            other => return Err(format!("{other} is not expected here\n{USAGE}").into()),
        }
    }
    let resolved = |path: &Option<PathBuf>| fs::canonicalize(path.as_ref()?).ok();
    if resolved(&input).is_some_and(|input| Some(input) == resolved(&output)) {
        return Err("--out names the matrix's own file".into());
    }
    let system = match &input {
        Some(path) => load(path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => System::laplacian(if large { 1000 } else { 5 }),
    };
    let output = output.as_deref().map(Output::open).transpose()?;

    rocm::platform::allow_cpu_fallback();
    let solution = solver::solve(&rocm::hip::Device::best()?.new_stream()?, &system)?;
    let mut summary = format!(
        "{} rows, {} entries: relative residual {:.2e} after {} iterations",
        system.diagonal.len(),
        system.entries.len(),
        solution.residual,
        solution.iterations,
    );
    if large {
        let each = solution.time.as_secs_f64() / solution.iterations as f64;
        summary += &format!("\n{:.1} us an iteration", each * 1e6);
    }
    Output::report(output.as_ref(), &summary)?;
    if let Some(output) = output {
        let lines = solution.x.iter().map(|value| format!("{value:e}\n"));
        output.write(String::from_iter(lines).as_bytes())?;
    }
    Ok(())
}

fn load(path: &Path) -> Outcome<System> {
    Ok(System::new(market::parse(&fs::read(path)?)?)?)
}
