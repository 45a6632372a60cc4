//! Which GPUs an install of hipBLASLt has kernel files for.

use std::path::PathBuf;

use hip::interop::explain_missing_kernels;
use hip::{Device, Error, ErrorKind, Result};
use rocm_core::Library;
use rocm_core::platform::library_path;

const VARIABLE: &str = "HIPBLASLT_TENSILE_LIBPATH";

/// The architectures, such as `gfx942`, that hipBLASLt has kernel files for. It looks where
/// `HIPBLASLT_TENSILE_LIBPATH` says or else beside the library, and starts no GPU work.
///
/// `None` means that the files are laid out in a way that it does not know.
///
/// # Errors
/// If hipBLASLt is not installed.
pub fn installed_architectures() -> Result<Option<Vec<String>>> {
    Ok(survey()?.map(|(_, architectures)| architectures))
}

/// Fails if hipBLASLt is known to have no kernels for `device`, as
/// [`BlasLt::new`](crate::BlasLt::new) does.
///
/// # Errors
/// [`ErrorKind::MissingKernels`], naming the GPU and the architectures installed; or if hipBLASLt
/// is not installed.
pub fn check_kernels(device: &Device) -> Result<()> {
    let hip::Properties { name, arch, .. } = device.properties();
    match survey()? {
        Some((folder, found)) if arch.starts_with("gfx") && !found.contains(arch) => {
            let found = if found.is_empty() {
                "no GPU".into()
            } else {
                found.join(", ")
            };
            let message = format_args!(
                "hipBLASLt has no kernels for {name} ({arch}): {} has them for {found}",
                folder.display()
            );
            let advice = if std::env::var_os(VARIABLE).is_some() {
                format!("unset {VARIABLE}, or name a folder with kernels for {arch}")
            } else {
                format!("install a build of hipBLASLt that includes {arch}, or use rocBLAS")
            };
            Err(explain_missing_kernels(
                Error::new(ErrorKind::MissingKernels, message),
                &advice,
            ))
        }
        _ => Ok(()),
    }
}

/// The folder of kernel files and the architectures in it.
fn survey() -> Result<Option<(PathBuf, Vec<String>)>> {
    let beside = library_path(Library::Hipblaslt)?
        .and_then(|library| library.canonicalize().ok())
        .map(|library| library.with_file_name("hipblaslt").join("library"))
        .filter(|folder| folder.is_dir());
    let Some(folder) = std::env::var_os(VARIABLE).map(PathBuf::from).or(beside) else {
        return Ok(None);
    };
    let files: Vec<_> = match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.file_name()).collect(),
        Err(_) if folder.is_dir() => return Ok(None),
        Err(_) => Vec::new(),
    };
    let names = files.iter().filter_map(|name| name.to_str());
    // One index for all GPUs, or kernels for a whole generation, may serve any of them.
    let serves_any = |name: &str| name.starts_with("TensileLibrary.") || name.contains("generic");
    let mut found: Vec<_> = names.clone().filter_map(indexed_architecture).collect();
    found.sort();
    found.dedup();
    let understood = (files.is_empty() || !found.is_empty()) && !names.clone().any(serves_any);
    Ok(understood.then_some((folder, found)))
}

/// The architecture that an index file, such as `TensileLibrary_lazy_gfx942.dat`, or a folder is
/// named after.
fn indexed_architecture(name: &str) -> Option<String> {
    let name = name
        .trim_start_matches("TensileLibrary_")
        .trim_start_matches("lazy_");
    let number = name.strip_prefix("gfx")?.split(['.', '-', '_']).next()?;
    (number.len() >= 3 && number.chars().all(|it| it.is_ascii_hexdigit()))
        .then(|| format!("gfx{number}"))
}
