//! Running the workspace's test suites and examples, one program at a time.

mod build;
pub(crate) mod expectations;
mod report;
mod select;

use std::ffi::OsStr;

use anyhow::Result;

use self::build::{EXAMPLES, Program};
use self::expectations::{Expect, Expectations, GPUS};
use self::report::Report;
use self::select::Selection;
use crate::cargo;
use crate::libtest::{self, Verdict};
use crate::rocm::Rocm;
use crate::runner::{Runner, transcript};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    #[command(flatten)]
    runner: Runner,
    /// Run only the sample of each library's tests that tests/emulator/quick.txt names
    #[arg(long)]
    quick: bool,
    /// Test only this crate
    #[arg(short, long = "package", value_name = "CRATE")]
    packages: Vec<String>,
    /// Only check that the names in tests/emulator belong to tests
    #[arg(long)]
    check_names: bool,
    /// Run only the tests and examples with one of these in their name
    filter: Vec<String>,
}

/// Builds the programs, and checks the lists of tests against them.
pub(crate) fn build(options: &Options) -> Result<Vec<Program>> {
    let programs = build::programs(&options.packages)?;
    Selection::new(options)?.check_names(&programs)?;
    if options.check_names {
        std::process::exit(0);
    }
    Ok(programs)
}

/// Runs the chosen tests of `programs` in `rocm`, with `environment` added.
pub(crate) fn run(
    programs: &[Program],
    options: &Options,
    rocm: &Rocm,
    environment: &[(&str, &OsStr)],
) -> Result<Report> {
    let (runner, selection) = (&options.runner, Selection::new(options)?);
    let command = |program: &Program| {
        let mut command = runner.command(rocm, &program.path);
        command.current_dir(&program.folder);
        command.env("CARGO_MANIFEST_DIR", &program.folder);
        command.envs(runner.has_prefix().then_some(("ROCM_RS_TEST_RUNNER", "1")));
        command.envs(environment.iter().copied());
        command
    };
    let mut expected = Expectations::default();
    // A package's testkit suite sorts before its examples and their tests.
    if let Some(suite) = programs.first().filter(|_| runner.has_prefix()) {
        let answer = cargo::output(command(suite).arg("--emulated-gpu"))?;
        if let Some(gpu) = GPUS.iter().find(|gpu| answer.contains(*gpu)) {
            println!("This is an emulated {gpu}, so tests/emulator/{gpu}.txt applies.");
            expected = Expectations::read(gpu)?;
        }
    }

    let mut report = Report::default();
    // Tests that are expected to fail get processes of their own, since they may corrupt memory.
    let kinds = [Expect::Passes, Expect::Fails, Expect::Hangs, Expect::NotRun];
    for (program, expect) in programs.iter().flat_map(|it| kinds.map(|kind| (it, kind))) {
        let (suite, all) = (&program.suite, program.tests.iter().map(String::as_str));
        let is_due =
            |test: &&str| selection.has(suite, test) && expected.of(suite, test).0 == expect;
        let tests = Vec::from_iter(all.clone().filter(is_due));
        let Some(&first) = tests.first() else {
            continue;
        };
        let mut record = |test: &str, verdict, _: &str| report.add(suite, test, expect, verdict);
        let (seconds, note) = match expect {
            Expect::Passes => (runner.timeout, ""),
            Expect::Fails => (runner.timeout, " (expected to fail)"),
            Expect::Hangs => (runner.timeout / 10, " (expected to hang)"),
            Expect::NotRun => {
                for test in tests {
                    println!("skipped: {test}: {}", expected.of(suite, test).1);
                    record(test, Verdict::Skipped, "");
                }
                continue;
            }
        };
        if suite == EXAMPLES {
            println!("\n== example {first}{note}");
            match transcript(command(program), seconds, true)?.1.success() {
                true => record(first, Verdict::Passed, ""),
                false => record(first, Verdict::Failed, ""),
            }
            continue;
        }
        println!("\n== {suite}{note}");
        let only = |tests: &[&str]| {
            // The harness takes one filter, but any number of names to skip.
            let others = all.clone().filter(|test| !tests.contains(test));
            let mut command = command(program);
            command.args(others.map(|test| format!("--skip={test}")));
            command.env("ROCM_RS_TEST_TIMEOUT", seconds.to_string());
            if expect != Expect::Passes {
                command.env("PROPTEST_MAX_SHRINK_TIME", "1");
            }
            command
        };
        // The margin lets the harness stop an isolated test's process before its own is stopped.
        if let Err(error) = libtest::run(only, tests, seconds.saturating_add(5), true, record) {
            report.fail(suite, &format!("{error:#}"));
        }
    }
    Ok(report)
}
