//! `cargo xtask candle` and `kornia`: unedited crates, built with `[patch.crates-io]`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Launcher;
use super::cases::{Program, Tally};
use super::files::{copy, download, quoted, write};
use crate::cargo::{self, text};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    cases: super::Options,
    /// A feature of the crates, beside `cuda`
    #[arg(long, value_name = "NAME")]
    features: Vec<String>,
    /// Build only this file of tests
    #[arg(long = "test", value_name = "FILE")]
    tests: Vec<String>,
    /// Run this program of ours in place of the tests
    #[arg(long = "run", value_parser = PROGRAMS)]
    program: Option<String>,
    /// Build with NVIDIA's own crates
    #[arg(long)]
    unpatched: bool,
    /// Only build the program, into this folder, for a machine without Rust
    #[arg(long, value_name = "FOLDER", requires = "program")]
    export: Option<PathBuf>,
}

/// The files in `patch/candle`.
const PROGRAMS: [&str; 2] = ["embed", "decode"];

/// Crates that are released together.
struct Project {
    name: &'static str,
    version: &'static str,
    /// The last depends on the others, and its lock file is used.
    crates: &'static [&'static str],
    /// More lines for the dependencies of our own package.
    dependencies: &'static str,
    programs: &'static [&'static str],
}

pub(crate) fn candle(options: &Options) -> Result<()> {
    let project = Project {
        name: "candle",
        version: "0.11.1",
        crates: &["candle-core", "candle-nn"],
        dependencies: "candle-transformers = { version = \"=0.11.1\", optional = true }\n\
            serde_json = { version = \"1\", optional = true }\n\
            tokenizers = { version = \"0.23\", default-features = false, optional = true }\n\
            [features]\nmodels = [\"dep:candle-transformers\", \"dep:serde_json\", \"dep:tokenizers\"]\n",
        programs: &PROGRAMS,
    };
    project.run(options)
}

pub(crate) fn kornia(options: &Options) -> Result<()> {
    let project = Project {
        name: "kornia",
        version: "0.2.0",
        crates: &["kornia-tensor", "kornia-imgproc"],
        dependencies: "",
        programs: &[],
    };
    project.run(options)
}

impl Project {
    /// Writes a workspace of the crates and of our package, which turns their features on.
    fn workspace(&self, work: &Path, options: &Options) -> Result<()> {
        download(work, self.crates, self.version)?;
        let ours = |name: &str| quoted(&cargo::root().join("patch").join(name));
        let features =
            Value::from_iter(options.features.iter().map(String::as_str).chain(["cuda"]));
        let mut patch = String::from("[patch.crates-io]\n");
        let mut manifest = format!(
            "[workspace]\nmembers = {:?}\n[profile.dev]\ndebug = false\n\
             [package]\nname = \"ours\"\nedition = \"2024\"\n[dependencies]\n",
            self.crates
        );
        for name in self.crates {
            manifest += &format!("{name} = {{ path = \"{name}\", features = {features} }}\n");
            patch += &format!("{name}.path = \"{name}\"\n");
        }
        if !options.unpatched {
            manifest += "cudarc = { version = \"0.19\", default-features = false, features = [\"cpu\", \"nvidia\"] }\n";
            patch += &format!(
                "cudarc.path = {}\ncudaforge.path = {}\n",
                ours("cudarc"),
                ours("cudaforge")
            );
        }
        manifest += self.dependencies;
        for name in self.programs {
            let path = ours(&format!("{}/{name}.rs", self.name));
            manifest += &format!(
                "[[bin]]\nname = \"{name}\"\npath = {path}\nrequired-features = [\"models\"]\n"
            );
        }
        write(&work.join("Cargo.toml"), &(manifest + &patch))?;
        write(&work.join("src/lib.rs"), "")?;
        if !work.join("Cargo.lock").exists() {
            let top = work.join(self.crates[self.crates.len() - 1]);
            copy(&top.join("Cargo.lock"), &work.join("Cargo.lock"))?;
        }
        Ok(())
    }

    fn run(&self, options: &Options) -> Result<()> {
        let kind = match options.cases.platform() {
            _ if options.unpatched => "unpatched",
            "amd" => "amd",
            _ => "host",
        };
        let work = cargo::target_folder()?.join(format!("{}-{kind}", self.name));
        self.workspace(&work, options)?;
        let launcher = Launcher::new(&options.cases)?;
        let mut cargo = launcher.rocm.command(cargo::command().get_program());
        cargo.current_dir(&work);
        cargo.args(["build", "--target-dir=target"]);
        match &options.program {
            Some(name) => run_program(&launcher, cargo, name, options.export.as_deref()),
            None => run_tests(&launcher, cargo, &options.tests),
        }
    }
}

fn run_program(
    launcher: &Launcher<'_>,
    mut cargo: Command,
    name: &str,
    export: Option<&Path>,
) -> Result<()> {
    cargo.args(["--release", "--features=models", "--bin", name]);
    let built = cargo::executables(&mut cargo)?
        .pop()
        .context("Cargo built no program")?;
    let path = Path::new(text(&built["executable"]));
    if let Some(folder) = export {
        std::fs::create_dir_all(folder)?;
        return copy(path, &folder.join(name));
    }
    let status = launcher
        .command(path)
        .args(&launcher.options.filter)
        .status()?;
    ensure!(status.success(), "{name} ended with {status}");
    Ok(())
}

fn run_tests(launcher: &Launcher<'_>, mut cargo: Command, files: &[String]) -> Result<()> {
    cargo
        .arg("--workspace")
        .args(files.is_empty().then_some("--tests"));
    cargo.args(files.iter().map(|name| format!("--test={name}")));
    let mut built = cargo::executables(&mut cargo)?;
    built.retain(|it| it["profile"]["test"] == true);
    built.sort_by_key(|it| it["target"]["src_path"].to_string());
    let (facts, mut tally) = (BTreeSet::from_iter(launcher.facts()), Tally::default());
    for message in built {
        let program = Program {
            launcher,
            path: text(&message["executable"]).into(),
            folder: PathBuf::from(text(&message["manifest_path"])).with_file_name(""),
            hidden: "",
            shown: format!("{}::", text(&message["target"]["name"])),
        };
        let mut names = program.list()?;
        names.retain(|name| name.contains("cuda") || name.contains("gpu"));
        tally.run(&program, names, &facts)?;
    }
    tally.finish()
}
