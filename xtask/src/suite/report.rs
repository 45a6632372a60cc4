//! Judging each test against what is expected of it, and counting the results.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::expectations::Expect;
use crate::libtest::Verdict;

#[derive(Default)]
pub(crate) struct Report {
    /// For each suite, how many tests passed, failed as expected, were skipped and went wrong.
    counts: BTreeMap<String, [usize; 4]>,
    problems: Vec<String>,
}

impl Report {
    pub(super) fn add(&mut self, suite: &str, test: &str, expect: Expect, verdict: Verdict) {
        let column = match (verdict, expect == Expect::Passes) {
            (Verdict::Passed, true) => 0,
            (Verdict::Failed, false) => 1,
            (Verdict::Skipped, _) => 2,
            (Verdict::Failed, true) => return self.fail(suite, test),
            (Verdict::Passed, false) => {
                return self.fail(suite, &format!("{test} passed, but is expected to fail"));
            }
        };
        self.counts.entry(suite.into()).or_default()[column] += 1;
    }

    pub(super) fn fail(&mut self, suite: &str, what: &str) {
        self.counts.entry(suite.into()).or_default()[3] += 1;
        self.problems.push(format!("\n  {suite} {what}"));
    }

    /// Prints the counts. Fails if a test went wrong, or none ran.
    pub(crate) fn finish(self) -> Result<()> {
        let total = [0, 1, 2, 3].map(|at| self.counts.values().map(|row| row[at]).sum());
        println!("\n{:20} passed  failed as expected  skipped  FAILED", "");
        for (suite, [a, b, c, d]) in self.counts.into_iter().chain([("total".into(), total)]) {
            println!("{suite:20} {a:6} {b:19} {c:8} {d:7}");
        }
        let problems = self.problems.concat();
        ensure!(problems.is_empty(), "these failed:{problems}");
        ensure!(total[0] + total[1] > 0, "no test ran");
        Ok(())
    }
}

#[test]
fn a_run_is_green_only_if_a_test_ran_and_each_did_as_expected() {
    let is_green = |expect, verdict| {
        let mut report = Report::default();
        report.add("suite", "test", expect, verdict);
        report.finish().is_ok()
    };
    let verdicts = [Verdict::Passed, Verdict::Failed, Verdict::Skipped];
    let judge = |expect| verdicts.map(|verdict| is_green(expect, verdict));
    assert_eq!(judge(Expect::Passes), [true, false, false]);
    assert_eq!(judge(Expect::Fails), [false, true, false]);
}
