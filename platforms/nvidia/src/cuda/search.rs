//! Where CUDA may be installed, apart from the loader's path.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The folders that may hold one of CUDA's libraries, best first.
pub(super) fn library_folders() -> Vec<PathBuf> {
    folders(&["lib64", "lib"])
}

/// The folders called one of `names` in every installation of CUDA or of a part of it, best first.
pub(crate) fn folders(names: &[&str]) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    roots(|name| env::var_os(name))
        .iter()
        .flat_map(|root| names.iter().map(|name| root.join(name)))
        .filter(|folder| folder.canonicalize().is_ok_and(|real| seen.insert(real)))
        .collect()
}

/// The toolkits, then the wheels, that the environment points to.
fn roots(variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    // An empty or relative entry would load code from the working directory.
    let paths = |name| -> Vec<PathBuf> {
        let value = variable(name).unwrap_or_default();
        env::split_paths(&value)
            .filter(|path| path.is_absolute())
            .collect()
    };

    let mut prefixes = [paths("VIRTUAL_ENV"), paths("CONDA_PREFIX")].concat();
    prefixes.extend(paths("HOME").iter().map(|home| home.join(".local")));
    prefixes.extend(
        paths("PATH")
            .iter()
            .filter_map(|bin| Some(bin.parent()?.to_owned())),
    );
    let mut sites = paths("PYTHONPATH");
    for python in prefixes
        .iter()
        .flat_map(|prefix| children(&prefix.join("lib"), "python3"))
    {
        sites.extend([python.join("site-packages"), python.join("dist-packages")]);
    }

    let mut roots = [paths("CUDA_HOME"), paths("CUDA_PATH")].concat();
    roots.push("/usr/local/cuda".into());
    roots.extend(
        sites
            .iter()
            .flat_map(|site| children(&site.join("nvidia"), "")),
    );
    roots
}

/// The entries of `folder` whose names start with `prefix`, in order.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut children: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    children.sort();
    children
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn toolkits_come_before_wheels_and_relative_paths_are_left_out() {
        let python = tempfile::tempdir().unwrap();
        let wheel = python
            .path()
            .join("lib/python3.12/site-packages/nvidia/cu13");
        std::fs::create_dir_all(&wheel).unwrap();
        let roots = roots(|name| match name {
            "CUDA_HOME" => Some("/toolkit".into()),
            "CUDA_PATH" => Some("relative".into()),
            "PATH" => Some(python.path().join("bin").into()),
            _ => None,
        });
        assert_eq!(roots, ["/toolkit".into(), "/usr/local/cuda".into(), wheel]);
    }
}
