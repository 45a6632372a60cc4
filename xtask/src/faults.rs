//! `cargo xtask faults`: each example on the CPU device, with each of its C calls failing in turn.
//!
//! A run may end with an error, or get past the failure and pass its own check. It may not panic,
//! crash, hang or misuse the C interface, and may leak only if the call that failed was a release.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::cargo::{self, text};

const DEADLINE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Fail only this many calls of each function, the first and last ones
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(2..))]
    per_function: Option<u16>,
    /// The examples to run, if not all
    examples: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let limit = options.per_function.map_or(usize::MAX, usize::from);
    let folder = cargo::target_folder()?.join("faults");
    fs::create_dir_all(&folder)?;
    let mut problems = 0;
    for (name, program) in examples(&options.examples)? {
        // The tour's stops are independent, and one at a time spares the others' work.
        let stops = match name.as_str() {
            "tour" => tour_stops()?.into_iter().map(Some).collect(),
            _ => vec![None],
        };
        for stop in stops {
            let subject = Subject {
                program: &program,
                argument: stop.as_deref(),
                folder: &folder,
            };
            let title = format!("{name} {}", stop.as_deref().unwrap_or_default());
            problems += subject.fail_each_call(&title, limit).context(title)?;
        }
    }
    ensure!(problems == 0, "{problems} runs went wrong");
    Ok(())
}

/// Builds the root's examples, or those that are named.
fn examples(names: &[String]) -> Result<Vec<(String, PathBuf)>> {
    let mut command = cargo::command();
    command.args(["build", "--release", "--package=rocm"]);
    command.args(names.iter().map(|name| format!("--example={name}")));
    let built = cargo::executables(command.args(names.is_empty().then_some("--examples")))?;
    let example = |it: &Value| {
        (
            text(&it["target"]["name"]).into(),
            text(&it["executable"]).into(),
        )
    };
    let examples: BTreeSet<_> = built.iter().map(example).collect();
    Ok(examples.into_iter().collect())
}

fn tour_stops() -> Result<BTreeSet<String>> {
    let mut stops = BTreeSet::new();
    for file in fs::read_dir(cargo::root().join("examples/tour"))? {
        let path = file?.path();
        stops.extend(path.file_stem().map(|stem| stem.display().to_string()));
    }
    stops.remove("main");
    Ok(stops)
}

/// Which of `count` calls to fail: all, or else the first and last few.
fn chosen(count: usize, limit: usize) -> impl Iterator<Item = usize> {
    (0..count).filter(move |&nth| nth < limit.div_ceil(2) || count - nth <= limit / 2)
}

struct Subject<'a> {
    program: &'a Path,
    argument: Option<&'a str>,
    folder: &'a Path,
}

impl Subject<'_> {
    /// Prints and counts the runs that go wrong.
    fn fail_each_call(&self, title: &str, limit: usize) -> Result<usize> {
        let clean = self.run("")?;
        ensure!(
            clean.status.success(),
            "it fails by itself: {}",
            clean.errors
        );
        clean.check("")?;
        let (mut runs, mut problems, mut survived) = (0, 0, BTreeSet::new());
        for line in clean.audited("calls") {
            let (function, count) = line.split_once(' ').context("a broken audit")?;
            for nth in chosen(count.parse()?, limit) {
                let run = self.run(&format!("{function}:{nth}"));
                match run.and_then(|run| run.check(function).map(|()| run)) {
                    // The function cannot fail, or is called less often this time.
                    Ok(run) if run.audited("pending").ne(["0"]) => break,
                    Ok(run) if run.status.success() && !releases(function) => {
                        survived.insert(function);
                    }
                    Ok(_) => {}
                    Err(error) => {
                        println!("FAILED {title}, with {function}:{nth} failing: {error:#}");
                        problems += 1;
                    }
                }
                runs += 1;
            }
        }
        println!("{title:<20} {runs:>5} calls failed in turn; it got past {survived:?}");
        Ok(problems)
    }

    fn run(&self, failure: &str) -> Result<Run> {
        let (audit, errors) = (self.folder.join("audit"), self.folder.join("errors"));
        fs::write(&audit, "")?;
        let mut child = Command::new(self.program)
            .args(self.argument)
            .current_dir(self.folder)
            .env("ROCM_RS_PLATFORM", "cpu")
            .env("ROCM_RS_CPU_FAIL", failure)
            .env("ROCM_RS_CPU_AUDIT", &audit)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&errors)?)
            .spawn()?;
        let start = Instant::now();
        while child.try_wait()?.is_none() {
            if start.elapsed() > DEADLINE {
                child.kill()?;
                child.wait()?;
                bail!("it hangs");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Run {
            status: child.wait()?,
            errors: fs::read_to_string(errors)?,
            audit: fs::read_to_string(audit)?,
        })
    }
}

/// Whether a C function gives something back, which therefore leaks if it fails.
fn releases(function: &str) -> bool {
    let function = function.to_lowercase();
    let verbs = ["free", "destroy", "unload", "unregister"];
    verbs.iter().any(|verb| function.contains(verb))
}

struct Run {
    status: ExitStatus,
    errors: String,
    audit: String,
}

impl Run {
    fn audited<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        let lines = self.audit.lines();
        lines.filter_map(move |line| line.strip_prefix(word)?.strip_prefix(' '))
    }

    fn check(&self, failed: &str) -> Result<()> {
        let Self { status, errors, .. } = self;
        let is_orderly = matches!(status.code(), Some(0 | 1)) && !errors.contains("panicked");
        ensure!(is_orderly, "it ends with {status}: {errors}");
        ensure!(
            self.audit.starts_with("rocm-cpu audit 1\n"),
            "it leaves no audit"
        );
        let leaks = self.audited("leak").filter(|_| !releases(failed));
        let found: Vec<_> = self.audited("report").chain(leaks).take(3).collect();
        ensure!(found.is_empty(), "{}", found.join("; "));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn a_limit_keeps_both_ends() {
        assert!(chosen(9, 3).eq([0, 1, 8]) && chosen(3, usize::MAX).eq(0..3));
    }

    #[test]
    fn only_errors_and_failed_releases_are_excused() {
        let passes = |status, audit: &str, failed| {
            let (status, errors) = (ExitStatus::from_raw(status), String::new());
            let audit = format!("rocm-cpu audit 1\n{audit}");
            Run {
                status,
                errors,
                audit,
            }
            .check(failed)
            .is_ok()
        };
        assert!(passes(1 << 8, "", "hipMalloc") && passes(0, "leak a", "hipFree"));
        assert!(!passes(101 << 8, "", "hipMalloc") && !passes(11, "", "hipMalloc"));
        assert!(!passes(0, "leak a", "hipMalloc") && !passes(0, "report a", "hipFree"));
    }
}
