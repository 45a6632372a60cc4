//! Other projects' own tests, on the cudarc port.
//!
//! Cargo downloads their crates, and their text is used only under the target folder.

mod cases;
pub(crate) mod cudarc;
mod exemptions;
mod files;
pub(crate) mod patched;

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::rocm::Rocm;
use crate::runner::Runner;

/// Where the cases run, and which do.
#[derive(clap::Args)]
#[group(skip)]
struct Options {
    /// The default is `cpu`, or `amd` behind a runner
    #[arg(long, value_parser = ["cpu", "amd", "nvidia"])]
    platform: Option<String>,
    #[command(flatten)]
    runner: Runner,
    /// Run only the cases with one of these in their name. For `--run`, the program's arguments
    #[arg(last = true)]
    filter: Vec<String>,
}

impl Options {
    fn platform(&self) -> &str {
        let default = if self.runner.has_prefix() {
            "amd"
        } else {
            "cpu"
        };
        self.platform.as_deref().unwrap_or(default)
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
        let mut command = self.options.runner.command(&self.rocm, program);
        command.env("ROCM_RS_PLATFORM", self.options.platform());
        command
    }

    /// What an exemption may depend on.
    fn facts(&self) -> impl Iterator<Item = String> {
        let (platform, has_runner) = (self.options.platform(), self.options.runner.has_prefix());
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
