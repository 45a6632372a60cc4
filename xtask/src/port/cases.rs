//! Running the cases, and counting them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Launcher;
use super::exemptions::{self, When};
use crate::libtest::{self, Verdict};

/// A test program.
pub(super) struct Program<'a> {
    pub(super) launcher: &'a Launcher<'a>,
    pub(super) path: PathBuf,
    /// Where it runs.
    pub(super) folder: PathBuf,
    /// What a case's name starts with in the program, and what it starts with here instead.
    pub(super) hidden: &'static str,
    pub(super) shown: String,
}

impl Program<'_> {
    /// The names of its cases.
    pub(super) fn list(&self) -> Result<Vec<String>> {
        let all = libtest::list(self.launcher.rocm.command(&self.path))?;
        let names = all.iter().filter_map(|name| name.strip_prefix(self.hidden));
        Ok(names.map(|name| format!("{}{name}", self.shown)).collect())
    }
}

/// How the cases have ended so far.
#[derive(Default)]
pub(super) struct Tally {
    passed: usize,
    failed: usize,
    exempt: usize,
}

impl Tally {
    fn run_together(&mut self, program: &Program<'_>, names: Vec<&str>) -> Result<()> {
        let (hidden, shown) = (program.hidden, &program.shown);
        let own = Vec::from_iter(
            names
                .iter()
                .map(|it| hidden.to_owned() + &it[shown.len()..]),
        );
        let command = |names: &[&str]| {
            let mut command = program.launcher.command(&program.path);
            command
                .args(["--include-ignored", "--nocapture"])
                .args(names);
            command.current_dir(&program.folder);
            command
        };
        let names = own.iter().map(String::as_str).collect();
        let seconds = program.launcher.options.runner.timeout;
        libtest::run(command, names, seconds, false, |name, verdict, text| {
            let name = &name[hidden.len()..];
            if verdict == Verdict::Passed {
                println!("passed  {shown}{name}");
                self.passed += 1;
            } else {
                println!("FAILED  {shown}{name} {}", libtest::tail(text));
                self.failed += 1;
            }
        })
    }

    /// Runs those of `names` that were asked for, and that apply given the `facts`.
    pub(super) fn run(
        &mut self,
        program: &Program<'_>,
        mut names: Vec<String>,
        facts: &BTreeSet<String>,
    ) -> Result<()> {
        let filter = &program.launcher.options.filter;
        names.retain(|name| filter.is_empty() || filter.iter().any(|part| name.contains(part)));
        let holds = |when| !matches!(when, When::Fact(fact) if !facts.contains(fact));
        let mut groups = vec![Vec::new()];
        for name in &names {
            match exemptions::reason(name, holds) {
                Some(reason) => {
                    println!("n/a     {name}: {reason}");
                    self.exempt += 1;
                }
                // It leaves the device faulted.
                None if name.ends_with("device_side_assert") => groups.push(vec![&**name]),
                None => groups[0].push(name),
            }
        }
        groups
            .into_iter()
            .try_for_each(|group| self.run_together(program, group))
    }

    /// Prints the counts, and fails if a case did.
    pub(super) fn finish(self) -> Result<()> {
        let Self {
            passed,
            failed,
            exempt,
        } = self;
        ensure!(passed + failed + exempt > 0, "no case has such a name");
        println!("\n{passed} passed, {failed} failed, {exempt} not applicable");
        ensure!(failed == 0, "some cases failed");
        Ok(())
    }
}
