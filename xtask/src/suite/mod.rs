//! Building the workspace's tests and examples, and running each program by itself.

mod build;
mod examples;
mod options;
mod tally;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

use self::build::{Kind, Program};
pub(crate) use self::build::{Package, packages};
pub(crate) use self::options::{Options, USAGE};
pub(crate) use self::tally::Report;
use crate::rocm::Rocm;

/// Runs the tests of `packages` and the root's examples in `rocm`, with `environment` added.
pub(crate) fn run(
    packages: &[Package],
    options: &Options,
    rocm: &Rocm,
    environment: &[(&str, &OsStr)],
) -> Result<Report> {
    let mut report = BTreeMap::<_, tally::Tally>::new();
    let mut gpu = String::new();
    for Program {
        package,
        name,
        kind,
        path,
    } in build::programs(packages)?
    {
        let prepare = |mut command: Command| {
            command.current_dir(&package.folder).stdin(Stdio::null());
            command
                .env("CARGO_MANIFEST_DIR", &package.folder)
                .envs(environment.iter().copied());
            command.envs(
                options
                    .runner
                    .iter()
                    .map(|runner| ("ROCM_RS_TEST_RUNNER", runner)),
            );
            command
        };
        let selected = match kind {
            Kind::Tests => has_tests(prepare(rocm.command(&path)).args(&options.filter)),
            Kind::Example => options.selects(&name),
        };
        if !selected {
            continue;
        }
        let tally = report.entry(package.name.clone()).or_default();
        if kind == Kind::Example
            && let Some(reason) = package.examples.reason_to_skip(&name, &gpu, options)
        {
            tally.skip(&format!("example {name}"), reason);
            continue;
        }
        println!("\n== {}: {name}", package.name);
        let mut command = prepare(options.command(rocm, &path));
        match kind {
            Kind::Tests => {
                command.args(&options.filter);
                let (output, status) = echo(command)?;
                if let Some(named) = examples::gpu_named_in(&output) {
                    named.clone_into(&mut gpu);
                }
                tally.add_tests(&name, &output, status.success(), &status.to_string());
            }
            Kind::Example => tally.add_example(&name, echo(command)?.1),
        }
    }
    Ok(Report(report))
}

/// Whether a test program may have something to run. Asking is far cheaper than starting an
/// emulator.
fn has_tests(command: &mut Command) -> bool {
    command.arg("--list").output().map_or(true, |listing| {
        !listing.status.success() || String::from_utf8_lossy(&listing.stdout).contains(": test")
    })
}

/// Runs a command, and both prints and returns all that it writes.
fn echo(mut command: Command) -> Result<(String, ExitStatus)> {
    let (reader, writer) = io::pipe()?;
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    // The command holds the pipe open.
    drop(command);
    let mut output = String::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        print!("{line}");
        output += &line;
    }
    Ok((output, child.wait()?))
}
