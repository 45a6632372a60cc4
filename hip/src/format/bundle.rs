//! Clang's offload bundles, which hold one ELF file per target.

use std::ops::Range;

use super::{Reader, malformed};
use crate::Result;

/// The start of a bundle.
pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// The start of a compressed bundle.
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The index at the start of a bundle.
#[derive(Debug)]
pub struct Index<'a> {
    /// The ID and the place of each entry that has code for a GPU.
    pub entries: Vec<(&'a str, Range<usize>)>,
    /// The length of the whole bundle.
    pub len: usize,
}

impl<'a> Index<'a> {
    /// Reads it from `start`, which need not hold the entries' code.
    pub fn read(start: &'a [u8]) -> Option<Self> {
        let mut rest = Reader(start.strip_prefix(MAGIC)?);
        let (mut entries, mut len) = (Vec::new(), 0);
        for _ in 0..rest.little(8)? {
            let (offset, size) = (rest.little(8)?, rest.little(8)?);
            let id = str::from_utf8(rest.counted()?).ok()?;
            let place = offset..offset.checked_add(size)?;
            len = len.max(place.end);
            if size > 0 && !id.starts_with("host-") {
                entries.push((id, place));
            }
        }
        len = len.max(start.len() - rest.0.len());
        Some(Self { entries, len })
    }
}

/// The entries of `bundle` that have code for a GPU, if they all lie within it.
pub(super) fn entries(bundle: &[u8]) -> Option<Vec<(&str, Range<usize>)>> {
    let entries = Index::read(bundle)?.entries;
    // Overlapping entries could take quadratic time and memory, so their total size is bounded.
    let mut unclaimed = bundle.len();
    for (_, place) in &entries {
        unclaimed = unclaimed.checked_sub(bundle.get(place.clone())?.len())?;
    }
    Some(entries)
}

/// The header of a compressed bundle. For a version that is not known, it is the default.
#[derive(Debug, Default)]
pub struct Compressed<'a> {
    /// The length of the compressed bundle with its header, or 0 if the version does not give it.
    pub len: usize,
    /// The length of the bundle inside.
    pub plain_len: usize,
    /// What follows the header, if that is compressed with zstd.
    pub zstd: Option<&'a [u8]>,
}

impl<'a> Compressed<'a> {
    /// Reads it from `start`, which need not hold all the data.
    pub fn read(start: &'a [u8]) -> Option<Self> {
        const ZSTD: usize = 1;
        let mut rest = Reader(start.strip_prefix(COMPRESSED_MAGIC)?);
        let (version, method) = (rest.little(2)?, rest.little(2)?);
        let widths = match version {
            1 => (0, 4),
            2 => (4, 4),
            3 => (8, 8),
            _ => return Some(Self::default()),
        };
        let (len, plain_len) = (rest.little(widths.0)?, rest.little(widths.1)?);
        let _hash = rest.take(8)?;
        let zstd = (method == ZSTD).then_some(rest.0);
        Some(Self {
            len,
            plain_len,
            zstd,
        })
    }
}

/// The bundle inside `bytes` if they are compressed in a way that this build can undo, and
/// otherwise `bytes`, which are left to HIP.
pub(crate) fn decompress(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if !bytes.starts_with(COMPRESSED_MAGIC) {
        return Ok(bytes);
    }
    match Compressed::read(&bytes).filter(|header| header.len <= bytes.len()) {
        None => Err(malformed("its compressed bundle is cut short")),
        #[cfg(feature = "zstd")]
        Some(Compressed {
            zstd: Some(data),
            plain_len,
            ..
        }) => unzstd(data, plain_len),
        Some(_) => Ok(bytes),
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
