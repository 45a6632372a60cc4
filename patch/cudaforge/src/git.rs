//! Headers from a git repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) repository: String,
    pub(crate) commit: String,
    /// Its folders of headers.
    pub(crate) folders: Vec<String>,
    pub(crate) with_submodules: bool,
}

impl Dependency {
    /// Checks it out below `out_dir`, unless that has been done.
    pub(crate) fn fetch(&self, out_dir: &Path) -> Result<PathBuf> {
        let name = format!("{}-{}", self.name, self.commit);
        let folder = out_dir
            .join("git")
            .join(name.replace(|c: char| !c.is_alphanumeric(), "-"));
        if folder.is_dir() {
            return Ok(folder);
        }
        let draft = folder.with_extension("partial");
        std::fs::create_dir_all(&draft)?;
        let git = |arguments: &[&str]| {
            let failed = |why: &dyn std::fmt::Display| {
                Error::GitOperationFailed(format!("fetching {}: {why}", self.name))
            };
            let ran = Command::new("git")
                .args(arguments)
                .current_dir(&draft)
                .output();
            let ran = ran.map_err(|error| failed(&format_args!("cannot run git: {error}")))?;
            let log = String::from_utf8_lossy(&ran.stderr);
            ran.status
                .success()
                .then_some(())
                .ok_or_else(|| failed(&log))
        };
        git(&["init"])?;
        git(&["fetch", "--depth=1", "--", &self.repository, &self.commit])?;
        git(&["checkout", "--force", "FETCH_HEAD"])?;
        if self.with_submodules {
            git(&["submodule", "update", "--init", "--recursive", "--depth=1"])?;
        }
        std::fs::rename(draft, &folder)?;
        Ok(folder)
    }
}
