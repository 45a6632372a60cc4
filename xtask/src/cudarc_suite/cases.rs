//! Running the cases, and counting them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Launcher;
use super::exemptions::{self, When};
use super::package::{CASES, UNBUILT};
use crate::cargo;

const PREFIX: &str = "suite::";

/// All that a command writes, whatever its status.
fn transcript(mut command: Command) -> Result<String> {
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

/// The names of the cases in the program.
fn list(launcher: &Launcher<'_>) -> Result<Vec<String>> {
    let listing = cargo::output(Command::new(launcher.folder.join(CASES)).arg("--list"))?;
    let name = |line: &str| {
        Some(
            line.strip_prefix(PREFIX)?
                .strip_suffix(": test")?
                .to_owned(),
        )
    };
    Ok(listing.lines().filter_map(name).collect())
}

fn facts(launcher: &Launcher<'_>) -> Result<BTreeSet<String>> {
    let mut command = launcher.command(CASES);
    command.args(["--exact", "probe", "--nocapture"]);
    let output = transcript(command)?;
    ensure!(
        output.contains("1 passed"),
        "the platform does not work:\n{output}"
    );
    let after = |start| {
        output
            .lines()
            .filter_map(move |line| line.strip_prefix(start))
    };
    println!(
        "\n== cudarc 0.19.10, on {}: {}",
        launcher.platform,
        after("device: ").collect::<String>()
    );
    let behind_runner = !launcher.runner.is_empty();
    let own = [
        ("runner", behind_runner),
        ("simulated", behind_runner || launcher.platform == "cpu"),
    ];
    let own = own
        .into_iter()
        .filter_map(|(fact, holds)| holds.then_some(fact));
    Ok(after("fact: ")
        .chain(own)
        .chain([launcher.platform])
        .map(str::to_owned)
        .collect())
}

/// Whether the case passed and what it wrote, unless it never started. One that ended the process
/// has failed.
fn verdict<'a>(output: &'a str, name: &str) -> Option<(bool, &'a str)> {
    let (_, rest) = output.split_once(&format!("test {PREFIX}{name} "))?;
    let ends =
        [&format!("test {PREFIX}"), "\ntest result: ", "\nfailures:"].map(|next| rest.find(next));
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

/// Runs `names` in one process, and in another after each that ends its own.
fn run_all(
    launcher: &Launcher<'_>,
    mut names: Vec<&str>,
    results: &mut BTreeMap<String, bool>,
) -> Result<()> {
    while !names.is_empty() {
        let mut command = launcher.command(CASES);
        command.args([
            "--exact",
            "--include-ignored",
            "--nocapture",
            "--test-threads=1",
        ]);
        command.args(names.iter().map(|name| format!("{PREFIX}{name}")));
        let (output, before) = (transcript(command)?, names.len());
        names.retain(|name| {
            let Some((passed, text)) = verdict(&output, name) else {
                return true;
            };
            match passed {
                true => println!("passed  {name}"),
                false => println!("FAILED  {name} {}", tail(text)),
            }
            results.insert((*name).to_owned(), passed);
            false
        });
        ensure!(names.len() < before, "no case started:\n{output}");
    }
    Ok(())
}

/// Runs the cases that apply, prints the counts, and says whether all passed.
pub(super) fn run(launcher: &Launcher<'_>, filter: &[String]) -> Result<bool> {
    let facts = facts(launcher)?;
    let mut names = list(launcher)?;
    names.extend(
        std::fs::read_to_string(launcher.folder.join(UNBUILT))?
            .lines()
            .map(str::to_owned),
    );
    names.retain(|name| filter.is_empty() || filter.iter().any(|part| name.contains(part)));
    ensure!(
        !names.is_empty(),
        "no case has one of {filter:?} in its name"
    );

    let (mut exempt, mut groups) = (BTreeMap::<_, Vec<_>>::new(), vec![Vec::new()]);
    let holds = |when| !matches!(when, When::Fact(fact) if !facts.contains(fact));
    for name in &names {
        match exemptions::reason(name, holds) {
            Some(reason) => exempt.entry(reason).or_default().push(name),
            // It leaves the device faulted.
            None if name.ends_with("device_side_assert") => groups.push(vec![&**name]),
            None => groups[0].push(name),
        }
    }
    let mut results = BTreeMap::new();
    for group in groups {
        run_all(launcher, group, &mut results)?;
    }
    for (reason, names) in &exempt {
        names
            .iter()
            .for_each(|name| println!("n/a     {name}: {reason}"));
    }
    let failed = results.values().filter(|passed| !**passed).count();
    let (passed, exempt) = (results.len() - failed, names.len() - results.len());
    println!("\n{passed} passed, {failed} failed, {exempt} not applicable");
    Ok(failed == 0)
}

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn only_a_case_that_says_so_has_passed() {
        let output = "test suite::a ... ok\ntest suite::b ... noiseok\ntest suite::c ... FAILED\n\
            test suite::d - should panic ... ok\ntest suite::e ... \n(signal: 6)";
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
