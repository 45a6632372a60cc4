//! Why a build script fails.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source file or folder does not exist.
    #[error("{} does not exist", .0.display())]
    SourcePathNotFound(PathBuf),
    /// A setting makes no sense.
    #[error("{0}")]
    InvalidConfig(String),
    /// A dependency could not be fetched.
    #[error("{0}")]
    GitOperationFailed(String),
    /// The library could not be put together.
    #[error("{0}")]
    LinkingFailed(String),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;

/// Names the file that an error is about.
pub(crate) fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display())).into()
}

/// Writes a file, and the folders that lead to it.
pub(crate) fn write(path: &Path, contents: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, contents))
        .map_err(about(path))
}
