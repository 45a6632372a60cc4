//! `cargo xtask emulator-faults`: the C++ programs behind the skips that blame the emulator.
//!
//! Such a skip's reason ends with `[PROGRAM CASE]`, which names a case of a program in
//! tests/emulator. With no runner, this checks that the cases exist. With one, it runs those that
//! are cited for its GPU, and each has to fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::cargo;
use crate::rocm::Rocm;
use crate::suite::{self, Options};

pub(crate) const USAGE: &str = "[--runner 'PREFIX'] [-- PROGRAM]";

const GPUS: [&str; 2] = ["gfx942", "gfx1201"];

/// A program's name, one of its cases, and a GPU on which that fails.
type Citation = (String, String, &'static str);

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (options, rocm) = (Options::parse(arguments)?, Rocm::find()?);
    let mut programs = BTreeMap::<_, Vec<_>>::new();
    for (program, case, gpu) in citations(&options)? {
        programs.entry(program).or_default().push((case, gpu));
    }
    programs.retain(|name, _| options.selects(name));
    ensure!(!programs.is_empty(), "no skip cites such a program");

    let mut unshown = Vec::new();
    for (name, cited) in &programs {
        let program = build(&rocm, name)?;
        let listed = cargo::output(&mut rocm.command(&program))?;
        if let Some((case, _)) = cited.iter().find(|it| !listed.lines().any(|is| is == it.0)) {
            bail!("a skip cites [{name} {case}], but there is no such case");
        }
        if options.runner.is_none() {
            println!("{name}: built, with every case that is cited");
            continue;
        }
        let ask = |word: &str| options.command(&rocm, &program).arg(word).output();
        let own = String::from_utf8_lossy(&ask("--gpu")?.stdout).into_owned();
        let here = GPUS.into_iter().find(|gpu| own.contains(gpu));
        let here = here.with_context(|| format!("the runner's GPU is none of {GPUS:?}: {own}"))?;
        for (case, _) in cited.iter().filter(|it| it.1 == here) {
            let output = ask(case)?;
            let printed = String::from_utf8_lossy(&output.stdout);
            let (fails, what) = judge(&printed, &output.status.to_string());
            println!("{name} {case}: {what}");
            unshown.extend((!fails).then(|| format!("[{name} {case}]")));
        }
    }
    let unshown = unshown.join(" ");
    ensure!(unshown.is_empty(), "these show no fault: {unshown}");
    Ok(())
}

/// Whether a case showed its fault, and what it did.
fn judge(printed: &str, status: &str) -> (bool, String) {
    let line = |start| printed.lines().find(|line| line.starts_with(start));
    match (line("started"), line("wrong"), line("right")) {
        (None, ..) => (false, format!("did not start ({status})")),
        (_, Some(wrong), _) => (true, wrong.to_owned()),
        (.., Some(right)) => (false, right.to_owned()),
        _ => (true, format!("crashed or ran out of time ({status})")),
    }
}

fn citations(options: &Options) -> Result<BTreeSet<Citation>> {
    let mut all = BTreeSet::new();
    for package in suite::packages(options)? {
        for (gpu, reason) in package.examples.faults() {
            all.extend(cited(&format!("fault amd:{gpu}+runner example {reason}"))?);
        }
        for suite in fs::read_dir(package.folder.join("tests"))
            .into_iter()
            .flatten()
        {
            let skips = fs::read_to_string(suite?.path().join("skips.txt")).unwrap_or_default();
            for line in skips.lines().filter(|line| !line.starts_with('#')) {
                all.extend(cited(line)?);
            }
        }
    }
    Ok(all)
}

/// What one line of a skips.txt cites. A `fault` line must cite something.
fn cited(line: &str) -> Result<Vec<Citation>> {
    let fault = line.strip_prefix("fault ");
    let citation = || {
        line.trim_end()
            .strip_suffix(']')?
            .rsplit_once('[')?
            .1
            .split_once(' ')
    };
    let Some((program, case)) = citation() else {
        ensure!(
            fault.is_none(),
            "this does not end with [PROGRAM CASE]: {line}"
        );
        return Ok(Vec::new());
    };
    let places = fault.unwrap_or(line).split_whitespace().next();
    let places = places.unwrap_or_default();
    let named = |gpu: &&str| places.contains(gpu) || places.contains("amd+runner");
    let on = |gpu| (program.to_owned(), case.to_owned(), gpu);
    Ok(GPUS.into_iter().filter(named).map(on).collect())
}

/// Compiles a program. One in C++ is linked with the library that it is named after.
fn build(rocm: &Rocm, name: &str) -> Result<PathBuf> {
    let folder = cargo::target_folder()?.join("emulator-faults");
    fs::create_dir_all(&folder)?;
    let source = cargo::root().join("tests/emulator").join(name);
    let kernels = source.with_extension("hip");
    let mut command = rocm.command(if kernels.exists() { "hipcc" } else { "g++" });
    command.args(["-std=c++20", "-Wall", "-Wextra", "-Werror", "-o"]);
    command.arg(folder.join(name));
    if kernels.exists() {
        let targets = GPUS.map(|gpu| format!("--offload-arch={gpu}"));
        command.arg("-O3").args(targets).arg(kernels);
    } else {
        let libraries: &[&str] = match name {
            "amdsmi" => &["amd_smi"],
            "miopen" => &["MIOpen"],
            "rocsolver" => &["rocsolver", "rocblas", "hiprtc"],
            "runtime" => &[],
            _ => &[name],
        };
        command.arg(source.with_extension("cpp"));
        command.args(["-D__HIP_PLATFORM_AMD__", "-lamdhip64"]);
        command.args(libraries.iter().map(|library| format!("-l{library}")));
    }
    cargo::output(&mut command).with_context(|| format!("cannot build {name}"))?;
    Ok(folder.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_cites_its_case_for_the_gpus_that_it_names() {
        let gpus = |line| Vec::from_iter(cited(line).unwrap().into_iter().map(|it| it.2));
        assert_eq!(gpus("fault  amd+runner  a::*  wrong [p c]"), GPUS);
        assert_eq!(
            gpus("amd:gfx1201+runner  a  as on gfx942 [p c]"),
            ["gfx1201"]
        );
        assert!(gpus("nvidia  a  no such routine").is_empty());
        assert!(cited("fault  amd+runner  a  wrong").is_err());
    }

    #[test]
    fn only_a_case_that_started_and_is_not_right_shows_a_fault() {
        let printed = ["", "wrong: status 100\n", "started\nright\n"];
        assert_eq!(printed.map(|it| judge(it, "").0), [false; 3]);
        let printed = ["started\nwrong: element 0\n", "started\n"];
        assert_eq!(printed.map(|it| judge(it, "").0), [true; 2]);
    }
}
