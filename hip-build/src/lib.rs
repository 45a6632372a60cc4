//! Compiles HIP kernels with `hipcc` or `amdclang++` from a build script, so that a program needs
//! no run-time compiler.
//!
//! ```no_run
//! // build.rs
//! fn main() -> hip_build::Result<()> {
//!     hip_build::Build::new().define("TILE", 16).compile("src/transpose.hip")?;
//!     Ok(())
//! }
//! ```
//!
//! That writes `transpose.co` in `OUT_DIR`, with code for each of [`DEFAULT_TARGETS`]. The program
//! passes `include_bytes!(concat!(env!("OUT_DIR"), "/transpose.co"))` to
//! `hip::kernel::CodeObject::from_bytes`.
//!
//! Options are set on a [`Build`], and an error names its cause:
//!
//! ```
//! let build = hip_build::Build::new().targets(["gfx942"]).flag("-ffast-math");
//! let error = build.out_dir("out").compile("absent.hip").unwrap_err();
//! assert!(error.to_string().contains("absent.hip"));
//! ```
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `ROCM_RS_TARGETS` | targets such as `gfx942,gfx1201`, in place of the script's |
//! | `HIPCC` | the compiler; otherwise `hipcc` or `amdclang++` in `ROCM_PATH`, `HIP_PATH`, `PATH` or the install that a program would use |

mod compiler;
mod dependencies;

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fmt, fs, io};

pub use rocm_core::{Error, ErrorKind, Result};

use crate::compiler::Product;
#[doc(hidden)]
pub use crate::dependencies::watch;

/// The GPUs that distributions build ROCm's libraries for.
pub const DEFAULT_TARGETS: &[&str] = &[
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1151", "gfx1200",
    "gfx1201",
];

const TARGETS_VARIABLE: &str = "ROCM_RS_TARGETS";

/// How to compile `.hip` files.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    targets: Vec<String>,
    flags: Vec<OsString>,
    includes: Vec<PathBuf>,
    compiler: Option<PathBuf>,
    out_dir: Option<PathBuf>,
}

impl Default for Build {
    fn default() -> Self {
        Self::new()
    }
}

impl Build {
    /// An optimised build for [`DEFAULT_TARGETS`].
    pub fn new() -> Self {
        Self {
            targets: DEFAULT_TARGETS.iter().copied().map(String::from).collect(),
            flags: Vec::new(),
            includes: Vec::new(),
            compiler: None,
            out_dir: None,
        }
    }

    /// Replaces the targets, such as `gfx942` or `gfx90a:xnack-`.
    pub fn targets(mut self, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        self.targets = targets.into_iter().map(Into::into).collect();
        self
    }

    /// Adds one of the compiler's options, such as `-ffast-math`.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Defines a macro.
    pub fn define(self, name: &str, value: impl fmt::Display) -> Self {
        self.flag(format!("-D{name}={value}"))
    }

    /// Adds a folder of headers.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.push(folder.into());
        self
    }

    /// Uses this `hipcc` or `clang++`, whatever the environment says.
    pub fn compiler(mut self, program: impl Into<PathBuf>) -> Self {
        self.compiler = Some(program.into());
        self
    }

    /// Writes to this folder, in place of `OUT_DIR`.
    pub fn out_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.out_dir = Some(folder.into());
        self
    }

    /// Compiles `source` to a code object of the same name with the extension `co`, and gives its
    /// path. Cargo is told the warnings, and to build again if `source` or a header changes.
    ///
    /// The compiler runs in a folder of its own, so a path in a [flag](Self::flag) is absolute.
    ///
    /// # Errors
    /// [`ErrorKind::LibraryNotFound`] if there is no compiler, and [`ErrorKind::Compile`], with its
    /// messages, if it fails. An earlier code object then stays as it was.
    pub fn compile(&self, source: impl AsRef<Path>) -> Result<PathBuf> {
        self.make(source.as_ref(), Product::CodeObject)
    }

    /// As [`compile`](Self::compile), but to an object file with the extension `o`, which has the
    /// host's code too. A program that links it has to link HIP's runtime.
    ///
    /// # Errors
    /// As for `compile`.
    pub fn object(&self, source: impl AsRef<Path>) -> Result<PathBuf> {
        self.make(source.as_ref(), Product::Object)
    }

    fn make(&self, source: &Path, product: Product) -> Result<PathBuf> {
        let compiled = self.compile_via_scratch(source, product);
        compiled.map_err(|error| error.context(format_args!("compiling {}", source.display())))
    }

    fn compile_via_scratch(&self, source: &Path, product: Product) -> Result<PathBuf> {
        static BUILDS: AtomicU32 = AtomicU32::new(0);
        let out_dir = self.out_dir.clone();
        let out_dir = out_dir.or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let out_dir = out_dir.ok_or_else(|| {
            invalid("OUT_DIR is not set").with_hint("run it in a build script, or call out_dir")
        })?;
        let name = source.file_name().ok_or_else(|| invalid("it is no file"))?;
        let output = out_dir.join(name).with_extension(product.extension());
        let command = self.command(source, product)?;

        let number = BUILDS.fetch_add(1, Ordering::Relaxed);
        let scratch = out_dir.join(format!("hip-build-{}-{number}", process::id()));
        fs::create_dir_all(&scratch).map_err(about(&scratch))?;
        let compiled = compiler::run(command, &scratch, &output);
        let _ = fs::remove_dir_all(scratch);
        compiled.map(|()| output)
    }

    fn command(&self, source: &Path, product: Product) -> Result<Command> {
        let absolute = |path: &Path| path::absolute(path).map_err(about(path));
        watch(source);
        fs::metadata(source).map_err(about(source))?;
        let targets = self.chosen_targets()?;
        let mut command = compiler::command(self.compiler.as_deref(), product)?;
        command.args(targets.iter().map(|name| format!("--offload-arch={name}")));
        for folder in &self.includes {
            command.arg("-I").arg(absolute(folder)?);
        }
        command.args(&self.flags).arg(absolute(source)?);
        Ok(command)
    }

    fn chosen_targets(&self) -> Result<Vec<String>> {
        let targets = targets_from_environment().unwrap_or_else(|| self.targets.clone());
        let plain = |c: char| c.is_ascii_alphanumeric() || ":+-".contains(c);
        let is_target = |name: &String| {
            (name.starts_with("gfx") || name == "amdgcnspirv") && name.chars().all(plain)
        };
        if targets.is_empty() || !targets.iter().all(is_target) {
            let message = format!("{targets:?} is not a list of targets such as gfx942");
            return Err(invalid(&message)
                .with_hint(format_args!("check Build::targets and {TARGETS_VARIABLE}")));
        }
        Ok(targets)
    }
}

/// The targets that `ROCM_RS_TARGETS` lists, if it is set. Cargo is told to watch it.
#[doc(hidden)]
pub fn targets_from_environment() -> Option<Vec<String>> {
    let list = dependencies::variable(TARGETS_VARIABLE)?;
    let list = list.to_string_lossy();
    let names = list.split([',', ';', ' ']).filter(|name| !name.is_empty());
    Some(names.map(String::from).collect())
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Names the file that an error is about.
fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::caused_by(ErrorKind::Io, error).context(path.display())
}
