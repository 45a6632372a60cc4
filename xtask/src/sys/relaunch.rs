//! Stands in for the tasks that read headers: builds xtask again with bindgen, and runs that.

use anyhow::Result;

use crate::cargo;

pub(crate) fn bindgen(arguments: &[String]) -> Result<()> {
    relaunch("bindgen", arguments)
}

pub(crate) fn check(arguments: &[String]) -> Result<()> {
    relaunch("check-sys", arguments)
}

fn relaunch(task: &str, arguments: &[String]) -> Result<()> {
    let mut command = cargo::command();
    command.args(["run", "--package=xtask", "--features=headers", "--", task]);
    std::process::exit(command.args(arguments).status()?.code().unwrap_or(1))
}
