//! Clang's offload bundles, which hold one ELF file per target.

use std::ops::Range;

use super::{Reader, malformed};
use crate::{Error, ErrorKind, Result};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const ZSTD: usize = 1;

/// Where the entries with AMD machine code lie.
pub(super) fn entries(bundle: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut header = Reader::at(bundle, MAGIC.len())?;
    // Entries that share their bytes would cost time and memory beyond the bundle's size.
    let (mut entries, mut unclaimed) = (Vec::new(), Reader(bundle));
    for _ in 0..header.little(8)? {
        let (offset, size) = (header.little(8)?, header.little(8)?);
        let id = str::from_utf8(header.counted()?).ok()?;
        if id.contains("-amdgcn-amd-amdhsa-") {
            Reader::at(bundle, offset)?.take(size)?;
            unclaimed.take(size)?;
            entries.push(offset..offset + size);
        }
    }
    Some(entries)
}

/// The bundle inside `bytes` if they are a compressed one, and otherwise `bytes`.
pub(in crate::kernel) fn decompress(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let Some(rest) = bytes.strip_prefix(COMPRESSED_MAGIC) else {
        return Ok(bytes);
    };
    match compressed_parts(Reader(rest)) {
        Some((ZSTD, size, data)) => unzstd(data, size),
        Some(_) => Err(cannot_decompress("with another method than zstd")),
        None => Err(malformed("its compression header cannot be read")),
    }
}

/// The method, the size when decompressed, and the data.
fn compressed_parts(mut header: Reader<'_>) -> Option<(usize, usize, &[u8])> {
    let (version, method) = (header.little(2)?, header.little(2)?);
    let (file_size_width, size_width) = match version {
        1 => (0, 4),
        2 => (4, 4),
        3 => (8, 8),
        _ => return None,
    };
    header.take(file_size_width)?;
    let size = header.little(size_width)?;
    let _hash = header.take(8)?;
    Some((method, size, header.0))
}

#[cfg(feature = "zstd")]
fn unzstd(data: &[u8], size: usize) -> Result<Vec<u8>> {
    use std::io::Read;

    let mut bundle = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(data).ok();
    let read = decoder.and_then(|decoder| decoder.take(size as u64).read_to_end(&mut bundle).ok());
    match read == Some(size) {
        true => Ok(bundle),
        false => Err(malformed("its compressed data is damaged")),
    }
}

#[cfg(not(feature = "zstd"))]
fn unzstd(_: &[u8], _: usize) -> Result<Vec<u8>> {
    Err(cannot_decompress(
        "with zstd, which needs the `zstd` feature of rocm-hip",
    ))
}

fn cannot_decompress(how: &str) -> Error {
    let message = format_args!("the code object is compressed {how}");
    Error::new(ErrorKind::Unsupported, message).with_hint("build it with --no-offload-compress")
}
