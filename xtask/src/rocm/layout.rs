//! Debian's ROCm, with its files moved to where AMD's packages, AMD's wheels or PyTorch put theirs.
//!
//! A layout is a copy of the private root, made of hard links, with nothing of ROCm left in the
//! system's folders.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::require;
use crate::cargo::output;

/// The Python environment of the layouts that have one.
pub(super) const ENVIRONMENT: &str = "/opt/venv";
const SITE: &str = "opt/venv/lib/python3.12/site-packages";

/// The starts of the names of ROCm's source packages.
const SOURCES: [&str; 5] = ["amdsmi", "hip", "miopen", "rccl", "roc"];
/// The starts of the names of what AMD's wheel `rocm-sdk-libraries` holds.
const LIBRARIES: &str = "libMIOpen libhipblaslt librccl librocblas librocfft librocrand \
                         librocsolver librocsparse hipblaslt rocblas rocfft";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Packages,
    Wheels,
    Torch,
}

/// Where ROCm's files go.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    kind: Kind,
    /// AMD's wheels and packages bring rocBLAS's and hipBLASLt's kernels in a package of their own.
    has_device_files: bool,
}

impl Layout {
    pub(super) fn parse(name: &str) -> Result<Self> {
        let bare = name.strip_suffix("-host-only");
        let kind = match bare.unwrap_or(name) {
            "packages" => Some(Kind::Packages),
            "wheels" => Some(Kind::Wheels),
            "torch" => Some(Kind::Torch),
            _ => None,
        };
        Ok(Self {
            kind: kind.with_context(|| {
                format!("{name:?} is not packages, wheels or torch, with or without -host-only")
            })?,
            has_device_files: bare.is_none(),
        })
    }

    pub(super) fn is_python(self) -> bool {
        self.kind != Kind::Packages
    }

    /// Lays `root` out in the empty folder `copy`.
    pub(super) fn fill(self, root: &Path, copy: &Path) -> Result<()> {
        output(Command::new("cp").arg("-al").arg(root.join(".")).arg(copy))?;
        for file in files_of_rocm(root)? {
            let from = copy.join(&file);
            if from.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                if let Some(place) = self.place(&file, root) {
                    self.install(&root.join(&file), &copy.join(place))?;
                }
                fs::remove_file(from)?;
            }
        }
        // The loader's cache names the files that are gone.
        fs::remove_file(copy.join("etc/ld.so.cache"))?;
        if self.kind != Kind::Torch {
            self.add_compiler(root, copy)?;
        }
        if self.kind == Kind::Wheels {
            // 7.2.4's hiprtc opens HIP by this name. The hiprtc of the wheels uses the soname.
            symlink(
                "libamdhip64.so.7",
                copy.join(self.prefix("")).join("lib/libamdhip64.so"),
            )?;
        }
        Ok(())
    }

    /// The folder above `lib` for the library or folder called `name`.
    fn prefix(self, name: &str) -> PathBuf {
        let is_library = LIBRARIES.split_whitespace().any(|it| name.starts_with(it));
        match self.kind {
            Kind::Packages => "opt/rocm/core-10.2".into(),
            Kind::Wheels if is_library => Path::new(SITE).join("_rocm_sdk_libraries"),
            Kind::Wheels => Path::new(SITE).join("_rocm_sdk_core"),
            Kind::Torch => Path::new(SITE).join("torch"),
        }
    }

    /// Where Debian's `file` goes, if the layout has it.
    fn place(self, file: &Path, root: &Path) -> Option<PathBuf> {
        let text = file.to_str()?;
        if let Some((_, rest)) = text.split_once("-linux-gnu/") {
            let is_device_file = rest.starts_with("rocblas/") || rest.starts_with("hipblaslt/");
            let name = match rest.split_once(".so").filter(|_| !rest.contains('/')) {
                Some((stem, version)) => self.library_name(stem, version, &root.join(file))?,
                None if is_device_file && !self.has_device_files => return None,
                None => rest.to_owned(),
            };
            return Some(self.prefix(rest).join("lib").join(name));
        }
        let rest = match text.split_once("/amdgcn/") {
            Some((_, rest)) => format!("amdgcn/{rest}"),
            None => text.strip_prefix("usr/")?.to_owned(),
        };
        let kept = ["amdgcn/", "include/", "share/hip/", "share/miopen/"];
        let is_kept = self.kind != Kind::Torch && kept.iter().any(|it| rest.starts_with(it));
        is_kept.then(|| self.prefix("").join(rest))
    }

    /// A wheel cannot hold links. AMD's have each library under its soname, and PyTorch's under
    /// its bare name.
    fn library_name(self, stem: &str, version: &str, file: &Path) -> Option<String> {
        let is_soname = version.matches('.').count() == 1 && file.is_file();
        match self.kind {
            Kind::Packages => Some(format!("{stem}.so{version}")),
            Kind::Wheels => is_soname.then(|| format!("{stem}.so{version}")),
            Kind::Torch => is_soname.then(|| format!("{stem}.so")),
        }
    }

    fn install(self, from: &Path, to: &Path) -> Result<()> {
        fs::create_dir_all(to.parent().context("a place has a folder")?)?;
        let opens_hip = |start| {
            to.file_name()
                .is_some_and(|it| it.to_string_lossy().starts_with(start))
        };
        match (self.kind, fs::read_link(from)) {
            (Kind::Torch, _) if to.extension().is_some_and(|it| it == "so") => {
                fs::copy(from, to)?;
                strip_versions(to)?;
            }
            (_, Ok(target)) if self.kind == Kind::Packages || from.is_dir() => symlink(target, to)?,
            // AMD's files all name their install's folder. These need that, as `rocm` cannot load
            // HIP for them.
            _ if opens_hip("libhiprtc.so") || opens_hip("rocfft_rtc_helper") => {
                fs::copy(from, to)?;
                let folder = format!("/{}/lib", self.prefix("").display());
                patch(to, &["--force-rpath", "--set-rpath", &folder])?;
            }
            _ => fs::hard_link(from.canonicalize()?, to)?,
        }
        Ok(())
    }

    /// AMD's later releases have no hipcc, and their `amdclang++` knows the install that it is in.
    fn add_compiler(self, root: &Path, copy: &Path) -> Result<()> {
        let bitcode = files_of_rocm(root)?.into_iter().find_map(|file| {
            let (llvm, _) = file.to_str()?.split_once("/lib/clang/")?;
            Some(format!("/{llvm}/bin/clang++"))
        });
        let clang = bitcode.context("ROCm's device libraries name no compiler")?;
        let (prefix, place) = (
            self.prefix(""),
            copy.join(self.prefix("")).join("bin/amdclang++"),
        );
        fs::create_dir_all(place.with_file_name(""))?;
        let prefix = prefix.display();
        fs::write(
            &place,
            format!("#!/bin/sh\nexec {clang} --rocm-path=/{prefix} \"$@\"\n"),
        )?;
        Ok(fs::set_permissions(
            place,
            fs::Permissions::from_mode(0o755),
        )?)
    }
}

/// The files and folders of ROCm's packages, relative to `root`.
fn files_of_rocm(root: &Path) -> Result<Vec<PathBuf>> {
    let query = || {
        let mut command = Command::new("dpkg-query");
        command.arg("--admindir").arg(root.join("var/lib/dpkg"));
        command
    };
    let packages = output(query().args(["-Wf", "${source:Package} ${binary:Package}\n"]))?;
    let of_rocm = |line: &&str| SOURCES.iter().any(|start| line.starts_with(start));
    let packages = packages
        .lines()
        .filter(of_rocm)
        .filter_map(|line| line.split(' ').nth(1));
    let files = output(query().arg("-L").args(packages))?;
    let files = files.lines().filter_map(|line| line.strip_prefix('/'));
    Ok(files.map(PathBuf::from).collect())
}

/// Makes `library` name the rest of ROCm with no version and look beside itself, as PyTorch does.
fn strip_versions(library: &Path) -> Result<()> {
    let needed = patch(library, &["--print-needed"])?;
    let starts = ["libamd", "libhip", "libhsa-", "libroc"];
    let of_rocm = |name: &&str| starts.iter().any(|it| name.starts_with(it));
    // Debian 12's patchelf damages a file if it makes several changes at once.
    for name in needed.lines().filter(of_rocm) {
        let (stem, _) = name.split_once(".so").context("a library has no suffix")?;
        patch(library, &["--replace-needed", name, &format!("{stem}.so")])?;
    }
    patch(library, &["--force-rpath", "--set-rpath", "$ORIGIN"]).map(drop)
}

fn patch(file: &Path, arguments: &[&str]) -> Result<String> {
    require("patchelf", "patchelf")?;
    output(Command::new("patchelf").args(arguments).arg(file))
}
