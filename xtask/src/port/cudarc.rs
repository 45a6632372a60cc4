//! `cargo xtask cudarc-suite`: one test program out of cudarc's tests and examples, with the port
//! as `cudarc`.
//!
//! Their text is unchanged, but for an attribute that leaves out a test that cannot be built.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Launcher;
use super::cases::{Program, Tally};
use super::exemptions::{self, When};
use super::files::{HEAD, copy, download, files, quoted, read, write};
use crate::cargo::{self, text};
use crate::runner::transcript;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    cases: super::Options,
    /// Only build the suite, into this folder, for a machine without Rust
    #[arg(long, value_name = "FOLDER", conflicts_with = "prebuilt")]
    export: Option<PathBuf>,
    /// Run the suite that was exported to this folder
    #[arg(long, value_name = "FOLDER")]
    prebuilt: Option<PathBuf>,
}

const VERSION: &str = "0.19.10";

/// The files of a built suite.
const CASES: &str = "cases";
const UNBUILT: &str = "unbuilt.txt";

/// The features that cudarc's tests ask for, as the port's are set.
const FEATURES: [&str; 3] = ["nvrtc", "f16", "cuda-13000"];

const DRIVER: &str = "cudarc::driver::*";
const CUBLAS: &str = "cudarc::{cublas::*, driver::{CudaSlice, DevicePtr}}";

/// A module's name, the file with its tests, and what those get from `super`.
#[rustfmt::skip]
const MODULES: &[(&str, &str, &str)] = &[
    ("driver_core", "driver/safe/core.rs", DRIVER),
    ("driver_graph", "driver/safe/graph.rs", DRIVER),
    ("driver_launch", "driver/safe/launch.rs", DRIVER),
    ("driver_unified", "driver/safe/unified_memory.rs", DRIVER),
    ("nvrtc", "nvrtc/safe.rs", "cudarc::nvrtc::*"),
    ("cublas", "cublas/safe/mod.rs", CUBLAS),
    ("cublas_asum", "cublas/safe/asum.rs", CUBLAS),
    ("cublas_gemm", "cublas/safe/gemm.rs", CUBLAS),
    ("cublas_gemv", "cublas/safe/gemv.rs", CUBLAS),
    ("cublas_grouped", "cublas/safe/grouped_gemm.rs", CUBLAS),
    ("cublaslt", "cublaslt/safe.rs", "cudarc::cublaslt::*"),
    ("curand", "curand/safe.rs", "cudarc::curand::*"),
    ("cufft", "cufft/safe.rs", "cudarc::cufft::*"),
    ("nccl", "nccl/safe.rs", "cudarc::{nccl::*, driver::CudaContext}"),
    ("nvtx", "nvtx/safe.rs", "cudarc::nvtx::*"),
];

/// The tests name cudarc's modules through `crate`, and so theirs go one level down.
const ROOT: &str = r#"#![allow(warnings)]
pub use cudarc::*;

#[test]
fn probe() {
    let context = driver::CudaContext::new(0).unwrap();
    println!("\ndevice: {}", context.as_hip());
    if driver::CudaContext::device_count().unwrap() < 2 {
        println!("fact: one-gpu");
    }
    if std::env::var("ROC_CPU_WAIT_FOR_SIGNAL").as_deref() == Ok("1") {
        println!("fact: host-waits");
    }
    if let Err(error) = cublaslt::CudaBlasLT::new(context.default_stream()) {
        if hip::Error::from(error).kind() == hip::ErrorKind::MissingKernels {
            println!("fact: no-hipblaslt-kernels");
        }
    }
}

mod suite {
"#;

fn is_unbuildable(name: &str) -> bool {
    exemptions::reason(name, |when| when == When::Unbuildable).is_some()
}

/// The test module of `source`, with the tests that cannot be built left out and named in `unbuilt`.
fn tests_of(module: &str, source: &str, unbuilt: &mut String) -> Result<String> {
    let start = source
        .find("\nmod tests {")
        .with_context(|| format!("{module} has no tests"))?;
    let mut out = String::new();
    for line in source[start..].lines() {
        let function = line
            .strip_prefix("    fn ")
            .and_then(|rest| rest.split('(').next());
        let name = function.map(|function| format!("{module}::tests::{function}"));
        if let Some(name) = name.filter(|name| is_unbuildable(name)) {
            writeln!(unbuilt, "{name}")?;
            out += "    #[cfg(any())]\n";
        }
        writeln!(out, "{line}")?;
    }
    Ok(out)
}

/// Writes the package, and gives the names of the cases that it leaves out.
fn generate(cudarc: &Path, package: &Path) -> Result<String> {
    let (mut root, mut unbuilt) = (ROOT.to_owned(), String::new());
    let mut add = |module: &str, contents: String| {
        writeln!(root, "    mod {module};")?;
        write(&package.join(format!("src/suite/{module}.rs")), &contents)
    };
    for (module, file, imports) in MODULES {
        let tests = tests_of(module, &read(&cudarc.join("src").join(file))?, &mut unbuilt)?;
        add(
            module,
            format!("use {imports};\nuse std::sync::Arc;\n{tests}"),
        )?;
    }
    for (name, path) in files(&cudarc.join("examples"))? {
        let Some(stem) = name.strip_suffix(".rs") else {
            write(&package.join("src/suite").join(name), &read(&path)?)?;
            continue;
        };
        let module = format!("example_{}", stem.replace('-', "_"));
        match is_unbuildable(&module) {
            true => writeln!(unbuilt, "{module}")?,
            false => add(
                &module,
                read(&path)? + "\n#[test]\nfn run() {\n    main().unwrap();\n}\n",
            )?,
        }
    }
    write(&package.join("src/lib.rs"), &(root + "}\n"))?;

    let port = quoted(&cargo::root().join("cudarc-port"));
    let declared = FEATURES.map(|feature| format!("{feature} = []\n")).concat();
    let manifest = format!(
        "{HEAD}name = \"cudarc-suite\"\n[dependencies]\nhalf = {{ version = \"2\", default-features = false }}\n\
         [dependencies.cudarc]\npackage = \"rocm-cudarc\"\npath = {port}\n\
         features = [\"cpu\", \"nvidia\", \"cufft\", \"nccl\", \"nvtx\", \"cuda-13000\"]\n\
         [features]\ndefault = {FEATURES:?}\n{declared}\
         [profile.dev]\ndebug = false\n"
    );
    write(&package.join("Cargo.toml"), &manifest)?;
    // The versions that the workspace is tested with.
    copy(
        &cargo::root().join("Cargo.lock"),
        &package.join("Cargo.lock"),
    )?;
    Ok(unbuilt)
}

/// Builds the suite, and gives the folder that holds it. An `export` gets this program too.
fn build(export: Option<&Path>) -> Result<PathBuf> {
    let target = cargo::target_folder()?;
    let work = target.join("cudarc-suite");
    download(&work, &["cudarc"], VERSION)?;
    let (package, folder) = (
        work.join("package"),
        export.map_or(work.join("built"), Path::to_owned),
    );
    write(
        &folder.join(UNBUILT),
        &generate(&work.join("cudarc"), &package)?,
    )?;

    let mut command = cargo::command();
    command
        .args(["build", "--tests"])
        .arg("--manifest-path")
        .arg(package.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(target);
    for message in cargo::executables(&mut command)? {
        if message["target"]["name"] == "cudarc_suite" && message["profile"]["test"] == true {
            copy(Path::new(text(&message["executable"])), &folder.join(CASES))?;
        }
    }
    if export.is_some() {
        copy(&std::env::current_exe()?, &folder.join("xtask"))?;
    }
    Ok(folder)
}

fn facts(launcher: &Launcher<'_>, program: &Path) -> Result<BTreeSet<String>> {
    let mut command = launcher.command(program);
    command.args(["--exact", "probe", "--nocapture"]);
    let (output, _) = transcript(command, launcher.options.runner.timeout, false)?;
    ensure!(
        output.contains("1 passed"),
        "the platform does not work:\n{output}"
    );
    let after = |start| {
        output
            .lines()
            .filter_map(move |line| line.strip_prefix(start))
    };
    println!(
        "\n== cudarc {VERSION}, on {}",
        String::from_iter(after("device: "))
    );
    Ok(after("fact: ")
        .map(String::from)
        .chain(launcher.facts())
        .collect())
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let folder = std::path::absolute(match &options.prebuilt {
        Some(folder) => folder.clone(),
        None => build(options.export.as_deref())?,
    })?;
    let path = folder.join(CASES);
    ensure!(
        path.is_file(),
        "{} holds no exported suite",
        folder.display()
    );
    if options.export.is_some() {
        println!("run it there with: ./xtask cudarc-suite --prebuilt . --platform PLATFORM");
        return Ok(());
    }
    let launcher = Launcher::new(&options.cases)?;
    let facts = facts(&launcher, &path)?;
    let unbuilt = read(&folder.join(UNBUILT))?;
    let program = Program {
        launcher: &launcher,
        path,
        folder,
        hidden: "suite::",
        shown: String::new(),
    };
    let mut names = program.list()?;
    names.extend(unbuilt.lines().map(String::from));
    let mut tally = Tally::default();
    tally.run(&program, names, &facts)?;
    tally.finish()
}
