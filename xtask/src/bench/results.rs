//! Reading a results file, whose format benches/gpu/results.rs describes.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

/// The least and the greatest value among a figure's cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span(pub f64, pub f64);

impl Span {
    fn include(&mut self, value: f64) {
        *self = Self(self.0.min(value), self.1.max(value));
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(3);
        match [self.0, self.1].map(|end| format!("{end:.digits$}")) {
            [least, most] if least == most => f.write_str(&least),
            [least, most] => write!(f, "{least} to {most}"),
        }
    }
}

pub(super) struct Rival {
    pub name: String,
    micros: Span,
    pub ratio: Span,
    pub target: Option<f64>,
}

impl Rival {
    pub(super) fn misses(&self) -> bool {
        self.target.is_some_and(|target| self.ratio.1 > target)
    }
}

/// The cases that share a title up to its colon. The first rival is the yardstick.
pub(super) struct Figure {
    pub title: String,
    pub rivals: Vec<Rival>,
}

#[derive(Default)]
pub(super) struct Results {
    /// Subjects and their texts: the hardware, versions, and what was skipped.
    pub notes: Vec<(String, String)>,
    pub figures: Vec<Figure>,
}

fn number(field: &str) -> Result<f64> {
    let number = field
        .parse()
        .ok()
        .filter(|it: &f64| it.is_normal() && *it > 0.0);
    number.with_context(|| format!("{field:?} is not a positive number"))
}

/// The item that `is_it` picks, after adding `new` if there is none.
fn entry<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> &mut T {
    let index = items.iter().position(is_it).unwrap_or_else(|| {
        items.push(new);
        items.len() - 1
    });
    &mut items[index]
}

impl Results {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (mut lines, mut results) = (text.lines(), Self::default());
        let is_known = lines.next() == Some("rocm-bench\t1");
        ensure!(is_known, "it is not version 1 of the benchmarks' results");
        for (number, line) in (2..).zip(lines) {
            results
                .add(line)
                .with_context(|| format!("line {number}"))?;
        }
        ensure!(!results.figures.is_empty(), "it holds no times");
        Ok(results)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        match Vec::from_iter(line.split('\t'))[..] {
            ["note", subject, text] => self.notes.push((subject.into(), text.into())),
            ["skipped", subject, why] => {
                self.notes.push((subject.into(), format!("skipped: {why}")))
            }
            ["time", title, name, seconds, ratio, _, _, target] => {
                let title = title.split_once(": ").map_or(title, |(figure, _)| figure);
                let (micros, ratio) = (number(seconds)? * 1e6, number(ratio)?);
                let figure = Figure {
                    title: title.into(),
                    rivals: Vec::new(),
                };
                let rival = Rival {
                    name: name.into(),
                    micros: Span(micros, micros),
                    ratio: Span(ratio, ratio),
                    target: (target != "-").then(|| number(target)).transpose()?,
                };
                let figure = entry(&mut self.figures, |it| it.title == title, figure);
                let rival = entry(&mut figure.rivals, |it| it.name == name, rival);
                rival.micros.include(micros);
                rival.ratio.include(ratio);
            }
            _ => bail!("{line:?} is neither a note nor a time"),
        }
        Ok(())
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (subject, text) in &self.notes {
            writeln!(f, "{subject}: {text}")?;
        }
        for Figure { title, rivals } in &self.figures {
            writeln!(f, "{title}")?;
            for rival in rivals {
                write!(
                    f,
                    "  {:<28}{:.4} µs, {}×",
                    rival.name, rival.micros, rival.ratio
                )?;
                let verdict = if rival.misses() { "MISSES" } else { "meets" };
                match rival.target {
                    Some(target) => writeln!(f, ", which {verdict} {target:.3}×"),
                    None => writeln!(f),
                }?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Results, Span};

    #[test]
    fn a_figure_misses_if_any_case_does() {
        let case = |name, ratio| {
            format!(
                "time\ta<b: {name}\tC\t1e-6\t1\t1\t1\t-\ntime\ta<b: {name}\trocm\t1e-6\t{ratio}\t1\t1\t1.01\n"
            )
        };
        let text = format!("rocm-bench\t1\n{}", case("x", 1.0));
        assert!(!Results::parse(&text).unwrap().figures[0].rivals[1].misses());

        let results = Results::parse(&(text + &case("y", 1.02))).unwrap();
        let ours = &results.figures[0].rivals[1];
        assert!(results.figures.len() == 1 && ours.misses());
        assert_eq!(ours.ratio, Span(1.0, 1.02));
        let chart = crate::bench::chart::draw(&results);
        assert!(chart.contains(">a&lt;b<") && chart.contains("1.000 to 1.020, missed"));
    }

    #[test]
    fn a_broken_file_is_explained() {
        for (text, cause) in [
            ("rocm-bench\t2\n", "version 1"),
            ("rocm-bench\t1\n", "no times"),
            ("rocm-bench\t1\ntime\ta\n", "line 2"),
            ("rocm-bench\t1\ntime\ta\tb\t1\tNaN\t1\t1\t-\n", "\"NaN\""),
        ] {
            let error = format!("{:#}", Results::parse(text).err().unwrap());
            assert!(error.contains(cause), "{error}");
        }
    }
}
