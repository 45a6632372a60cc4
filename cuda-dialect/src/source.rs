//! A source with all that compiling it takes, and its form as one text.

use std::fmt;

use rocm_core::{Error, ErrorKind, Result};

/// What the text starts with. The number is the version of the lines that follow.
const HEAD: &str = "// rocm-cudarc source ";
const VERSION: &str = "1";
const END: &str = "\n// end\n";

/// CUDA C++, with its options and its own headers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The main file.
    pub text: String,
    /// The options, as NVRTC spells them. None has a line break.
    pub options: Vec<String>,
    /// The names and texts of headers, each after those that it includes.
    pub headers: Vec<(String, String)>,
    /// The file's name, if a build script took it from a file that was written for `nvcc`.
    pub file: Option<String>,
}

impl Source {
    /// Reads what `to_string` gave, or else plain CUDA C++.
    ///
    /// # Errors
    /// If it is cut short, or of another version.
    pub fn parse(text: &str) -> Result<Self> {
        let mut source = Self::default();
        let Some(rest) = text.strip_prefix(HEAD) else {
            source.text = text.to_owned();
            return Ok(source);
        };
        let invalid = |message| Error::new(ErrorKind::InvalidArgument, message);
        let cut_short = || invalid("the source's options are cut short");
        let (head, mut rest) = rest.split_once(END).ok_or_else(cut_short)?;
        let mut lines = head.lines();
        if lines.next() != Some(VERSION) {
            let error = invalid("another version of the port wrote this source");
            return Err(error.with_hint("compile it again"));
        }
        for line in lines {
            match Vec::from_iter(line.splitn(3, ' '))[..] {
                ["//", "option", option] => source.options.push(option.to_owned()),
                ["//", "file", name] => source.file = Some(name.to_owned()),
                ["//", "header", header] => {
                    let (bytes, name) = header.split_once(' ').ok_or_else(cut_short)?;
                    let parts = bytes.parse().ok().and_then(|it| rest.split_at_checked(it));
                    let (text, after) = parts.ok_or_else(cut_short)?;
                    source.headers.push((name.to_owned(), text.to_owned()));
                    rest = after;
                }
                _ => {}
            }
        }
        source.text = rest.to_owned();
        Ok(source)
    }

    /// The texts of its headers, and then its own.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.headers.iter().map(|it| &it.1).chain([&self.text])
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{HEAD}{VERSION}")?;
        for option in &self.options {
            write!(f, "\n// option {option}")?;
        }
        if let Some(name) = &self.file {
            write!(f, "\n// file {name}")?;
        }
        for (name, text) in &self.headers {
            write!(f, "\n// header {} {name}", text.len())?;
        }
        f.write_str(END)?;
        self.texts().try_for_each(|text| f.write_str(text))
    }
}
