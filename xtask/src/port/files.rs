//! Downloading crates, and writing the packages that use them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cargo::{self, list, text};

pub(super) const HEAD: &str = "[workspace]\n[package]\nedition = \"2021\"\npublish = false\n";

pub(super) fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file, unless it holds `contents` already and so need not be built again.
pub(super) fn write(path: &Path, contents: &str) -> Result<()> {
    if read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    // A program that is running cannot be overwritten, but it can be replaced.
    let _ = fs::remove_file(to);
    fs::copy(from, to)
        .map(drop)
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// The plain files in a folder, in order.
pub(super) fn files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        files.extend(
            path.is_file()
                .then(|| (name.to_string_lossy().into_owned(), path)),
        );
    }
    files.sort();
    Ok(files)
}

/// A path as a string of TOML.
pub(super) fn quoted(path: &Path) -> Value {
    path.to_string_lossy().into()
}

/// Copies crates of one version from the registry to folders of their names in `work`.
pub(super) fn download(work: &Path, names: &[&str], version: &str) -> Result<()> {
    if names.iter().all(|name| work.join(name).is_dir()) {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let manifest = scratch.path().join("Cargo.toml");
    let line =
        |name| format!("{name} = {{ version = \"={version}\", default-features = false }}\n");
    let lines = String::from_iter(names.iter().map(line));
    write(
        &manifest,
        &format!("{HEAD}name = \"downloads\"\n[dependencies]\n{lines}"),
    )?;
    write(&scratch.path().join("src/lib.rs"), "")?;
    let mut command = cargo::command();
    command.args([
        "metadata",
        "--format-version=1",
        "--filter-platform=x86_64-unknown-linux-gnu",
    ]);
    let metadata = cargo::output(command.arg("--manifest-path").arg(manifest))?;
    fs::create_dir_all(work)?;
    for package in list(&serde_json::from_str::<Value>(&metadata)?["packages"]) {
        if names.contains(&text(&package["name"])) {
            let folder = Path::new(text(&package["manifest_path"])).with_file_name(".");
            let mut copy = std::process::Command::new("cp");
            cargo::output(
                copy.arg("-R")
                    .arg(folder)
                    .arg(work.join(text(&package["name"]))),
            )?;
        }
    }
    Ok(())
}
