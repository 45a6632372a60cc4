//! `cargo xtask emulator-faults`: the C++ cases behind the emulator's expected failures.
//!
//! This checks that the cases in tests/emulator are the ones that the expectations cite. With a
//! runner, it also runs those that are cited for its GPU, and each has to fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::cargo;
use crate::rocm::Rocm;
use crate::runner::{Runner, transcript};
use crate::suite::expectations::{Expectations, GPUS};

/// Each program's source, its compiler and that compiler's options.
const PROGRAMS: [(&str, &str, &str); 2] = [
    (
        "kernels.hip",
        "hipcc",
        "-O3 --offload-arch=gfx942 --offload-arch=gfx1201",
    ),
    (
        "libraries.cpp",
        "g++",
        "-D__HIP_PLATFORM_AMD__ -lamdhip64 -lamd_smi -lhipblaslt -lMIOpen -lrocblas -lrocfft \
         -lrocrand -lrocsolver -lrocsparse",
    ),
];

pub(crate) fn run(runner: &Runner) -> Result<()> {
    let (rocm, folder) = (
        Rocm::find()?,
        cargo::target_folder()?.join("emulator-faults"),
    );
    fs::create_dir_all(&folder)?;
    let mut programs = BTreeMap::new();
    for (source, compiler, options) in PROGRAMS {
        let program = folder.join(source).with_extension("");
        let mut command = rocm.command(compiler);
        command.args(["-std=c++20", "-Wall", "-Wextra", "-Werror", "-o"]);
        command.args([&program, &cargo::root().join("tests/emulator").join(source)]);
        cargo::output(command.args(options.split(' ')))?;
        let cases = cargo::output(&mut rocm.command(&program))?;
        programs.extend(cases.lines().map(|it| (it.to_owned(), program.clone())));
    }
    let mut cited = BTreeSet::new();
    for gpu in GPUS {
        cited.extend(Expectations::read(gpu)?.cases);
    }
    let odd = &cited ^ &programs.keys().cloned().collect();
    ensure!(odd.is_empty(), "these cases are missing or unused: {odd:?}");
    if !runner.has_prefix() {
        return Ok(());
    }

    let own = cargo::output(runner.command(&rocm, &folder.join("kernels")).arg("--gpu"))?;
    let gpu = GPUS.into_iter().find(|gpu| own.contains(gpu));
    let gpu = gpu.with_context(|| format!("the runner's GPU is none of {GPUS:?}: {own}"))?;
    let mut unshown = Vec::new();
    for case in Expectations::read(gpu)?.cases {
        let mut command = runner.command(&rocm, &programs[&case]);
        command.arg(&case);
        let (printed, status) = transcript(command, runner.timeout, false)?;
        let (fails, what) = judge(&printed);
        println!("{case}: {what} ({status})");
        unshown.extend((!fails).then_some(case));
    }
    ensure!(unshown.is_empty(), "these show no fault: {unshown:?}");
    Ok(())
}

/// Whether a case showed its fault, and what it did.
fn judge(printed: &str) -> (bool, &str) {
    let line = |start| printed.lines().find(|line| line.starts_with(start));
    match (line("started"), line("wrong"), line("right")) {
        (None, ..) => (false, "did not start"),
        (_, Some(wrong), _) => (true, wrong),
        (.., Some(right)) => (false, right),
        _ => (true, "crashed or ran out of time"),
    }
}

#[test]
fn only_a_case_that_started_and_is_not_right_shows_a_fault() {
    let printed = ["", "wrong: status 100\n", "started\nright\n"];
    assert_eq!(printed.map(|it| judge(it).0), [false; 3]);
    let printed = ["started\nwrong: element 0\n", "started\n"];
    assert_eq!(printed.map(|it| judge(it).0), [true; 2]);
}
