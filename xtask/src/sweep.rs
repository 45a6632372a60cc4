//! `cargo xtask sweep`: every `f32` through every conversion path of `lowp`.

use anyhow::{Result, ensure};

use crate::cargo;

pub(crate) fn run() -> Result<()> {
    let mut command = cargo::command();
    command.args(["test", "--release", "--package=rocm-lowp", "--test=suite"]);
    let status = command.args(["--", "--ignored", "sweep::"]).status()?;
    ensure!(status.success(), "the sweep failed ({status})");
    Ok(())
}
