//! Choosing the tests to run, and checking that the lists name tests which exist.

use std::fs;

use anyhow::{Result, ensure};
use wildmatch::WildMatch;

use super::expectations::{Expectations, GPUS};
use super::{Options, Program};
use crate::cargo;

const QUICK: &str = "tests/emulator/quick.txt";

pub(super) struct Selection<'a> {
    options: &'a Options,
    /// A suite, and a pattern of its tests in the quick form. A leading `-` leaves them out.
    quick: Vec<(String, String)>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self> {
        let (text, mut quick) = (fs::read_to_string(cargo::root().join(QUICK))?, Vec::new());
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            let suite = words.next().unwrap_or_default();
            quick.extend(words.map(|pattern| (suite.to_owned(), pattern.to_owned())));
        }
        Ok(Self { options, quick })
    }

    pub(super) fn has(&self, suite: &str, test: &str) -> bool {
        let Options { filter, quick, .. } = self.options;
        let mut patterns = self.quick.iter().filter(|it| it.0 == suite).map(|it| &it.1);
        let last = patterns.rfind(|pattern| matches(pattern, test));
        (!quick || last.is_some_and(|pattern| !pattern.starts_with('-')))
            && (filter.is_empty() || filter.iter().any(|part| test.contains(part)))
    }

    /// Fails if a name in any GPU's expectations, or a pattern of the quick form, matches no test.
    pub(super) fn check_names(&self, programs: &[Program]) -> Result<()> {
        let is_stale = |suite: &str, matches: &dyn Fn(&str) -> bool| {
            let own = Vec::from_iter(programs.iter().filter(|it| it.suite == suite));
            let is_built = self.options.packages.is_empty() || !own.is_empty();
            is_built && !own.iter().flat_map(|it| &it.tests).any(|it| matches(it))
        };
        let mut stale = String::new();
        for (suite, pattern) in &self.quick {
            if is_stale(suite, &|test| matches(pattern, test)) {
                stale += &format!("\n  {QUICK}: {suite} {pattern}");
            }
        }
        for gpu in GPUS {
            for (suite, name) in Expectations::read(gpu)?.tests.keys() {
                if is_stale(suite, &|test| test == name) {
                    stale += &format!("\n  tests/emulator/{gpu}.txt: {suite} {name}");
                }
            }
        }
        ensure!(stale.is_empty(), "these names match no test:{stale}");
        Ok(())
    }
}

fn matches(pattern: &str, test: &str) -> bool {
    WildMatch::new(pattern.trim_start_matches('-')).matches(test)
}
