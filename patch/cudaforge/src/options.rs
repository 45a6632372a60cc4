//! `nvcc`'s arguments.

use std::path::PathBuf;

use cuda_dialect::options::translate;

/// The arguments that change what a source means.
#[derive(Debug, Default)]
pub(crate) struct Options {
    /// The folders of headers.
    pub(crate) folders: Vec<PathBuf>,
    /// The files that go before each source.
    pub(crate) first: Vec<String>,
    /// The others, as NVRTC spells them.
    pub(crate) rest: Vec<String>,
}

impl Options {
    /// Leaves out what NVRTC lacks. That is for the host's compiler, or tunes NVIDIA's code.
    pub(crate) fn new(mut arguments: &[String], folders: Vec<PathBuf>) -> Self {
        let mut options = Self {
            folders,
            ..Self::default()
        };
        while !arguments.is_empty() {
            let read = |count| Some((count, translate(arguments.get(..count)?).ok()?.nvrtc));
            let (count, known) = read(1).or_else(|| read(2)).unwrap_or((1, Vec::new()));
            for option in known {
                match option.split_once('=') {
                    Some(("--include-path", folder)) => options.folders.push(folder.into()),
                    Some(("--pre-include", file)) => options.first.push(file.into()),
                    _ => options.rest.push(option),
                }
            }
            arguments = &arguments[count..];
        }
        options
    }

    /// The lines that include the files that go first. `nvcc` looks for them where it runs.
    pub(crate) fn preamble(&self) -> String {
        let line = |name: &String| {
            let path = std::fs::canonicalize(name).unwrap_or(name.into());
            format!("#include \"{}\"\n", path.display())
        };
        self.first.iter().map(line).collect()
    }
}
