//! Stands in for the tasks that read headers: builds xtask again with bindgen, and runs that.

use anyhow::Result;

use crate::cargo;

pub(crate) fn bindgen() -> Result<()> {
    relaunch("bindgen")
}

pub(crate) fn check() -> Result<()> {
    relaunch("check-sys")
}

fn relaunch(task: &str) -> Result<()> {
    let mut command = cargo::command();
    command.args(["run", "--package=xtask", "--features=headers", "--", task]);
    std::process::exit(command.status()?.code().unwrap_or(1))
}
