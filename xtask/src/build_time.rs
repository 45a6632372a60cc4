//! `cargo xtask build-time`: a user's cold release build, beside the same with cudarc.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::cargo;

const ROUNDS: usize = 3;
const CUDARC: &str = r#"cudarc = { version = "0.19", default-features = false, features = ["std", "driver", "cublas", "dynamic-loading", "cuda-13000"] }"#;

pub(crate) fn run() -> Result<()> {
    // A JSON string is a TOML string too.
    let root = serde_json::to_string(cargo::root())?;
    let ours = |features| format!("rocm = {{ path = {root}, features = {features} }}");
    let rivals = [
        ("cudarc: driver, cublas", CUDARC.to_owned()),
        ("rocm: rocblas", ours(r#"["rocblas"]"#)),
        ("rocm: rocblas, half", ours(r#"["rocblas", "half"]"#)),
    ];
    let folder = cargo::target_folder()?.join("build-time");
    let mut best = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        for ((_, dependency), best) in rivals.iter().zip(&mut best) {
            *best = best.min(cold_build(&folder, dependency)?);
        }
    }
    for ((name, _), seconds) in rivals.iter().zip(best) {
        println!("{name:<24} {seconds:5.1} s {:5.2}x", seconds / best[0]);
    }
    Ok(())
}

/// The seconds that an empty program with one dependency takes to build, downloads apart.
fn cold_build(folder: &Path, dependency: &str) -> Result<f64> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), "fn main() {}\n")?;
    let package = "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]";
    let manifest = format!("{package}\n[dependencies]\n{dependency}\n");
    fs::write(folder.join("Cargo.toml"), manifest)?;
    let run = |words: &[&str]| {
        let mut command = cargo::command();
        command.env("CARGO_TARGET_DIR", folder.join("target"));
        cargo::output(command.current_dir(folder).args(words))
    };
    run(&["fetch", "--quiet"])?;
    let start = Instant::now();
    run(&["build", "--quiet", "--release", "--offline"])?;
    Ok(start.elapsed().as_secs_f64())
}
