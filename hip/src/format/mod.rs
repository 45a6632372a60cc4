//! Reading code objects. Nothing here trusts its input.
//!
//! Only a file that is cut short or is no code object is refused. What is merely not understood is
//! left to HIP.

pub mod bundle;
mod elf;
pub(crate) mod message_pack;
mod metadata;
mod reader;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(crate) use bundle::decompress;
pub(crate) use metadata::Kernel;
pub use metadata::{ParameterInfo, ParameterKind};
pub(crate) use reader::Reader;

use rocm_core::Target;

use crate::{Error, ErrorKind, Result};

/// Code that HIP can be asked to load.
#[derive(Debug)]
pub(crate) struct Image {
    /// Where it lies in the code object.
    pub(crate) range: Range<usize>,
    /// Its target ID, if that can be read.
    pub(crate) target: Option<String>,
    /// Its kernels, if they can be read.
    pub(crate) kernels: Option<Vec<Kernel>>,
}

impl Image {
    /// All of `bytes`, unread.
    pub(crate) fn whole(bytes: &[u8]) -> Self {
        Self {
            range: 0..bytes.len(),
            target: None,
            kernels: None,
        }
    }
}

/// The images in an ELF file or an offload bundle.
pub(crate) fn images(bytes: &[u8]) -> Result<Vec<Image>> {
    let image = |id: Option<&str>, range: Range<usize>| {
        let name = |spelling: &str| Target::new(spelling).id().to_owned();
        // HIP takes code of another form, such as SPIR-V, only within its bundle.
        if !bytes[range.clone()].starts_with(elf::MAGIC) {
            let target = id.map(name);
            return Ok(Image {
                target,
                ..Image::whole(bytes)
            });
        }
        let note = elf::metadata(&bytes[range.clone()]);
        let note = note.ok_or_else(|| malformed("its ELF file is cut short or not for a GPU"))?;
        let (target, kernels) = metadata::parse(note);
        Ok(Image {
            range,
            target: target.or(id).map(name),
            kernels,
        })
    };
    if bytes.starts_with(elf::MAGIC) || bytes.starts_with(bundle::COMPRESSED_MAGIC) {
        return Ok(vec![image(None, 0..bytes.len())?]);
    }
    if !bytes.starts_with(bundle::MAGIC) {
        return Err(malformed("it is neither an ELF file nor an offload bundle"));
    }
    let entries = bundle::entries(bytes).ok_or_else(|| malformed("its bundle is cut short"))?;
    if entries.is_empty() {
        return Err(malformed("its bundle holds no code for a GPU"));
    }
    let images = entries
        .into_iter()
        .map(|(id, range)| image(Some(id), range));
    images.collect()
}

fn malformed(why: &str) -> Error {
    let message = format_args!("this is not a usable code object: {why}");
    Error::new(ErrorKind::InvalidArgument, message)
        .with_hint("make one with Compiler, rocm-hip-build or `hipcc --genco`")
}
