//! Compiling HIP source at run time.

use std::sync::Arc;

use rocm_core::Target;

use super::cache::{self, Key};
use super::code::Compiled;
use super::{CodeObject, program};
use crate::{Device, Error, ErrorKind, Result};

/// Options that make the compiler read files, whose contents the cache cannot watch.
const FILE_OPTIONS: [&str; 5] = ["-I", "-i", "--include", "--pre-include", "@"];

/// How to compile HIP source with hiprtc. `hip/hip_runtime.h` is always included, and the
/// install's other headers are found wherever it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
#[doc(alias = "hiprtcProgram")]
pub struct Compiler {
    pub(super) file_name: String,
    pub(super) options: Vec<String>,
    /// Names and contents.
    pub(super) headers: Vec<(String, String)>,
    pub(super) names: Vec<String>,
    cache: bool,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

impl Compiler {
    /// A compiler with hiprtc's default options.
    pub fn new() -> Self {
        Self {
            file_name: "kernel.hip".into(),
            options: Vec::new(),
            headers: Vec::new(),
            names: Vec::new(),
            cache: true,
        }
    }

    /// Adds one command-line option, such as `-ffast-math`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Adds several command-line options.
    pub fn options(self, options: impl IntoIterator<Item: Into<String>>) -> Self {
        options.into_iter().fold(self, Self::option)
    }

    /// Defines a macro.
    pub fn define(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.option(format!("-D{name}={value}"))
    }

    /// Supplies the file that `#include "name"` reads, replacing an earlier one of that name.
    pub fn header(mut self, name: impl Into<String>, contents: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|(known, _)| *known != name);
        self.headers.push((name, contents.into()));
        self
    }

    /// Names a kernel or variable that is not `extern "C"`, such as `scale<float>`. A template
    /// is instantiated, and a [`Module`](super::Module) finds it by the same text.
    #[doc(alias = "hiprtcAddNameExpression")]
    pub fn name(mut self, expression: impl Into<String>) -> Self {
        let expression = expression.into();
        if !self.names.contains(&expression) {
            self.names.push(expression);
        }
        self
    }

    /// Sets what the compiler's messages call the source.
    pub fn file_name(mut self, name: impl Into<String>) -> Self {
        self.file_name = name.into();
        self
    }

    /// Sets whether to use [the cache](super#the-cache), as is the default.
    ///
    /// The cache cannot see files change, so an option such as `-I` bypasses it. So does an
    /// `#include` of anything but a [header](Self::header) or one of the compiler's own.
    pub fn cache(mut self, enabled: bool) -> Self {
        self.cache = enabled;
        self
    }

    /// Compiles `source` for `device`.
    ///
    /// # Errors
    /// [`ErrorKind::Compile`], with the compiler's log, if it does not compile.
    #[doc(alias = "hiprtcCompileProgram")]
    pub fn compile(&self, source: &str, device: &Device) -> Result<CodeObject> {
        self.compile_for(source, &device.properties().target)
    }

    /// Compiles `source` for a target such as `gfx942` or `gfx90a:xnack-`. It needs no GPU.
    ///
    /// # Errors
    /// [`ErrorKind::Compile`], with the compiler's log, if it does not compile or the compiler
    /// does not know the target.
    pub fn compile_for(&self, source: &str, target: &str) -> Result<CodeObject> {
        self.run(source, target).map(CodeObject::described)
    }

    /// As [`Self::compile`], for a source of this crate's own. Nothing is read from the result, so
    /// no change in the compiler's output keeps it from running.
    pub(crate) fn compile_unread(&self, source: &str, device: &Device) -> Result<CodeObject> {
        let target = &device.properties().target;
        self.run(source, target).map(CodeObject::unread)
    }

    fn run(&self, source: &str, target: &str) -> Result<Arc<Compiled>> {
        let compile = || program::compile(self, source, Target::new(target).id());
        let is_cached = self.cache && !self.reads_files(source);
        let code = self.check(target).and_then(|()| match is_cached {
            true => cache::get_or_compile(self.key(source, target)?, compile),
            false => compile().map(Arc::new),
        });
        code.map_err(|error| error.context(format!("compiling {} for {target}", self.file_name)))
    }

    fn check(&self, target: &str) -> Result<()> {
        let invalid = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
        if target.is_empty() || !target.chars().all(|c| c.is_ascii_graphic() && c != ',') {
            return invalid(format!("{target:?} is not a target such as gfx942"));
        }
        if self.names.iter().any(|name| name.trim().is_empty()) {
            return invalid("a name expression is empty".into());
        }
        // hiprtc writes each of these files into a temporary folder, under its name.
        let headers = self.headers.iter().map(|(name, _)| name);
        let escapes = |name: &&String| {
            name.split(['/', '\\'])
                .any(|part| matches!(part, "" | ".."))
        };
        match headers.chain([&self.file_name]).find(escapes) {
            Some(name) => invalid(format!("{name:?} is not a relative path free of `..`")),
            None => Ok(()),
        }
    }

    /// Whether compiling `source` may read one of the user's files.
    fn reads_files(&self, source: &str) -> bool {
        let appended = std::env::var(cache::APPENDED_OPTIONS).unwrap_or_default();
        let mut options =
            (self.options.iter().map(String::as_str)).chain(appended.split_whitespace());
        let names_files = |option: &str| FILE_OPTIONS.iter().any(|o| option.starts_with(o));
        let texts = self.headers.iter().map(|(_, text)| text.as_str());
        let mut included = (texts.chain([source]).flat_map(str::lines))
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| line.split('#').skip(1))
            .filter_map(|directive| directive.trim_start().strip_prefix("include"));
        options.any(names_files) || !included.all(|it| self.has(it.trim_start()))
    }

    /// Whether the operand of an `#include` is one of our headers, or the compiler's.
    fn has(&self, operand: &str) -> bool {
        let within = |open, close| Some(operand.strip_prefix(open)?.split_once(close)?.0);
        match (within('<', '>'), within('"', '"')) {
            (Some(name), _) => !name.starts_with(['/', '.']),
            (_, Some(name)) => {
                name.starts_with("hip/") || self.headers.iter().any(|(known, _)| known == name)
            }
            _ => false,
        }
    }

    fn key(&self, source: &str, target: &str) -> Result<Key> {
        let headers = self.headers.iter().flat_map(|(name, text)| [name, text]);
        Ok(Key::new()?
            .with([source, target, &self.file_name])
            .with(&self.options)
            .with(headers)
            .with(&self.names))
    }
}
