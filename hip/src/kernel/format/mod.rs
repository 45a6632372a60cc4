//! Reading code objects. Nothing here trusts its input.

mod bundle;
mod elf;
#[cfg(target_os = "linux")]
pub(super) mod mapped;
mod message_pack;
mod metadata;
mod reader;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(super) use bundle::decompress;
pub(super) use metadata::Kernel;
pub use metadata::{ParameterInfo, ParameterKind};
pub(super) use reader::Reader;

use crate::{Error, ErrorKind, Result};

/// The code for one target.
#[derive(Debug)]
pub(super) struct Image {
    /// Where its ELF file lies in the code object.
    pub(super) range: Range<usize>,
    pub(super) target: String,
    pub(super) kernels: Vec<Kernel>,
}

/// The images in an ELF file or an uncompressed offload bundle.
pub(super) fn images(bytes: &[u8]) -> Result<Vec<Image>> {
    let image = |range: Range<usize>| {
        let note = elf::metadata(&bytes[range.clone()]);
        let note = note.ok_or_else(|| malformed("its ELF file is cut short or not for a GPU"))?;
        let (target, kernels) =
            metadata::parse(note).ok_or_else(|| malformed("its metadata cannot be read"))?;
        Ok(Image {
            range,
            target,
            kernels,
        })
    };
    if bytes.starts_with(elf::MAGIC) {
        return Ok(vec![image(0..bytes.len())?]);
    }
    if !bytes.starts_with(bundle::MAGIC) {
        return Err(malformed("it is neither an ELF file nor an offload bundle"));
    }
    let entries = bundle::entries(bytes).ok_or_else(|| malformed("its bundle is cut short"))?;
    if entries.is_empty() {
        return Err(malformed("its bundle holds no machine code for a GPU"));
    }
    entries.into_iter().map(image).collect()
}

fn malformed(why: &str) -> Error {
    let message = format_args!("this is not a usable code object: {why}");
    Error::new(ErrorKind::InvalidArgument, message)
        .with_hint("make one with Compiler, rocm-hip-build or `hipcc --genco`")
}
