//! Finding and running the compiler.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rocm_core::{Packaging, install_prefixes};

use crate::dependencies::{self, variable};
use crate::{Error, ErrorKind, Result, about};

/// hipcc hands the output's name to a shell unescaped, so it is never a user's text.
const DRAFT: &str = "draft.co";
const RULE: &str = "draft.d";

/// The compilers, best first. AMD is retiring the first for the second.
const NAMES: [&str; 2] = ["hipcc", "amdclang++"];

/// The compiler that was `chosen`, or else the first one installed.
fn find(chosen: Option<&Path>) -> Result<PathBuf> {
    let named = chosen.map(PathBuf::from);
    let named = named.or_else(|| variable("HIPCC").map(PathBuf::from));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::split_paths(&path);
    let candidates: Vec<_> = match named {
        Some(file) if file.components().count() > 1 => vec![file],
        Some(name) => path.map(|folder| folder.join(&name)).collect(),
        None => {
            let programs = |root: PathBuf| ["bin", "lib/llvm/bin"].map(|it| root.join(it));
            let named = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(variable);
            let others = install_prefixes().into_iter().chain(["/opt/rocm".into()]);
            let folders = named.map(PathBuf::from).flat_map(programs);
            let folders = folders.chain(path).chain(others.flat_map(programs));
            let names = NAMES.map(|name| format!("{name}{}", env::consts::EXE_SUFFIX));
            folders
                .flat_map(|folder| names.each_ref().map(|name| folder.join(name)))
                .collect()
        }
    };
    let found = candidates.iter().find(|file| file.is_file());
    found
        .and_then(|file| path::absolute(file).ok())
        .ok_or_else(|| {
            let message = format_args!("there is no HIP compiler at any of {candidates:?}");
            let package = Packaging::current().compiler();
            Error::new(ErrorKind::LibraryNotFound, message)
                .with_hint(format_args!("install {package}, or set HIPCC or ROCM_PATH"))
        })
}

/// What a compilation makes.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    /// A bundle of device code, and of nothing else.
    CodeObject,
    Object,
}

impl Product {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::CodeObject => "co",
            Self::Object => "o",
        }
    }
}

pub(crate) fn command(chosen: Option<&Path>, product: Product) -> Result<Command> {
    let compiler = find(chosen)?;
    let name = compiler.file_name().unwrap_or_default().to_string_lossy();
    let mode: &[&str] = match (product, name.contains("clang")) {
        (Product::CodeObject, true) => {
            &["-x", "hip", "--offload-device-only", "--gpu-bundle-output"]
        }
        (Product::CodeObject, false) => &["--genco"],
        (Product::Object, _) => &["-x", "hip", "-c", "-fPIC"],
    };
    let mut command = Command::new(&compiler);
    command.args(mode).args(["-O3", "--no-offload-compress"]);
    Ok(command)
}

/// Runs `command` in `scratch`, and moves what it makes to `output`.
pub(crate) fn run(mut command: Command, scratch: &Path, output: &Path) -> Result<()> {
    // The driver ignores `-MD` when it compiles for the device alone.
    for option in ["-dependency-file", RULE, "-MT", DRAFT, "-sys-header-deps"] {
        command.args(["-Xclang", option]);
    }
    let ran = command.args(["-o", DRAFT]).current_dir(scratch).output();
    let ran = ran.map_err(about(command.get_program().as_ref()))?;
    let log = String::from_utf8_lossy(&ran.stderr);
    if !ran.status.success() {
        let compiler = command.get_program().display();
        let message = format_args!("{compiler} ended with {}\n{}", ran.status, log.trim_end());
        return Err(Error::new(ErrorKind::Compile, message));
    }
    log.lines()
        .for_each(|line| println!("cargo:warning={line}"));
    let rule = scratch.join(RULE);
    let rule = fs::read_to_string(&rule).map_err(about(&rule))?;
    for file in dependencies::in_rule(&rule) {
        dependencies::watch(file.as_ref());
    }
    fs::rename(scratch.join(DRAFT), output).map_err(about(output))
}
