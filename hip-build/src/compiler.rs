//! Finding and running the compiler.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::dependencies::{self, variable};
use crate::{Error, ErrorKind, Result, io_error};

/// hipcc hands the output's name to a shell unescaped, so it is never a user's text.
const DRAFT: &str = "draft.co";
const RULE: &str = "draft.d";

/// The compiler that was `chosen`, or else the first one installed.
pub(crate) fn find(chosen: Option<&Path>) -> Result<PathBuf> {
    let named = chosen.map(PathBuf::from);
    let named = named.or_else(|| variable("HIPCC").map(PathBuf::from));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::split_paths(&path);
    let candidates: Vec<_> = match named {
        Some(file) if file.components().count() > 1 => vec![file],
        Some(name) => path.map(|folder| folder.join(&name)).collect(),
        None => {
            let roots = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(variable);
            let folders = roots.map(|root| Path::new(&root).join("bin"));
            let folders = folders.chain(path).chain(["/opt/rocm/bin".into()]);
            let name = format!("hipcc{}", env::consts::EXE_SUFFIX);
            folders.map(|folder| folder.join(&name)).collect()
        }
    };
    let found = candidates.iter().find(|file| file.is_file());
    found
        .and_then(|file| path::absolute(file).ok())
        .ok_or_else(|| {
            let message = format_args!("there is no hipcc at any of {candidates:?}");
            Error::new(ErrorKind::LibraryNotFound, message)
                .with_hint("install the hipcc package, or set HIPCC or ROCM_PATH")
        })
}

/// Runs `command` in `scratch`, and moves what it makes to `output`.
pub(crate) fn run(mut command: Command, scratch: &Path, output: &Path) -> Result<()> {
    // The driver ignores `-MD` when it compiles for the device alone.
    for option in ["-dependency-file", RULE, "-MT", DRAFT, "-sys-header-deps"] {
        command.args(["-Xclang", option]);
    }
    let ran = command.args(["-o", DRAFT]).current_dir(scratch).output();
    let ran = ran.map_err(|error| io_error(command.get_program().as_ref(), &error))?;
    let log = String::from_utf8_lossy(&ran.stderr);
    if !ran.status.success() {
        let message = format_args!("hipcc ended with {}\n{}", ran.status, log.trim_end());
        return Err(Error::new(ErrorKind::Compile, message));
    }
    log.lines()
        .for_each(|line| println!("cargo:warning={line}"));
    let rule = scratch.join(RULE);
    let rule = fs::read_to_string(&rule).map_err(|error| io_error(&rule, &error))?;
    for file in dependencies::in_rule(&rule) {
        dependencies::watch(file.as_ref());
    }
    fs::rename(scratch.join(DRAFT), output).map_err(|error| io_error(output, &error))
}
