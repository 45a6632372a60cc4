//! What stands in for PTX: each file's source, which the port compiles when it is called.

use std::path::{Path, PathBuf};

use crate::error::write;
use crate::gather::gather;
use crate::options::Options;
use crate::{Error, Result};

/// The files that [`build_ptx`](crate::KernelBuilder::build_ptx) wrote.
#[derive(Debug)]
pub struct PtxOutput {
    /// Each constant's name, and its file.
    files: Vec<(String, PathBuf)>,
}

impl PtxOutput {
    pub(crate) fn build(sources: &[PathBuf], options: &Options, folder: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for source in sources {
            let stem = source.file_stem().unwrap_or_default().to_string_lossy();
            let name = stem
                .to_uppercase()
                .replace(|c: char| !c.is_alphanumeric(), "_");
            if let Some(other) = files.iter().position(|(other, _)| *other == name) {
                let (a, b) = (sources[other].display(), source.display());
                return Err(Error::InvalidConfig(format!(
                    "{a} and {b} would both be {name}"
                )));
            }
            files.push((
                name,
                std::path::absolute(folder.join(format!("{stem}.ptx")))?,
            ));
        }
        for (source, (_, output)) in sources.iter().zip(&files) {
            write(output, &gather(source, options)?.to_string())?;
        }
        Ok(Self { files })
    }

    /// Writes Rust source with a constant for each file, named as the file in capitals.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write<P: AsRef<Path>>(&self, out: P) -> Result<()> {
        let out_dir = std::env::var_os("OUT_DIR");
        let line = |(name, path): &(String, PathBuf)| {
            let inside = out_dir.as_ref().and_then(|it| path.strip_prefix(it).ok());
            let path = match inside {
                Some(path) => format!("concat!(env!(\"OUT_DIR\"), \"/\", {path:?})"),
                None => format!("{path:?}"),
            };
            format!("pub const {name}: &str = include_str!({path});\n")
        };
        write(
            out.as_ref(),
            &String::from_iter(self.files.iter().map(line)),
        )
    }
}
