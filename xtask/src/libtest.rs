//! Running the tests of a program that prints as libtest does, and going on after one that crashes
//! or hangs.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{cargo, runner};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Passed,
    /// It failed, ended its process or ran out of time.
    Failed,
    Skipped,
}

/// The names of a program's tests.
pub(crate) fn list(mut program: Command) -> Result<Vec<String>> {
    let listing = cargo::output(program.arg("--list"))?;
    let names = listing.lines().filter_map(|it| it.strip_suffix(": test"));
    Ok(names.map(String::from).collect())
}

/// Runs the tests `names` in one process, and the rest in a new one each time a test ends its own.
/// `record` gets each test's name, verdict and output.
///
/// `program` makes a command that runs exactly the tests that it is given.
///
/// # Errors
/// If a process fails before its first test, or after all of its tests succeeded.
pub(crate) fn run(
    program: impl Fn(&[&str]) -> Command,
    mut names: Vec<&str>,
    seconds: u32,
    echo: bool,
    mut record: impl FnMut(&str, Verdict, &str),
) -> Result<()> {
    while !names.is_empty() {
        let mut command = program(&names);
        command.args(["--exact", "--test-threads=1"]);
        let (output, status) = runner::transcript(command, seconds, echo)?;
        let (before, mut any_failed) = (names.len(), false);
        names.retain(|name| {
            let Some((verdict, text)) = verdict(&output, name) else {
                return true;
            };
            any_failed |= verdict == Verdict::Failed;
            record(name, verdict, text);
            false
        });
        ensure!(
            names.len() < before && (any_failed || status.success()),
            "the program ended outside its tests ({status}):\n{}",
            tail(&output)
        );
    }
    Ok(())
}

/// How a test ended and what it wrote, unless it never started.
fn verdict<'a>(output: &'a str, name: &str) -> Option<(Verdict, &'a str)> {
    let (_, rest) = output.split_once(&format!("\ntest {name} "))?;
    let ends = ["\ntest ", "\nfailures:"].map(|next| rest.find(next));
    let Some(end) = ends.into_iter().flatten().min() else {
        return Some((Verdict::Failed, rest));
    };
    // A kernel's output may surround the harness's word.
    let own = &rest[..end];
    let words = [
        ("FAILED", Verdict::Failed),
        ("ignored\n", Verdict::Skipped),
        ("... ignored, ", Verdict::Skipped),
        ("ok", Verdict::Passed),
    ];
    let found = words.iter().find(|it| rest[..=end].contains(it.0));
    Some((found.map_or(Verdict::Failed, |it| it.1), own))
}

/// The end of some output, which may have a line from each GPU thread.
pub(crate) fn tail(text: &str) -> &str {
    let cut = text.rmatch_indices('\n').nth(30);
    cut.map_or(text, |(start, _)| &text[start..])
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failed, Passed, Skipped};
    use super::*;

    /// Runs a shell script whose tests do what their names say.
    fn verdicts(names: &[&str], ending: &str) -> Result<Vec<Verdict>> {
        let script = format!(
            "for name; do case $name in --*) continue; esac; printf '\\ntest %s ... ' $name
             case $name in crashes) kill -9 $$;; hangs) exec sleep 60;; slow*) sleep 1.2; echo ok;;
             *) echo $name;; esac; done; printf '\\ntest result:'; {ending}"
        );
        let program = |names: &[&str]| {
            let mut command = Command::new("sh");
            command.args(["-c", &script, "sh"]).args(names);
            command
        };
        let mut all = Vec::new();
        run(program, names.to_vec(), 2, false, |_, it, _| all.push(it))?;
        Ok(all)
    }

    #[test]
    fn a_crash_or_a_hang_costs_no_other_test() {
        let names = ["ok", "crashes", "ignored", "hangs", "FAILED", "noiseok"];
        let expected = [Passed, Failed, Skipped, Failed, Failed, Passed];
        assert_eq!(verdicts(&names, "exit 101").unwrap(), expected);
    }

    #[test]
    fn each_test_has_the_whole_time_limit() {
        assert_eq!(verdicts(&["slow1", "slow2"], "").unwrap(), [Passed; 2]);
    }

    #[test]
    fn a_failure_outside_the_tests_is_an_error() {
        assert!(verdicts(&["ok"], "exit 1").is_err());
        assert!(verdicts(&["--absent"], "").is_err());
    }
}
