//! Compiled device code.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rocm_core::{Fit, Target};

use crate::format::{self, Image};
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
pub struct CodeObject {
    compiled: Arc<Compiled>,
    images: Arc<[Image]>,
}

impl CodeObject {
    /// Wraps a compiler's output, with whatever metadata can be parsed. Only HIP may refuse it.
    pub(super) fn described(compiled: Arc<Compiled>) -> Self {
        match format::images(&compiled.bytes) {
            Ok(images) => Self {
                compiled,
                images: images.into(),
            },
            Err(_) => Self::unread(compiled),
        }
    }

    /// Wraps a compiler's output without parsing it.
    pub(super) fn unread(compiled: Arc<Compiled>) -> Self {
        let images = Arc::new([Image::whole(&compiled.bytes)]);
        Self { compiled, images }
    }

    /// Reads an ELF code object or an offload bundle, such as `hipcc --genco` writes.
    ///
    /// Code whose description cannot be read still loads, but its [targets](Self::targets) and
    /// [kernels](Self::kernels) are not listed, and signatures are not checked. That is so for
    /// SPIR-V, and for a compressed bundle without the `zstd` feature.
    ///
    /// # Errors
    /// If the bytes are neither, or are cut short.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = format::decompress(bytes.into())?;
        Ok(Self {
            images: format::images(&bytes)?.into(),
            compiled: Arc::new(Compiled {
                bytes,
                ..Compiled::default()
            }),
        })
    }

    /// Reads a file as [`Self::from_bytes`] does.
    ///
    /// # Errors
    /// If it cannot be read, or holds no code object.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| Error::caused_by(ErrorKind::Io, error));
        let code = bytes.and_then(Self::from_bytes);
        code.map_err(|error| error.context(format_args!("reading {}", path.display())))
    }

    /// The bytes that [`Self::from_bytes`] reads. They hold no log and no name expressions.
    pub fn as_bytes(&self) -> &[u8] {
        &self.compiled.bytes
    }

    /// The compiler's warnings.
    #[doc(alias = "hiprtcGetProgramLog")]
    pub fn log(&self) -> &str {
        &self.compiled.log
    }

    /// The targets that it has code for, such as `gfx942:sramecc+:xnack-`.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.images
            .iter()
            .filter_map(|image| image.target.as_deref())
    }

    /// The symbols of the kernels for its first target.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.images.iter().find_map(|image| image.kernels.as_ref());
        kernels
            .into_iter()
            .flatten()
            .map(|kernel| kernel.name.as_str())
    }

    /// The symbol of something named with [`Compiler::name`](super::Compiler::name).
    #[doc(alias = "hiprtcGetLoweredName")]
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        let mut names = self.compiled.names.iter();
        Some(&names.find(|(known, _)| known == expression)?.1)
    }

    pub(super) fn image(&self, index: usize) -> &Image {
        &self.images[index]
    }

    /// The indices of its images and how well each suits `device`, best first.
    pub(super) fn ranked_for(&self, device: &Device) -> Vec<(Fit, usize)> {
        let device = Target::new(&device.properties().target);
        let fit = |image: &Image| Target::new(image.target.as_deref().unwrap_or("")).fit(device);
        let mut ranked = Vec::from_iter(self.images.iter().map(fit).zip(0..));
        ranked.sort_by_key(|&(fit, _)| std::cmp::Reverse(fit));
        ranked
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
