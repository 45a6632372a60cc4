//! Why a build script fails.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

/// What went wrong.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A source file or folder does not exist.
    SourcePathNotFound(PathBuf),
    /// A setting makes no sense.
    InvalidConfig(String),
    /// A dependency could not be fetched.
    GitOperationFailed(String),
    /// The library could not be put together.
    LinkingFailed(String),
    /// A file could not be read or written.
    Io(io::Error),
}

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SourcePathNotFound(path) => write!(f, "{} does not exist", path.display()),
            Self::InvalidConfig(why) | Self::GitOperationFailed(why) | Self::LinkingFailed(why) => {
                f.write_str(why)
            }
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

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
