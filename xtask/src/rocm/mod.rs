//! `cargo xtask rocm`: real ROCm 7, the machine's own or Debian's in a private root.

mod apt;
mod root;
mod sandbox;

use std::ffi::{OsStr, OsString};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rocm_core::Library;

/// Runs a command with real ROCm, and exits with its status.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let words = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((program, arguments)) = words
        .split_first()
        .filter(|(word, _)| !word.starts_with('-'))
    else {
        bail!("usage: cargo xtask rocm -- COMMAND...");
    };
    let status = Rocm::find()?.command(program).args(arguments).status();
    let status = status.with_context(|| format!("cannot run {program}"))?;
    let code = status
        .code()
        .with_context(|| format!("{program} ended with {status}"))?;
    std::process::exit(code)
}

/// A way to start programs so that they find ROCm 7.
pub(crate) enum Rocm {
    /// Programs start as they are.
    Machine,
    /// Programs start in a private root, behind these arguments of bubblewrap.
    Private(Vec<OsString>),
}

impl Rocm {
    /// The machine's own ROCm 7 if it has one; otherwise the private root, set up on first use.
    pub(crate) fn find() -> Result<Self> {
        let Err(absent) = Library::Hip.locate() else {
            return Ok(Self::Machine);
        };
        let private = || {
            require("bwrap", "bubblewrap")?;
            sandbox::arguments(&root::get_or_create()?)
        };
        let cause = absent.message().lines().next().unwrap_or_default();
        let arguments = private().with_context(|| format!("{cause}, and Debian's cannot stand in"));
        arguments.map(Self::Private)
    }

    /// A command that runs `program` there.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Self::Private(arguments) = self else {
            return Command::new(program);
        };
        let mut command = Command::new("bwrap");
        command.args(arguments).arg("--").arg(program);
        command
    }
}

/// Fails, naming the package to install, unless `tool` is on the `PATH`.
fn require(tool: &str, package: &str) -> Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    ensure!(
        std::env::split_paths(&path).any(|folder| folder.join(tool).is_file()),
        "{tool} is not installed; on Debian or Ubuntu, run `sudo apt-get install {package}`"
    );
    Ok(())
}
