//! The tests that do not pass on an emulated GPU, as `tests/emulator/GPU.txt` lists them.
//!
//! docs/verification.md describes the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use crate::cargo;

/// The emulated GPUs that have such a file.
pub(crate) const GPUS: [&str; 2] = ["gfx942", "gfx1201"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Expect {
    /// Any test that is not listed.
    Passes,
    Fails,
    /// Like `Fails`, with a tenth of the time limit.
    Hangs,
    /// It is flaky or too slow.
    NotRun,
}

#[derive(Default)]
pub(crate) struct Expectations {
    /// What is expected of a suite's test, and the heading that says why.
    pub(super) tests: BTreeMap<(String, String), (Expect, String)>,
    /// The C++ cases that the headings cite.
    pub(crate) cases: BTreeSet<String>,
}

impl Expectations {
    pub(crate) fn read(gpu: &str) -> Result<Self> {
        let path = cargo::root().join(format!("tests/emulator/{gpu}.txt"));
        let read = || Self::parse(&fs::read_to_string(&path)?);
        read().with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let (mut all, mut group) = (Self::default(), None);
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            let Some(first) = words.next() else { continue };
            if line.starts_with(' ') {
                let (expect, heading) = group.context("a test comes before any heading")?;
                for test in words {
                    let (key, value) =
                        ((first.into(), test.into()), (expect, String::from(heading)));
                    let earlier = all.tests.insert(key, value);
                    ensure!(earlier.is_none(), "{first} {test} is listed twice");
                }
                continue;
            }
            let expect = match first {
                "fails:" => Expect::Fails,
                "hangs:" => Expect::Hangs,
                "flaky:" | "slow:" => Expect::NotRun,
                _ => bail!("this heading is not `fails:`, `hangs:`, `flaky:` or `slow:`: {line}"),
            };
            group = Some((expect, line));
            if let Some((_, cases)) = line.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
                all.cases.extend(cases.split(' ').map(String::from));
            }
        }
        Ok(all)
    }

    pub(super) fn of(&self, suite: &str, test: &str) -> (Expect, &str) {
        let listed = self.tests.get(&(suite.into(), test.into()));
        listed.map_or((Expect::Passes, ""), |(expect, why)| (*expect, why))
    }
}

#[test]
fn a_heading_covers_the_exact_names_below_it() {
    let text = "# note\nfails: why [c d]\n  s a b*\n\nslow: why\n  t a\n";
    let all = Expectations::parse(text).unwrap();
    let found = [("s", "a"), ("s", "bb"), ("t", "a")].map(|(suite, test)| all.of(suite, test).0);
    assert_eq!(found, [Expect::Fails, Expect::Passes, Expect::NotRun]);
    assert!(all.cases.iter().eq(["c", "d"]));
    for text in ["  s a", "skips: why", "fails: why\n  s a a"] {
        assert!(Expectations::parse(text).is_err(), "{text}");
    }
}
