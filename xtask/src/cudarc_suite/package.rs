//! Making one test program out of cudarc's tests and examples, with the port as `cudarc`.
//!
//! Their text is unchanged, but for an attribute that leaves out a test that cannot be built.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::exemptions::{self, When};
use crate::cargo::{self, list, text};

/// The files of a built suite.
pub(super) const CASES: &str = "cases";
pub(super) const UNBUILT: &str = "unbuilt.txt";
pub(super) const CANDLE: &str = "candle_kernels";
pub(super) const KERNELS: &str = "candle";

const HEAD: &str = "[workspace]\n[package]\nedition = \"2021\"\npublish = false\n";

const DOWNLOADS: &str = r#"name = "downloads"
[lib]
path = "empty.rs"
[dependencies]
cudarc = { version = "=0.19.10", default-features = false }
candle-kernels = "=0.11.0"
"#;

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

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file, unless it holds `contents` already and so need not be built again.
fn write(path: &Path, contents: &str) -> Result<()> {
    if read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    // A program that is running cannot be overwritten, but it can be replaced.
    let _ = fs::remove_file(to);
    fs::copy(from, to)
        .map(drop)
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// The plain files in a folder, in order.
fn files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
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

/// The folders of cudarc and candle-kernels.
fn download(work: &Path) -> Result<[PathBuf; 2]> {
    let manifest = work.join("downloads/Cargo.toml");
    write(&manifest, &format!("{HEAD}{DOWNLOADS}"))?;
    write(&manifest.with_file_name("empty.rs"), "")?;
    let mut command = cargo::command();
    command.args([
        "metadata",
        "--format-version=1",
        "--filter-platform=x86_64-unknown-linux-gnu",
    ]);
    let metadata: Value = serde_json::from_str(&cargo::output(
        command.arg("--manifest-path").arg(manifest),
    )?)?;
    let folder = |name: &str| {
        let package = list(&metadata["packages"])
            .iter()
            .find(|package| package["name"] == name);
        let manifest = package.with_context(|| format!("Cargo did not download {name}"))?;
        anyhow::Ok(Path::new(text(&manifest["manifest_path"])).with_file_name(""))
    };
    Ok([folder("cudarc")?, folder("candle-kernels")?])
}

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

    let port = Value::from(cargo::root().join("cudarc-port").to_string_lossy());
    let declared = FEATURES.map(|feature| format!("{feature} = []\n")).concat();
    let manifest = format!(
        "{HEAD}name = \"cudarc-suite\"\n[dependencies]\nhalf = {{ version = \"2\", default-features = false }}\n\
         [dependencies.cudarc]\npackage = \"rocm-cudarc\"\npath = {port}\n\
         features = [\"cpu\", \"nvidia\", \"cufft\", \"nccl\", \"nvtx\", \"cuda-13000\"]\n\
         [features]\ndefault = {FEATURES:?}\n{declared}\
         [[bin]]\nname = \"{CANDLE}\"\npath = {}\n[profile.dev]\ndebug = false\n",
        Value::from(
            cargo::root()
                .join(format!("cudarc-port/examples/{CANDLE}.rs"))
                .to_string_lossy()
        ),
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
pub(super) fn build(export: Option<&Path>) -> Result<PathBuf> {
    let target = cargo::target_folder()?;
    let work = target.join("cudarc-suite");
    let [cudarc, candle] = download(&work)?;
    let (package, folder) = (
        work.join("package"),
        export.map_or(work.join("built"), Path::to_owned),
    );
    write(&folder.join(UNBUILT), &generate(&cudarc, &package)?)?;
    // The files of the subfolders include only their own neighbours, whose names are unique.
    for part in ["src", "src/mmq_gguf", "src/moe"] {
        for (name, path) in files(&candle.join(part))? {
            if name.ends_with(".cu") || name.ends_with(".cuh") {
                write(&folder.join(KERNELS).join(name), &read(&path)?)?;
            }
        }
    }

    let mut command = cargo::command();
    command.args([
        "build",
        "--all-targets",
        "--message-format=json-render-diagnostics",
    ]);
    command
        .arg("--manifest-path")
        .arg(package.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(target);
    for line in cargo::output(&mut command)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let name = match (
            text(&message["target"]["name"]),
            message["profile"]["test"] == true,
        ) {
            ("cudarc_suite", true) => CASES,
            (CANDLE, false) => CANDLE,
            _ => continue,
        };
        copy(Path::new(text(&message["executable"])), &folder.join(name))?;
    }
    if export.is_some() {
        copy(&std::env::current_exe()?, &folder.join("xtask"))?;
    }
    Ok(folder)
}
