//! Counting what passed, failed and was skipped.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitStatus;

use anyhow::{Result, ensure};

/// The results of one crate's programs.
#[derive(Debug, Default)]
pub(super) struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
    /// A line for each failure and skip.
    notes: Vec<String>,
}

impl Tally {
    pub(super) fn skip(&mut self, name: &str, reason: &str) {
        self.skipped += 1;
        self.notes.push(format!("skipped {name}: {reason}"));
    }

    fn fail(&mut self, what: String) {
        self.failed += 1;
        self.notes.push(format!("FAILED {what}"));
    }

    pub(super) fn add_example(&mut self, name: &str, status: ExitStatus) {
        if status.success() {
            self.passed += 1;
        } else {
            self.fail(format!("example {name} ({status})"));
        }
    }

    /// Adds a test program's `output`, in libtest's format, and how it ended.
    pub(super) fn add_tests(&mut self, program: &str, output: &str, success: bool, status: &str) {
        let (mut seen, mut summary) = ([0; 3], None);
        let mut skips = BTreeMap::new();
        for line in output.lines() {
            if let Some(counts) = line.strip_prefix("test result:") {
                // A failed test may quote a child's summary. The program's own comes last.
                summary = parse_summary(counts);
            } else if let Some((name, reason)) = split(line, "skipped: ", ": ") {
                skips.insert(name, reason);
            } else if let Some((name, result)) = split(line, "test ", " ... ") {
                if result == "ok" {
                    seen[0] += 1;
                } else if result.starts_with("FAILED") {
                    seen[1] += 1;
                    self.notes.push(format!("FAILED {name}"));
                } else if let Some(reason) = result.strip_prefix("ignored") {
                    seen[2] += 1;
                    skips
                        .entry(name)
                        .or_insert(reason.strip_prefix(", ").unwrap_or("ignored"));
                }
            }
        }
        self.notes.extend(
            skips
                .iter()
                .map(|(name, reason)| format!("skipped {name}: {reason}")),
        );
        let [passed, failed, skipped] = summary.unwrap_or(seen);
        self.passed += passed;
        self.failed += failed;
        self.skipped += skipped;
        if summary.is_none() {
            self.fail(format!(
                "program {program} ended without a result ({status})"
            ));
        } else if !success && failed == 0 {
            self.fail(format!(
                "program {program} failed after its tests ({status})"
            ));
        }
    }
}

fn split<'a>(line: &'a str, prefix: &str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (name, rest) = line.strip_prefix(prefix)?.split_once(separator)?;
    Some((name.trim(), rest.trim()))
}

/// The first three counts of `ok. 1 passed; 0 failed; 2 ignored; ...`.
fn parse_summary(line: &str) -> Option<[usize; 3]> {
    let count = |label| line.split_once(label)?.0.rsplit(' ').next()?.parse().ok();
    Some([count(" passed")?, count(" failed")?, count(" ignored")?])
}

/// The results of a run, by crate.
pub(crate) struct Report(pub(super) BTreeMap<String, Tally>);

impl Report {
    fn total(&self, count: fn(&Tally) -> usize) -> usize {
        self.0.values().map(count).sum()
    }

    /// Fails if anything failed, or nothing ran.
    pub(crate) fn verdict(&self) -> Result<()> {
        let failed = self.total(|tally| tally.failed);
        ensure!(failed == 0, "{failed} failed");
        ensure!(self.total(|tally| tally.passed) > 0, "no test ran");
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = |name: &str, passed, failed, skipped| {
            format!("{name:<20} {passed:>5} passed {failed:>4} failed {skipped:>4} skipped")
        };
        for (name, tally) in &self.0 {
            writeln!(
                f,
                "{}",
                counts(name, tally.passed, tally.failed, tally.skipped)
            )?;
            for note in &tally.notes {
                writeln!(f, "    {note}")?;
            }
        }
        let (passed, failed) = (self.total(|t| t.passed), self.total(|t| t.failed));
        f.write_str(&counts("total", passed, failed, self.total(|t| t.skipped)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: &str = "test a::one   ... ok\ntest a::two   ... ignored\n\
                         skipped: a::two: needs: two devices\ntest b ... ignored, slow\n";
    const SUMMARY: &str = "test result: ok. 1 passed; 0 failed; 2 ignored; 0 measured\n";

    fn report(output: &str, success: bool) -> Report {
        let mut tally = Tally::default();
        tally.add_tests("suite", output, success, "status");
        Report([("hip".to_owned(), tally)].into())
    }

    #[test]
    fn skips_keep_their_reasons() {
        let report = report(&format!("{LINES}{SUMMARY}"), true);
        report.verdict().unwrap();
        let tally = &report.0["hip"];
        assert_eq!((tally.passed, tally.failed, tally.skipped), (1, 0, 2));
        assert_eq!(
            tally.notes,
            ["skipped a::two: needs: two devices", "skipped b: slow"]
        );
    }

    #[test]
    fn failures_crashes_and_empty_runs_fail() {
        let failed = "test c ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n";
        let only_skips = "test result: ok. 0 passed; 0 failed; 2 ignored\n";
        for (output, success, cause) in [
            (format!("{SUMMARY}{failed}"), true, "FAILED c"),
            (LINES.to_owned(), true, "ended without a result"),
            (format!("{LINES}{SUMMARY}"), false, "failed after its tests"),
            (only_skips.to_owned(), true, "no test ran"),
        ] {
            let report = report(&output, success);
            let text = format!("{report} {}", report.verdict().unwrap_err());
            assert!(text.contains(cause), "{text}");
        }
    }
}
