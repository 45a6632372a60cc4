//! Running the cases, and counting them.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::Launcher;
use super::exemptions::{self, When};
use crate::cargo;

/// All that a command writes, whatever its status.
pub(super) fn transcript(mut command: Command) -> Result<String> {
    let (mut reader, writer) = std::io::pipe()?;
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    // The command holds the pipe open.
    drop(command);
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    let status = child.wait()?;
    Ok(format!("{}\n({status})", String::from_utf8_lossy(&bytes)))
}

/// Whether the case passed and what it wrote, unless it never started. One that ended the process
/// has failed.
fn verdict<'a>(output: &'a str, name: &str) -> Option<(bool, &'a str)> {
    let (_, rest) = output.split_once(&format!("\ntest {name} "))?;
    let ends = ["\ntest ", "\nfailures:"].map(|next| rest.find(next));
    let end = ends.into_iter().flatten().min();
    // A kernel's output may surround the harness's word.
    let own = &rest[..end.unwrap_or(rest.len())];
    Some((
        end.is_some() && own.contains("ok") && !own.contains("FAILED"),
        own,
    ))
}

/// The end of a case's output, which may have a line from each thread.
fn tail(text: &str) -> &str {
    text.rmatch_indices('\n')
        .nth(30)
        .map_or(text, |(start, _)| &text[start..])
}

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
        let listing = cargo::output(self.launcher.rocm.command(&self.path).arg("--list"))?;
        let names = listing
            .lines()
            .filter_map(|line| line.strip_prefix(self.hidden)?.strip_suffix(": test"));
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
    /// Runs `names` in one process, and in another after each that ends its own.
    fn run_together(&mut self, program: &Program<'_>, mut names: Vec<&str>) -> Result<()> {
        let own = |name: &str| format!("{}{}", program.hidden, &name[program.shown.len()..]);
        while !names.is_empty() {
            let mut command = program.launcher.command(&program.path);
            command.args([
                "--exact",
                "--include-ignored",
                "--nocapture",
                "--test-threads=1",
            ]);
            command
                .args(names.iter().map(|name| own(name)))
                .current_dir(&program.folder);
            let start = Instant::now();
            let (output, before) = (transcript(command)?, names.len());
            names.retain(|name| {
                match verdict(&output, &own(name)) {
                    None => return true,
                    Some((true, _)) => {
                        println!("passed  {name}");
                        self.passed += 1;
                    }
                    Some((false, text)) => {
                        println!("FAILED  {name} {}", tail(text));
                        self.failed += 1;
                    }
                }
                false
            });
            ensure!(names.len() < before, "no case started:\n{output}");
            println!("        ({:.0?})", start.elapsed());
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn only_a_case_that_says_so_has_passed() {
        let output = "\ntest a ... ok\ntest b ... noiseok\ntest c ... FAILED\n\
            test d - should panic ... ok\ntest e ... \n(signal: 6)";
        let passed = |name| verdict(output, name).map(|(passed, _)| passed);
        let expected = [
            Some(true),
            Some(true),
            Some(false),
            Some(true),
            Some(false),
            None,
        ];
        assert_eq!(["a", "b", "c", "d", "e", "f"].map(passed), expected);
    }
}
