//! Finding a library's headers and shared object, and reading what it exports.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::elf::{FileHeader64, SHT_DYNSYM, STT_FUNC};
use object::read::elf::{FileHeader, Sym};
use object::{Endianness, ReadCache};

use super::spec::Spec;

/// Where one library is installed.
pub(super) struct Install {
    /// The folder that its headers are included from.
    pub(super) include: PathBuf,
    shared_object: PathBuf,
}

impl Install {
    /// Looks under `ROCM_PATH` if that is set; otherwise asks pkg-config, then tries the system's
    /// folders.
    pub(super) fn find(spec: &Spec) -> Result<Self> {
        let prefixes = match std::env::var_os("ROCM_PATH").filter(|path| !path.is_empty()) {
            Some(path) => vec![PathBuf::from(path)],
            None => pkg_config_prefix(spec.stem)
                .into_iter()
                .chain(["/opt/rocm", "/usr/local", "/usr"].map(PathBuf::from))
                .collect(),
        };
        let header = spec.c_headers.iter().chain(spec.cxx_headers).next();
        let header = header.context("a library needs a header")?;
        let file = format!("lib{}.so", spec.stem);
        let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
        let under = |prefix: &Path| {
            let include = prefix.join("include");
            let shared_object = ["lib", "lib64", &multiarch]
                .iter()
                .map(|folder| prefix.join(folder).join(&file))
                .find(|path| path.exists())?;
            include.join(header).exists().then_some(Self {
                include,
                shared_object,
            })
        };
        prefixes
            .iter()
            .find_map(|prefix| under(prefix))
            .with_context(|| {
                format!(
                    "found no {header} and {file} under {prefixes:?}; set ROCM_PATH, or run this \
                 behind `cargo xtask rocm --`"
                )
            })
    }

    /// The C functions that the shared object exports, each with its symbol version if it has one.
    pub(super) fn exports(&self) -> Result<BTreeMap<String, Option<String>>> {
        read_exports(&self.shared_object)
            .with_context(|| format!("reading {}", self.shared_object.display()))
    }
}

fn pkg_config_prefix(package: &str) -> Option<PathBuf> {
    let mut command = Command::new("pkg-config");
    let output = command.args(["--variable=prefix", package]).output().ok()?;
    let prefix = String::from_utf8(output.stdout).ok()?;
    (!prefix.trim().is_empty()).then(|| prefix.trim().into())
}

fn read_exports(path: &Path) -> Result<BTreeMap<String, Option<String>>> {
    let data = &ReadCache::new(File::open(path)?);
    let header = FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, SHT_DYNSYM)?;
    let versions = sections.versions(endian, data)?.unwrap_or_default();
    let mut exports = BTreeMap::new();
    for (index, symbol) in symbols.enumerate() {
        if symbol.st_type() != STT_FUNC || symbol.is_undefined(endian) {
            continue;
        }
        // The reader gives up on names of over 4096 bytes, which only C++ templates have.
        let Ok(name) = symbols.symbol_name(endian, symbol) else {
            continue;
        };
        if !name.starts_with(b"_Z") {
            let version = versions.version(versions.version_index(endian, index))?;
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            exports.insert(text(name), version.map(|version| text(version.name())));
        }
    }
    Ok(exports)
}
