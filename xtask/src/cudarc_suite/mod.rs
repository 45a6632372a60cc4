//! `cargo xtask cudarc-suite`: cudarc's own tests and examples, and candle's kernels, on the port.
//!
//! Cargo downloads both crates, and their text is used only under the target folder.

mod cases;
mod exemptions;
mod package;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use self::package::{CANDLE, CASES, KERNELS};
use crate::rocm::Rocm;

pub(crate) const USAGE: &str = "[--platform cpu|amd|nvidia] [--runner 'PREFIX'] \
    [--only cudarc|compile|softmax]... [--export FOLDER | --prebuilt FOLDER] [-- FILTER...]";

const PARTS: [&str; 3] = ["cudarc", "compile", "softmax"];

#[derive(Debug, Default)]
struct Options {
    platform: Option<String>,
    /// The words that go before each program that needs a GPU.
    runner: Vec<String>,
    /// The parts to run, or none for all.
    parts: Vec<String>,
    /// Where to put the programs for a machine without Rust, in place of running them.
    export: Option<PathBuf>,
    /// What such an export made.
    prebuilt: Option<PathBuf>,
    /// Parts of the names of the cases to run and the files to compile, or none for all.
    filter: Vec<String>,
}

impl Options {
    fn parse(arguments: &[String]) -> Result<Self> {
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
            match &*word {
                "--platform" => options.platform = Some(one_of(&["cpu", "amd", "nvidia"])?),
                "--only" => options.parts.push(one_of(&PARTS)?),
                "--runner" => {
                    options.runner =
                        shlex::split(&value()?).context("--runner has an open quote")?
                }
                "--export" => options.export = Some(std::path::absolute(value()?)?),
                "--prebuilt" => options.prebuilt = Some(std::path::absolute(value()?)?),
                "--" => options.filter.extend(words.by_ref()),
                _ => bail!("unexpected argument {word:?}; the arguments are {USAGE}"),
            }
        }
        Ok(options)
    }

    fn platform(&self) -> &str {
        self.platform
            .as_deref()
            .unwrap_or(if self.runner.is_empty() { "cpu" } else { "amd" })
    }

    fn has(&self, part: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|it| it == part)
    }
}

/// A way to start the programs in a folder.
struct Launcher<'a> {
    folder: &'a Path,
    platform: &'a str,
    runner: &'a [String],
    rocm: Rocm,
}

impl<'a> Launcher<'a> {
    fn new(folder: &'a Path, platform: &'a str, runner: &'a [String]) -> Result<Self> {
        let rocm = if platform == "amd" {
            Rocm::find()?
        } else {
            Rocm::Machine
        };
        Ok(Self {
            folder,
            platform,
            runner,
            rocm,
        })
    }

    fn command(&self, program: &str) -> Command {
        let program = self.folder.join(program);
        let mut words = self.runner.iter().map(Path::new).chain([&*program]);
        let mut command = self.rocm.command(words.next().unwrap_or(&program));
        command
            .args(words)
            .current_dir(self.folder)
            .stdin(Stdio::null());
        command.env("ROCM_RS_PLATFORM", self.platform);
        command
    }

    fn candle(&self, task: &str, filter: &[String]) -> Result<bool> {
        println!("\n== candle-kernels: {task}, on {}", self.platform);
        let status = self
            .command(CANDLE)
            .args([task, KERNELS])
            .args(filter)
            .status();
        Ok(status
            .with_context(|| format!("cannot run {CANDLE}"))?
            .success())
    }
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments)?;
    let folder = match &options.prebuilt {
        Some(folder) => folder.clone(),
        None => package::build(options.export.as_deref())?,
    };
    ensure!(
        folder.join(CASES).is_file(),
        "{} holds no exported suite",
        folder.display()
    );
    if options.export.is_some() {
        println!("run it there with: ./xtask cudarc-suite --prebuilt . --platform PLATFORM");
        return Ok(());
    }
    let launcher = || Launcher::new(&folder, options.platform(), &options.runner);
    let mut failed = Vec::new();
    for part in PARTS.into_iter().filter(|part| options.has(part)) {
        let passed = match part {
            "cudarc" => cases::run(&launcher()?, &options.filter)?,
            // Real hiprtc needs no GPU.
            "compile" => Launcher::new(&folder, "amd", &[])?.candle(part, &options.filter)?,
            _ => launcher()?.candle(part, &options.filter)?,
        };
        failed.extend((!passed).then_some(part));
    }
    ensure!(
        failed.is_empty(),
        "these parts failed: {}",
        failed.join(", ")
    );
    Ok(())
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
            (&["--only"], "needs a value"),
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
