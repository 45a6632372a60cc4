//! Other projects' own tests, on the cudarc port.
//!
//! Cargo downloads their crates, and their text is used only under the target folder.

mod cases;
pub(crate) mod cudarc;
mod exemptions;
mod files;
pub(crate) mod patched;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::rocm::Rocm;

#[derive(Debug, Default)]
struct Options {
    platform: Option<String>,
    /// The words that go before each program that needs a GPU.
    runner: Vec<String>,
    /// The test files to build, or none for all.
    tests: Vec<String>,
    /// The crates' features, beside `cuda`.
    features: Vec<String>,
    /// A program of ours to run in place of the tests.
    program: Option<String>,
    /// Whether to build with NVIDIA's own crates.
    unpatched: bool,
    /// Where to put the programs for a machine without Rust, in place of running them.
    export: Option<PathBuf>,
    /// What such an export made.
    prebuilt: Option<PathBuf>,
    /// Parts of the names of the cases to run, or none for all. For a program, its arguments.
    filter: Vec<String>,
}

impl Options {
    /// Reads the options that `usage` shows.
    fn parse(arguments: &[String], usage: &str) -> Result<Self> {
        let (mut options, mut words) = (Self::default(), arguments.iter().cloned());
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("{word} needs a value"))
            };
            let mut one_of = |choices: &[&str]| {
                let value = value()?;
                ensure!(
                    choices.contains(&&*value),
                    "{word} takes one of {choices:?}, not {value:?}"
                );
                Ok(value)
            };
            let mut shown = usage.split([' ', '[', ']']);
            match shown.find(|&it| it == word).unwrap_or_default() {
                "--platform" => options.platform = Some(one_of(&["cpu", "amd", "nvidia"])?),
                "--test" => options.tests.push(value()?),
                "--features" => options.features.push(value()?),
                "--run" => options.program = Some(one_of(&patched::PROGRAMS)?),
                "--unpatched" => options.unpatched = true,
                "--runner" => {
                    options.runner =
                        shlex::split(&value()?).context("--runner has an open quote")?
                }
                "--export" => options.export = Some(std::path::absolute(value()?)?),
                "--prebuilt" => options.prebuilt = Some(std::path::absolute(value()?)?),
                "--" => options.filter.extend(words.by_ref()),
                _ => bail!("unexpected argument {word:?}; the arguments are {usage}"),
            }
        }
        Ok(options)
    }

    fn platform(&self) -> &str {
        self.platform
            .as_deref()
            .unwrap_or(if self.runner.is_empty() { "cpu" } else { "amd" })
    }
}

/// A way to start programs on the platform that was asked for.
struct Launcher<'a> {
    options: &'a Options,
    rocm: Rocm,
}

impl<'a> Launcher<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let rocm = match options.platform() {
            "amd" => Rocm::find()?,
            _ => Rocm::Machine,
        };
        Ok(Self { options, rocm })
    }

    fn command(&self, program: &Path) -> Command {
        let mut words = self.options.runner.iter().map(Path::new).chain([program]);
        let mut command = self.rocm.command(words.next().unwrap_or(program));
        command.args(words).stdin(Stdio::null());
        command.env("ROCM_RS_PLATFORM", self.options.platform());
        command
    }

    /// What an exemption may depend on.
    fn facts(&self) -> impl Iterator<Item = String> {
        let (platform, has_runner) = (self.options.platform(), !self.options.runner.is_empty());
        let facts = [
            (platform, true),
            ("runner", has_runner),
            ("simulated", has_runner || platform == "cpu"),
            ("not-amd", platform != "amd"),
        ];
        facts
            .into_iter()
            .filter(|it| it.1)
            .map(|it| it.0.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Result<Options> {
        let words = Vec::from_iter(words.iter().map(|&word| word.to_owned()));
        Options::parse(&words, cudarc::USAGE)
    }

    #[test]
    fn a_runner_means_real_rocm() {
        assert_eq!(parse(&[]).unwrap().platform(), "cpu");
        assert_eq!(
            parse(&["--runner", "emulator -a"]).unwrap().platform(),
            "amd"
        );
    }

    #[test]
    fn bad_arguments_are_named() {
        for (words, cause) in [
            (&["--platform", "intel"][..], "\"intel\""),
            (&["--export"], "needs a value"),
            (&["--unpatched"], "unexpected argument"),
            (&["--runner", "a 'b"], "open quote"),
            (&["gemm"], "unexpected argument"),
        ] {
            assert!(
                parse(words).unwrap_err().to_string().contains(cause),
                "{words:?}"
            );
        }
    }
}
