//! The command line of the tasks that run the suite.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::rocm::Rocm;

pub(crate) const USAGE: &str = "[--runner 'PREFIX'] [-p CRATE]... [-- FILTER]";

/// Which tests to run, and behind what.
#[derive(Debug, Default)]
pub(crate) struct Options {
    /// The command prefix as it was given.
    pub(crate) runner: Option<String>,
    /// The command prefix in words.
    prefix: Vec<String>,
    /// The packages that were named.
    pub(super) packages: Vec<String>,
    /// The arguments of each test program.
    pub(super) filter: Vec<String>,
}

impl Options {
    pub(crate) fn parse(arguments: &[String]) -> Result<Self> {
        let mut options = Self::default();
        let mut words = arguments.iter().cloned();
        while let Some(word) = words.next() {
            let (option, attached) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value.to_owned())),
                None => (word.as_str(), None),
            };
            let value = || {
                attached
                    .or_else(|| words.next())
                    .context(format!("{option} needs a value"))
            };
            match option {
                "--runner" => options.runner = Some(value()?),
                "-p" | "--package" => options.packages.push(value()?),
                "--" => options.filter.extend(words.by_ref()),
                _ => bail!("unexpected argument {word:?}; the arguments are {USAGE}"),
            }
        }
        if let Some(runner) = &options.runner {
            let words = shlex::split(runner);
            options.prefix =
                words.with_context(|| format!("--runner {runner:?} has an open quote"))?;
        }
        if let Some(program) = options.prefix.first() {
            ensure!(
                Path::new(program).is_absolute() || !program.contains('/'),
                "--runner needs an absolute path for {program:?}, as tests run in their crate's folder"
            );
        }
        Ok(options)
    }

    /// A command that runs `program` in `rocm`, behind the runner.
    pub(crate) fn command(&self, rocm: &Rocm, program: &Path) -> Command {
        let Some((runner, arguments)) = self.prefix.split_first() else {
            return rocm.command(program);
        };
        let mut command = rocm.command(runner);
        command.args(arguments).arg(program);
        command
    }

    /// Whether the filter would let a test of this name run.
    pub(crate) fn selects(&self, name: &str) -> bool {
        let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
        let mut words = self.filter.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "--skip" => unwanted.extend(words.next()),
                "--test-threads" | "--color" | "--format" => drop(words.next()),
                _ if word.starts_with('-') => unwanted.extend(word.strip_prefix("--skip=")),
                _ => wanted.push(word),
            }
        }
        let matches = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        (wanted.is_empty() || matches(&wanted)) && !matches(&unwanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Result<Options> {
        Options::parse(
            &words
                .iter()
                .map(|&word| word.to_owned())
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn the_prefix_is_split_and_never_expanded() {
        let options = parse(&["--runner=env 'A=b c' $HOME;x", "-p", "a", "--", "-p", "f"]).unwrap();
        assert_eq!(options.prefix, ["env", "A=b c", "$HOME;x"]);
        assert_eq!(options.packages, ["a"]);
        assert_eq!(options.filter, ["-p", "f"]);
    }

    #[test]
    fn bad_arguments_are_named() {
        for (words, cause) in [
            (&["--runner"][..], "needs a value"),
            (&["--runner", "a 'b"], "open quote"),
            (&["--runner", "./emulator"], "absolute path"),
            (&["gemm"], "unexpected argument \"gemm\""),
        ] {
            assert!(
                parse(words).unwrap_err().to_string().contains(cause),
                "{words:?}"
            );
        }
    }

    #[test]
    fn examples_follow_the_filter() {
        let selects = |words: &[&str]| parse(words).unwrap().selects("tour");
        assert!(selects(&[]) && selects(&["--", "tou"]) && selects(&["--", "--test-threads", "1"]));
        assert!(!selects(&["--", "gemm"]) && !selects(&["--", "--skip", "tour"]));
    }
}
