//! Reading a source with the headers that belong to it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use cuda_dialect::Source;
use cuda_dialect::syntax::{Tokens, place};
use hip_build::watch;

use crate::Result;
use crate::error::about;
use crate::options::Options;

/// A name for a file that is safe in a directive and on any file system.
fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
}

/// A file's text, in UTF-8 unless it has a byte order mark. What is not valid is most likely in a comment.
fn read(path: &Path) -> Result<String> {
    watch(path);
    let bytes = fs::read(path).map_err(about(path))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

struct Gatherer<'a> {
    folders: &'a [PathBuf],
    /// The name that each header has been given.
    names: HashMap<PathBuf, String>,
    headers: Vec<(String, String)>,
}

impl Gatherer<'_> {
    /// The name of a header, which is gathered if it is new.
    fn header(&mut self, path: &Path) -> Result<String> {
        let real = fs::canonicalize(path).map_err(about(path))?;
        if let Some(name) = self.names.get(&real) {
            return Ok(name.clone());
        }
        let name = format!("{}_{}", self.names.len(), plain_name(path));
        self.names.insert(real, name.clone());
        let text = self.resolve(&read(path)?, path)?;
        self.headers.push((name.clone(), text));
        Ok(name)
    }

    /// The `text` of the file at `path`, with its own headers included by their new names, and all
    /// others as the system's.
    fn resolve(&mut self, text: &str, path: &Path) -> Result<String> {
        let (mut resolved, mut copied) = (String::new(), 0);
        for directive in Tokens::new(text).directives {
            let (["#", "include", first @ "<", .., last @ ">"] | ["#", "include", first @ last]) =
                &directive[..]
            else {
                continue;
            };
            let at = place(text, first).start..place(text, last).end;
            let Some(name) = text[at.clone()].strip_prefix(['"', '<']) else {
                continue;
            };
            let name = name.trim_end_matches(['"', '>']);
            let beside = path.parent().filter(|_| *first != "<");
            let folders = beside
                .into_iter()
                .chain(self.folders.iter().map(PathBuf::as_path));
            resolved += &text[copied..at.start];
            resolved += &match folders.map(|it| it.join(name)).find(|it| it.is_file()) {
                Some(found) => format!("\"{}\"", self.header(&found)?),
                None => format!("<{name}>"),
            };
            copied = at.end;
        }
        Ok(resolved + &text[copied..])
    }
}

/// The file at `path`, with all that compiling it on another machine takes.
pub(crate) fn gather(path: &Path, options: &Options) -> Result<Source> {
    let mut gatherer = Gatherer {
        folders: &options.folders,
        names: HashMap::new(),
        headers: Vec::new(),
    };
    let text = format!("{}#line 1\n{}", options.preamble(), read(path)?);
    Ok(Source {
        text: gatherer.resolve(&text, path)?,
        options: options.rest.clone(),
        headers: gatherer.headers,
        file: Some(plain_name(path)),
    })
}
