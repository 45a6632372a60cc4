//! The small C and Rust programs that `check-sys` builds and runs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::install::Install;
use super::layout::Fact;
use super::spec::{Language, Spec};
use crate::cargo::{self, output};

/// A name that HIP does not export, which the Rust program tries to resolve with HIP's own.
pub(super) const PLANTED_SYMBOL: &str = "hipPlantedFault";

/// Prints the numbers of one crate, and each of its symbols that does not resolve.
const RUST_REPORT: &str = r#"
fn report(name: &str, numbers: &[usize], symbols: &[&rocm_core::Symbol]) {
    for number in numbers {
        println!("{name}\tnumber\t{number}");
    }
    for symbol in symbols {
        match symbol.address() {
            Ok(_) => println!("{name}\tresolved\t{}", symbol.name()),
            Err(error) => println!("{name}\tmissing\t{}\t{:?}", symbol.name(), error.message()),
        }
    }
}
"#;

fn folder() -> Result<PathBuf> {
    let folder = cargo::target_folder()?.join("check-sys");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The system's C or C++ compiler, set up for one library's headers.
pub(super) struct Compiler {
    tool: cc::Tool,
    includes: String,
    source: PathBuf,
}

impl Compiler {
    pub(super) fn new(spec: &Spec) -> Result<Self> {
        let (language, includes) = spec.units().next().context("a library needs a header")?;
        let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
        let tool = cc::Build::new()
            .host(host.trim())
            .target(host.trim())
            .opt_level(0)
            .debug(false)
            .cargo_metadata(false)
            .cpp(language == Language::Cxx)
            .flag("-w")
            .include(Install::find(spec)?.include)
            .try_get_compiler()?;
        let extension = if language == Language::Cxx {
            "cpp"
        } else {
            "c"
        };
        let source = folder()?.join(spec.name).with_extension(extension);
        Ok(Self {
            tool,
            includes,
            source,
        })
    }

    /// The headers after preprocessing.
    pub(super) fn expand(&self) -> Result<String> {
        fs::write(&self.source, &self.includes)?;
        output(self.tool.to_command().args(["-E", "-P"]).arg(&self.source))
    }

    /// The value of each fact in C.
    pub(super) fn evaluate(&self, facts: &[Fact], flags: &[&str]) -> Result<Vec<String>> {
        let print = |fact: &Fact| format!("  printf(\"%zu\\n\", (size_t){});\n", fact.c);
        let body: String = facts.iter().map(print).collect();
        let source = format!(
            "{}#include <stdio.h>\nint main(void) {{\n{body}}}\n",
            self.includes
        );
        fs::write(&self.source, source)?;
        let program = self.source.with_extension("");
        output(
            self.tool
                .to_command()
                .args(flags)
                .arg(&self.source)
                .arg("-o")
                .arg(&program),
        )?;
        Ok(output(&mut Command::new(program))?
            .lines()
            .map(str::to_owned)
            .collect())
    }
}

/// What a program that uses the checked-in crates and their loader printed.
pub(super) struct RustOutput(String);

impl RustOutput {
    /// Evaluates each crate's facts in Rust, and resolves its symbols on the `amd` platform.
    pub(super) fn collect<'a>(
        crates: impl Iterator<Item = (&'a Spec, &'a [Fact])>,
    ) -> Result<Self> {
        let dependency = |name: &str, folder: &str| -> Result<_> {
            let path = serde_json::to_string(&cargo::root().join(folder))?;
            Ok(format!("{name} = {{ path = {path} }}\n"))
        };
        let mut manifest =
            "[workspace]\n[package]\nname = \"check-sys-probe\"\nedition = \"2024\"\n\
                            [profile.dev]\ndebug = false\n[dependencies]\n"
                .to_owned();
        manifest += &dependency("rocm-core", "core")?;
        let mut body = format!(
            "let planted = unsafe {{ rocm_core::Function::<unsafe extern \"C\" fn()>::new(\
             rocm_core::Library::Hip, {PLANTED_SYMBOL:?}, None) }};\n\
             report(\"planted\", &[], &[&planted]);\n"
        );
        for (Spec { name, .. }, facts) in crates {
            manifest += &dependency(&format!("rocm-{name}-sys"), &format!("rocm-sys/{name}"))?;
            let numbers: String = facts
                .iter()
                .map(|fact| format!("{},\n", fact.rust))
                .collect();
            body += &format!("{{ use {name}_sys::*; report({name:?}, &[{numbers}], SYMBOLS); }}\n");
        }
        let folder = folder()?;
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(cargo::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        let imports = "use std::{ffi::*, mem::offset_of};";
        fs::write(
            folder.join("src/main.rs"),
            format!("{imports}{RUST_REPORT}fn main() {{\n{body}}}\n"),
        )?;
        let mut command = cargo::command();
        command
            .args(["run", "--quiet"])
            .current_dir(folder)
            .env("ROCM_RS_PLATFORM", "amd");
        output(command.env("CARGO_TARGET_DIR", cargo::target_folder()?)).map(Self)
    }

    /// The rest of each line of one kind about one crate.
    pub(super) fn lines(&self, name: &str, kind: &str) -> Vec<&str> {
        let start = format!("{name}\t{kind}\t");
        self.0
            .lines()
            .filter_map(|line| line.strip_prefix(&start))
            .collect()
    }
}
