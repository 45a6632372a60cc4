//! `cargo xtask bench`: every figure of docs/performance.md, and its chart.

mod chart;
mod results;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{build_time, cargo};
use results::Results;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only copy the GPU benchmarks to this file, for another machine
    #[arg(long, value_name = "PROGRAM", conflicts_with = "draw")]
    pack: Option<String>,
    /// Only print and chart the results that such a program wrote
    #[arg(long, value_name = "RESULTS")]
    draw: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let Some(path) = &options.pack else {
        return options.draw.as_deref().map_or_else(measure, draw);
    };
    fs::copy(gpu_program()?, path).with_context(|| format!("cannot write {path}"))?;
    println!("Run {path} with `--out RESULTS` beside the GPU, then `--draw RESULTS` here.");
    Ok(())
}

fn measure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let results = folder.path().join("results.tsv");
    show(Command::new(gpu_program()?).arg("--out").arg(&results))?;
    // Without a GPU the program has said so, and the chart stays as it is.
    if results.exists() {
        draw(&results)?;
    }
    println!("\n# small floats on the host");
    show(cargo::command().args(["bench", "--package=rocm-lowp", "--bench=throughput"]))?;
    println!("\n# build time");
    build_time::run()
}

fn show(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status();
    let status = status.with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// Builds the GPU benchmarks, which need nothing else of the checkout.
fn gpu_program() -> Result<PathBuf> {
    let build = ["bench", "--package=rocm-benches", "--bench=gpu", "--no-run"];
    let built = cargo::executables(cargo::command().args(build))?.pop();
    let built = built.context("Cargo built no benchmark")?;
    Ok(cargo::text(&built["executable"]).into())
}

/// Prints the figures of a results file, and puts it and its chart in docs/.
fn draw(path: &Path) -> Result<()> {
    let read = || {
        let text = fs::read_to_string(path)?;
        anyhow::Ok((Results::parse(&text)?, text))
    };
    let (results, text) = read().with_context(|| format!("cannot read {}", path.display()))?;
    print!("\n{results}");
    for (name, contents) in [("tsv", text), ("svg", chart::draw(&results))] {
        let path = cargo::root().join("docs/performance").with_extension(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
