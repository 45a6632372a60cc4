//! Compiled device code.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::format::{self, Image};
use super::target;
use crate::interop::explain_missing_kernels;
use crate::{Device, Error, ErrorKind, Result};

/// What a compilation gives.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Compiled {
    pub(super) bytes: Vec<u8>,
    pub(super) log: String,
    /// Each name expression, and its symbol.
    pub(super) names: Vec<(String, String)>,
}

/// Compiled kernels for one or more targets, on no device yet. Clones share the bytes.
#[derive(Clone)]
pub struct CodeObject(Arc<(Compiled, Vec<Image>)>);

impl CodeObject {
    pub(super) fn new(mut compiled: Compiled) -> Result<Self> {
        compiled.bytes = format::decompress(compiled.bytes)?;
        let images = format::images(&compiled.bytes)?;
        Ok(Self(Arc::new((compiled, images))))
    }

    /// Reads an ELF code object or an offload bundle, such as `hipcc --genco` writes. A compressed
    /// bundle needs the `zstd` feature.
    ///
    /// # Errors
    /// If the bytes are neither, or are cut short.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::new(Compiled {
            bytes: bytes.into(),
            ..Compiled::default()
        })
    }

    /// Reads a file as [`Self::from_bytes`] does.
    ///
    /// # Errors
    /// If it cannot be read, or holds no code object.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| Error::new(ErrorKind::Io, error));
        let code = bytes.and_then(Self::from_bytes);
        code.map_err(|error| error.context(format_args!("reading {}", path.display())))
    }

    pub(super) fn compiled(&self) -> &Compiled {
        &self.0.0
    }

    /// The bytes that [`Self::from_bytes`] reads. They hold no log and no name expressions.
    pub fn as_bytes(&self) -> &[u8] {
        &self.compiled().bytes
    }

    /// The compiler's warnings.
    #[doc(alias = "hiprtcGetProgramLog")]
    pub fn log(&self) -> &str {
        &self.compiled().log
    }

    /// The targets that it has code for, such as `gfx942:sramecc+:xnack-`.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.0.1.iter().map(|image| image.target.as_str())
    }

    /// The symbols of the kernels for its first target.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.0.1.iter().take(1).flat_map(|image| &image.kernels);
        kernels.map(|kernel| kernel.name.as_str())
    }

    /// The symbol of something named with [`Compiler::name`](super::Compiler::name).
    #[doc(alias = "hiprtcGetLoweredName")]
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        let mut names = self.compiled().names.iter();
        Some(&names.find(|(known, _)| known == expression)?.1)
    }

    /// The image that suits `device` best.
    pub(super) fn image_for(&self, device: &Device) -> Result<&Image> {
        let wanted = &device.properties().target;
        let fit = |image: &&Image| target::fit(&image.target, wanted);
        let fitting = self.0.1.iter().filter(|image| fit(image).is_some());
        fitting.max_by_key(fit).ok_or_else(|| {
            let targets = self.targets().collect::<Vec<_>>().join(", ");
            let message = format_args!("the code is for {targets}, and cannot run on {device}");
            let error = Error::new(ErrorKind::MissingKernels, message);
            explain_missing_kernels(error, &format!("compile it for {wanted}"))
        })
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject")
            .field("targets", &self.targets().collect::<Vec<_>>())
            .field("kernels", &self.kernels().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
