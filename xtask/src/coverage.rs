//! `cargo xtask coverage`: which C functions the safe crates' tests reach.
//!
//! The test harness records each function that a process resolves. The tests run where they would
//! under `cargo test`, or with `--amd` on real ROCm.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cargo;
use crate::rocm::Rocm;
use crate::suite;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run the tests on real ROCm
    #[arg(long)]
    amd: bool,
    #[command(flatten)]
    suite: suite::Options,
}

/// The folders whose tests call the C interface directly.
const RAW: &[&str] = &["core", "platforms", "rocm-sys", "testkit"];

/// Function names, by library.
type Functions = BTreeMap<String, BTreeSet<String>>;

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut programs = suite::build(&options.suite)?;
    let raw = Vec::from_iter(RAW.iter().map(|raw| cargo::root().join(raw)));
    programs.retain(|program| !raw.iter().any(|raw| program.folder.starts_with(raw)));

    let records = tempfile::tempdir()?;
    let mut environment = vec![("ROCM_RS_TEST_SYMBOLS", records.path().as_os_str())];
    let mut rocm = Rocm::Machine;
    if options.amd {
        environment.push(("ROCM_RS_PLATFORM", OsStr::new("amd")));
        rocm = Rocm::find()?;
    }
    let report = suite::run(&programs, &options.suite, &rocm, &environment)?;
    let reached = reached(records.path())?;
    println!("\n{}", table(&declared()?, &reached));
    report.finish()?;
    ensure!(!reached.is_empty(), "the tests recorded no function");
    Ok(())
}

/// Every function of the -sys crates. Reading their source saves building them all into xtask.
fn declared() -> Result<Functions> {
    let mut functions = Functions::new();
    for entry in fs::read_dir(cargo::root().join("rocm-sys"))? {
        let folder = entry?.path();
        if !folder.is_dir() {
            continue;
        }
        let path = folder.join("src/generated/functions.rs");
        let source =
            fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))?;
        for declaration in source.split("Function::new(Library::").skip(1) {
            let parts = declaration.split_once(", \"");
            let parts = parts.and_then(|(library, rest)| Some((library, rest.split_once('"')?.0)));
            let (library, name) =
                parts.with_context(|| format!("{} is malformed", path.display()))?;
            functions
                .entry(library.to_owned())
                .or_default()
                .insert(name.to_owned());
        }
    }
    Ok(functions)
}

fn reached(records: &Path) -> Result<Functions> {
    let mut functions = Functions::new();
    for entry in fs::read_dir(records)? {
        for line in fs::read_to_string(entry?.path())?.lines() {
            let record = line.split_once('\t');
            let (library, name) = record.with_context(|| format!("malformed record {line:?}"))?;
            functions
                .entry(library.to_owned())
                .or_default()
                .insert(name.to_owned());
        }
    }
    Ok(functions)
}

/// The names that were not reached, then the counts.
fn table(declared: &Functions, reached: &Functions) -> String {
    let mut names = String::new();
    let mut counts = format!("{:<10} {:>9} {:>8}", "library", "functions", "reached");
    for (library, all) in declared {
        let missed = |name: &&String| !reached.get(library).is_some_and(|set| set.contains(*name));
        let rest: Vec<_> = all.iter().filter(missed).map(String::as_str).collect();
        if !rest.is_empty() {
            names += &format!("Not reached in {library}: {}\n\n", rest.join(" "));
        }
        counts += &format!(
            "\n{library:<10} {:>9} {:>8}",
            all.len(),
            all.len() - rest.len()
        );
    }
    names + &counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_several_processes_count_each_function_once() {
        let records = tempfile::tempdir().unwrap();
        fs::write(
            records.path().join("1"),
            "Roctx\troctxMarkA\nRoctx\tundeclared\n",
        )
        .unwrap();
        fs::write(
            records.path().join("2"),
            "Roctx\troctxMarkA\nRoctx\troctxRangePop\n",
        )
        .unwrap();
        let declared = declared().unwrap();
        assert_eq!(declared.len(), 12);

        let table = table(&declared, &reached(records.path()).unwrap());
        let row = table
            .lines()
            .find(|line| line.starts_with("Roctx"))
            .unwrap();
        assert_eq!(
            row.split_whitespace().collect::<Vec<_>>(),
            ["Roctx", "7", "2"]
        );
        assert!(table.contains("roctxRangeStop") && !table.contains("roctxMarkA"));
    }
}
