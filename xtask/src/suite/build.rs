//! Finding the packages that use a device, and building their programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Options;
use super::examples::Examples;
use crate::cargo::{self, list, text};

/// A package of the workspace.
pub(crate) struct Package {
    pub(super) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) examples: Examples,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Tests,
    Example,
}

pub(super) struct Program<'a> {
    pub(super) package: &'a Package,
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) path: PathBuf,
}

/// The packages that `options` names or, if it names none, all that can reach a device.
pub(crate) fn packages(options: &Options) -> Result<Vec<Package>> {
    let metadata = cargo::metadata()?;
    let all = list(&metadata["packages"]);
    let mut chosen: BTreeSet<_> = options.packages.iter().map(String::as_str).collect();
    let known: Vec<_> = all.iter().map(|package| text(&package["name"])).collect();
    for name in &chosen {
        ensure!(
            known.contains(name),
            "there is no crate named {name:?}; there are {known:?}"
        );
    }
    if chosen.is_empty() {
        chosen = dependents(all, "rocm-core");
        chosen.remove(env!("CARGO_PKG_NAME"));
    }
    let packages = all
        .iter()
        .filter(|package| chosen.contains(text(&package["name"])));
    let package = |package: &Value| Package {
        name: text(&package["name"]).to_owned(),
        folder: folder(package).to_owned(),
        examples: Examples(package["metadata"]["xtask"].clone()),
    };
    Ok(packages.map(package).collect())
}

/// `base`, and every package that depends on it at any remove.
fn dependents<'a>(all: &'a [Value], base: &'a str) -> BTreeSet<&'a str> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![base]);
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            let uses = |package: &&Value| {
                list(&package["dependencies"])
                    .iter()
                    .any(|d| d["name"] == name)
            };
            pending.extend(
                all.iter()
                    .filter(uses)
                    .map(|package| text(&package["name"])),
            );
        }
    }
    found
}

fn folder(entry: &Value) -> &Path {
    Path::new(text(&entry["manifest_path"]))
        .parent()
        .unwrap_or(Path::new(""))
}

/// Builds the packages' test programs and the root's examples, with every feature.
pub(super) fn programs(packages: &[Package]) -> Result<Vec<Program<'_>>> {
    ensure!(!packages.is_empty(), "there is no crate to test");
    let build = |what: [&str; 2]| {
        let mut command = cargo::command();
        command.args(what);
        command.args(["--all-features", "--message-format=json-render-diagnostics"]);
        let names = packages.iter().map(|package| &package.name);
        cargo::output(command.args(names.map(|name| format!("--package={name}"))))
    };
    // An example that has tests of its own is not built as a program by the first.
    let messages = build(["test", "--no-run"])? + &build(["build", "--examples"])?;
    let mut programs = Vec::new();
    for line in messages.lines().filter(|line| line.starts_with('{')) {
        let message: Value = serde_json::from_str(line)?;
        let package = packages
            .iter()
            .find(|package| package.folder == folder(&message));
        let (Some(package), Some(path)) = (package, message["executable"].as_str()) else {
            continue;
        };
        let kind = if message["profile"]["test"] == true {
            Kind::Tests
        } else if message["target"]["kind"][0] == "example" && package.folder == cargo::root() {
            Kind::Example
        } else {
            continue;
        };
        let name = text(&message["target"]["name"]).to_owned();
        programs.push(Program {
            package,
            name,
            kind,
            path: path.into(),
        });
    }
    programs.sort_by_key(|program| (&program.package.name, program.kind, program.name.clone()));
    programs.dedup_by(|a, b| a.path == b.path);
    Ok(programs)
}
