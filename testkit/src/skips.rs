//! The checked-in list of tests that a platform cannot run.

use rocm_core::Platform;
use wildmatch::WildMatch;

use crate::Failure;

struct Line {
    may_skip: bool,
    platforms: Vec<Platform>,
    tests: WildMatch,
    reason: String,
}

impl Line {
    fn parse(text: &str) -> Result<Self, Failure> {
        let mut words = text.split_whitespace().peekable();
        let may_skip = words.next_if_eq(&"may-skip").is_some();
        let (Some(platforms), Some(tests), Some(_)) = (words.next(), words.next(), words.peek())
        else {
            return Err("expected [may-skip] PLATFORMS TESTS REASON".into());
        };
        Ok(Self {
            may_skip,
            platforms: Result::from_iter(platforms.split(',').map(str::parse))?,
            tests: WildMatch::new(tests),
            reason: words.collect::<Vec<_>>().join(" "),
        })
    }
}

pub(crate) struct Skips(Vec<Line>);

impl Skips {
    pub(crate) fn parse(text: &str) -> Result<Self, Failure> {
        let lines = text.lines().map(str::trim).zip(1..);
        lines
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(|(line, number)| {
                Line::parse(line).map_err(|why| format!("skips.txt, line {number}: {why:?}").into())
            })
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn find(&self, test: &str, platform: Platform, may_skip: bool) -> Option<&Line> {
        self.0.iter().find(|line| {
            line.may_skip == may_skip
                && line.tests.matches(test)
                && line.platforms.contains(&platform)
        })
    }

    pub(crate) fn reason_not_to_run(&self, test: &str, platform: Platform) -> Option<&str> {
        Some(&self.find(test, platform, false)?.reason)
    }

    pub(crate) fn may_skip(&self, test: &str, platform: Platform) -> bool {
        self.find(test, platform, true).is_some()
    }
}
