//! Clang's offload bundles, which hold one ELF file per target.

use std::ops::Range;

use super::{Reader, malformed};
use crate::Result;

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
#[cfg(feature = "zstd")]
const ZSTD: usize = 1;

/// The ID and the place of each entry that has code for a GPU.
pub(super) fn entries(bundle: &[u8]) -> Option<Vec<(&str, Range<usize>)>> {
    let mut header = Reader::at(bundle, MAGIC.len())?;
    // Entries that share their bytes would cost time and memory beyond the bundle's size.
    let (mut entries, mut unclaimed) = (Vec::new(), Reader(bundle));
    for _ in 0..header.little(8)? {
        let (offset, size) = (header.little(8)?, header.little(8)?);
        let id = str::from_utf8(header.counted()?).ok()?;
        if size > 0 && !id.starts_with("host-") {
            Reader::at(bundle, offset)?.take(size)?;
            unclaimed.take(size)?;
            entries.push((id, offset..offset + size));
        }
    }
    Some(entries)
}

/// The bundle inside `bytes` if they are compressed in a way that this build can undo, and
/// otherwise `bytes`, which are left to HIP.
pub(in crate::kernel) fn decompress(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let Some(rest) = bytes.strip_prefix(COMPRESSED_MAGIC) else {
        return Ok(bytes);
    };
    let mut header = Reader(rest);
    let cut_short = || malformed("its compressed bundle is cut short");
    let mut field = |width| header.little(width).ok_or_else(cut_short);
    let (version, method) = (field(2)?, field(2)?);
    let (file_size_width, size_width) = match version {
        1 => (0, 4),
        2 => (4, 4),
        3 => (8, 8),
        _ => return Ok(bytes),
    };
    let (file_size, size, _hash) = (field(file_size_width)?, field(size_width)?, field(8)?);
    if file_size > bytes.len() {
        return Err(cut_short());
    }
    match (method, size) {
        #[cfg(feature = "zstd")]
        (ZSTD, size) => unzstd(header.0, size),
        _ => Ok(bytes),
    }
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
