//! Building the test suites and the examples.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::cargo::{self, list, text};
use crate::libtest;

/// What stands for a suite's name before the name of an example.
pub(super) const EXAMPLES: &str = "examples";

/// A program that uses a device.
pub(crate) struct Program {
    /// `PACKAGE` for a test target named `suite`, `PACKAGE/TARGET` for another, or [`EXAMPLES`].
    pub(super) suite: String,
    /// The names of its tests, or the name of the example.
    pub(super) tests: Vec<String>,
    pub(super) path: PathBuf,
    /// Its package's folder.
    pub(crate) folder: PathBuf,
}

/// Builds the testkit suites of `packages`, or of all if there are none, and the root's examples
/// with their tests.
pub(super) fn programs(packages: &[String]) -> Result<Vec<Program>> {
    let build = |what: [&str; 2]| {
        let mut command = cargo::command();
        command.args(what);
        // The workspace's tests turn on the features that they need, so this shares their build.
        command.arg(match packages {
            [] => "--workspace",
            _ => "--all-features",
        });
        command.args(packages.iter().map(|name| format!("--package={name}")));
        cargo::executables(&mut command)
    };
    let metadata = cargo::metadata()?;
    // An example that has tests of its own is not built as a program by the first.
    let messages = [
        build(["test", "--no-run"])?,
        build(["build", "--examples"])?,
    ];
    let mut programs = Vec::new();
    for message in messages.iter().flatten() {
        let (manifest, target) = (&message["manifest_path"], &message["target"]);
        let folder = Path::new(text(manifest)).with_file_name("");
        let (path, name) = (text(&message["executable"]), text(&target["name"]));
        let is_example = target["kind"][0] == "example" && folder == cargo::root();
        let skips = Path::new(text(&target["src_path"])).with_file_name("skips.txt");
        let is_its_package = |package: &&Value| package["manifest_path"] == *manifest;
        let package = list(&metadata["packages"]).iter().find(is_its_package);
        let (suite, tests) = match package {
            Some(package)
                if message["profile"]["test"] == true && (is_example || skips.exists()) =>
            {
                let suite = format!("{}/{name}", text(&package["name"]));
                let tests = libtest::list(Command::new(path))?;
                (suite.trim_end_matches("/suite").to_owned(), tests)
            }
            _ if is_example => (EXAMPLES.to_owned(), vec![name.to_owned()]),
            _ => continue,
        };
        programs.push(Program {
            suite,
            tests,
            path: path.into(),
            folder,
        });
    }
    programs.sort_by_key(|it| (it.suite == EXAMPLES, it.suite.clone(), it.tests.clone()));
    programs.dedup_by(|a, b| a.path == b.path);
    Ok(programs)
}
