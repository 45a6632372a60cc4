//! Choosing the `.cu` files.

use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) globs: Vec<String>,
    /// Patterns of a file's name, or of the end of its path.
    pub(crate) excluded: Vec<String>,
}

impl Sources {
    /// The files, in order.
    pub(crate) fn list(&self) -> Result<Vec<PathBuf>> {
        if let Some(absent) = self
            .files
            .iter()
            .chain(&self.folders)
            .find(|it| !it.exists())
        {
            return Err(Error::SourcePathNotFound(absent.clone()));
        }
        let invalid = |text: &str, error| Error::InvalidConfig(format!("{text:?}: {error}"));
        let below = |folder: &PathBuf| Pattern::escape(&folder.to_string_lossy()) + "/**/*.cu";
        let mut globs = Vec::from_iter(self.folders.iter().map(below).chain(self.globs.clone()));
        if globs.is_empty() && self.files.is_empty() {
            globs.push(below(&"src".into()));
        }
        let mut files = self.files.clone();
        for text in &globs {
            for found in glob::glob(text).map_err(|error| invalid(text, error))? {
                let path = found.map_err(std::io::Error::other)?;
                // An editor's lock and an archive's resource fork start with a dot.
                let is_hidden = path
                    .file_name()
                    .is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
                let is_source = path.extension().is_some_and(|it| it == "cu") && path.is_file();
                files.extend((is_source && !is_hidden).then_some(path));
            }
        }
        for text in &self.excluded {
            let pattern = Pattern::new(text).map_err(|error| invalid(text, error))?;
            let is_excluded = |path: &Path| match text.contains('/') {
                false => path
                    .file_name()
                    .is_some_and(|it| pattern.matches_path(it.as_ref())),
                true => (0..path.iter().count())
                    .any(|n| pattern.matches_path(&PathBuf::from_iter(path.iter().skip(n)))),
            };
            files.retain(|path| !is_excluded(path));
        }
        files.sort();
        files.dedup();
        Ok(files)
    }
}
