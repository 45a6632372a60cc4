//! The checked-in list of tests that a platform cannot run.

use rocm_core::Platform;
use wildmatch::WildMatch;

use crate::Failure;

/// What the tests run on.
pub(crate) struct Site {
    pub(crate) platform: Platform,
    pub(crate) architecture: String,
    pub(crate) runner: bool,
    /// Whether `fault` lines hold.
    pub(crate) faulty: bool,
}

/// One entry of a line's `WHERE`.
struct Place {
    platform: Platform,
    architecture: Option<String>,
    runner_only: bool,
}

impl Place {
    fn parse(text: &str) -> Result<Self, Failure> {
        let place = text.strip_suffix("+runner").unwrap_or(text);
        if place.contains('+') || place.ends_with(':') {
            return Err(format!("{text:?} is not PLATFORM[:ARCHITECTURE][+runner]").into());
        }
        let (platform, architecture) = match place.split_once(':') {
            Some((platform, architecture)) => (platform, Some(architecture.to_owned())),
            None => (place, None),
        };
        Ok(Self {
            platform: platform.parse()?,
            architecture,
            runner_only: place != text,
        })
    }

    fn covers(&self, site: &Site) -> bool {
        // HIP appends features to the name, as in `gfx942:xnack-`.
        let architecture = site.architecture.split(':').next();
        self.platform == site.platform
            && self
                .architecture
                .as_deref()
                .is_none_or(|own| Some(own) == architecture)
            && (site.runner || !self.runner_only)
    }
}

/// What a line does to its tests.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Skip,
    Fault,
    MaySkip,
}

struct Line {
    kind: Kind,
    places: Vec<Place>,
    tests: WildMatch,
    reason: String,
}

impl Line {
    fn parse(text: &str) -> Result<Self, Failure> {
        let mut words = text.split_whitespace().peekable();
        let kind = match words.next_if(|word| ["may-skip", "fault"].contains(word)) {
            Some("fault") => Kind::Fault,
            Some(_) => Kind::MaySkip,
            None => Kind::Skip,
        };
        let (Some(places), Some(tests), Some(_)) = (words.next(), words.next(), words.peek())
        else {
            return Err("expected [may-skip|fault] WHERE TESTS REASON".into());
        };
        Ok(Self {
            kind,
            places: places
                .split(',')
                .map(Place::parse)
                .collect::<Result<_, _>>()?,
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

    fn find(&self, test: &str, site: &Site, kind: Kind) -> Option<&Line> {
        self.0.iter().find(|line| {
            line.kind == kind
                && line.tests.matches(test)
                && line.places.iter().any(|place| place.covers(site))
        })
    }

    pub(crate) fn reason_not_to_run(&self, test: &str, site: &Site) -> Option<&str> {
        self.find(test, site, Kind::Skip)
            .or_else(|| self.find(test, site, Kind::Fault).filter(|_| site.faulty))
            .map(|line| line.reason.as_str())
    }

    pub(crate) fn may_skip(&self, test: &str, site: &Site) -> bool {
        self.find(test, site, Kind::MaySkip).is_some()
    }
}
