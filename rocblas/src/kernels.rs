//! Which GPUs an install of rocBLAS has kernel files for.
//!
//! rocBLAS ends the process when it finds none for the GPU, so this looks first.

use std::collections::BinaryHeap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hip::interop::explain_missing_kernels;
use hip::{Device, Error, ErrorKind, Result};
use rocm_core::Library;

const OVERRIDE: &str = "ROCBLAS_TENSILE_LIBPATH";

/// The architectures, such as `gfx942`, that rocBLAS has kernel files for. It looks where
/// `ROCBLAS_TENSILE_LIBPATH` says or else beside the library, and starts no GPU work.
///
/// `None` means that the files are laid out in a way that it does not know.
///
/// # Errors
/// If rocBLAS is not installed.
pub fn installed_architectures() -> Result<Option<Vec<String>>> {
    Ok(KernelFiles::find()?.map(|files| files.architectures))
}

/// Fails if rocBLAS is known to have no kernels for `device`. Every routine starts with this.
///
/// # Errors
/// [`ErrorKind::MissingKernels`], naming the GPU and the architectures installed; or if rocBLAS
/// is not installed.
pub fn check_kernels(device: &Device) -> Result<()> {
    let properties = device.properties();
    let (name, arch) = (&properties.name, &properties.arch);
    let Some(files) = KernelFiles::find()?.filter(|files| files.lacks(arch)) else {
        return Ok(());
    };
    let installed = match files.architectures.join(", ") {
        none if none.is_empty() => "no kernel files".to_owned(),
        some => format!("kernels for {some}"),
    };
    let folder = files.folder.display();
    let message = format!("rocBLAS has no kernels for {name} ({arch}): {folder} holds {installed}");
    let advice = match chosen_folder() {
        Some(_) => format!("unset {OVERRIDE}, or point it at kernel files for {arch}"),
        None => format!("install a build of rocBLAS that includes {arch}"),
    };
    let error = Error::new(ErrorKind::MissingKernels, message);
    Err(explain_missing_kernels(error, &advice))
}

/// The folder that rocBLAS takes its GEMM kernels from.
struct KernelFiles {
    folder: PathBuf,
    architectures: Vec<String>,
    /// Debian's builds, which keep the files under a version, run a GPU on a relative's kernels.
    serves_relatives: bool,
}

impl KernelFiles {
    /// Gives `None` for a layout that it does not know.
    fn find() -> Result<Option<Self>> {
        let library = rocm_core::platform::library_path(Library::Rocblas)?;
        let library = library.map(|path| path.canonicalize().unwrap_or(path));
        let beside = library.as_deref().and_then(Path::parent);
        let versioned = beside.map_or_else(Vec::new, |beside| {
            let each = names(&beside.join("rocblas")).into_iter();
            let each = each.filter(|name| name.starts_with("5"));
            each.map(|name| beside.join("rocblas").join(name).join("library"))
                .collect()
        });
        let serves_relatives = !versioned.is_empty();
        let usual = beside.map(|beside| beside.join("rocblas/library"));
        let folder = chosen_folder().map(PathBuf::from).or_else(|| {
            let mut found = versioned.into_iter().chain(usual).filter(|it| it.is_dir());
            // With two candidates, there is no telling which one rocBLAS takes.
            found.next().filter(|_| found.next().is_none())
        });
        Ok(folder.and_then(|folder| {
            Some(Self {
                architectures: architectures_in(&folder)?,
                folder,
                serves_relatives,
            })
        }))
    }

    fn lacks(&self, arch: &str) -> bool {
        let family = |arch: &str| match arch {
            "gfx900" | "gfx902" | "gfx909" | "gfx90c" => "gfx900".to_owned(),
            _ if arch.len() == "gfx1030".len() => arch[..arch.len() - 1].to_owned(),
            _ => arch.to_owned(),
        };
        let serves =
            |it: &String| it == arch || self.serves_relatives && family(it) == family(arch);
        architecture(arch) == Some(arch) && !self.architectures.iter().any(serves)
    }
}

fn chosen_folder() -> Option<OsString> {
    std::env::var_os(OVERRIDE)
}

fn names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}

/// The `gfx942` in a name such as `TensileLibrary_lazy_gfx942.dat.zlib`.
fn architecture(name: &str) -> Option<&str> {
    let from = &name[name.find("gfx")?..];
    let digits = from[3..].bytes().take_while(u8::is_ascii_hexdigit).count();
    (digits >= 3).then(|| &from[..3 + digits])
}

/// The architectures with an index file or a folder of their own. A missing or empty folder has
/// none, and one with other contents gives no answer.
fn architectures_in(folder: &Path) -> Option<Vec<String>> {
    let names = names(folder);
    // One index for all GPUs, or kernels for a whole generation, can serve any of them.
    if (names.iter()).any(|it| it.starts_with("TensileLibrary.") || it.contains("generic")) {
        return None;
    }
    let kernels = ["TensileLibrary_lazy_gfx", "TensileLibrary_gfx", "gfx"];
    let found: BinaryHeap<_> = (names.iter())
        .filter(|name| kernels.iter().any(|start| name.starts_with(start)))
        .filter_map(|name| architecture(name).map(str::to_owned))
        .collect();
    let mut found = found.into_sorted_vec();
    found.dedup();
    let unlistable = folder.is_dir() && folder.read_dir().is_err();
    (!found.is_empty() || names.is_empty() && !unlistable).then_some(found)
}
