//! `cargo xtask rocm`: real ROCm 7, the machine's own or Debian's in a private root.

mod apt;
mod layout;
mod root;
mod sandbox;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rocm_core::Library;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Move Debian's files to where `packages`, `wheels` or `torch` has them
    #[arg(long, value_name = "NAME")]
    layout: Option<String>,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Runs a command with real ROCm, and exits with its status.
pub(crate) fn run(Options { layout, command }: &Options) -> Result<()> {
    let (program, arguments) = (command[0].display(), &command[1..]);
    let rocm = layout.as_deref().map_or_else(Rocm::find, Rocm::laid_out)?;
    let status = rocm.command(&command[0]).args(arguments).status();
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

    /// The private root, with ROCm's files where the layout `name` has them.
    fn laid_out(name: &str) -> Result<Self> {
        let layout = layout::Layout::parse(name)?;
        require("bwrap", "bubblewrap")?;
        let root = root::get_or_create()?;
        let folder = PathBuf::from(format!("{}-{name}", root.display()));
        let copy = root::cached(folder, "opt", |copy| layout.fill(&root, copy))?;
        let mut arguments = sandbox::arguments(&copy)?;
        arguments.extend(["--ro-bind".into(), copy.join("opt").into(), "/opt".into()]);
        for name in [
            "ROCM_PATH",
            "HIP_PATH",
            "LD_LIBRARY_PATH",
            "CONDA_PREFIX",
            "VIRTUAL_ENV",
        ] {
            arguments.extend(["--unsetenv", name].map(OsString::from));
        }
        if layout.is_python() {
            arguments.extend(["--setenv", "VIRTUAL_ENV", layout::ENVIRONMENT].map(OsString::from));
        }
        Ok(Self::Private(arguments))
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
