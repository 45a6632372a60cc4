//! Listing the targets of the offload bundles in a shared library.
//!
//! A library holds a bundle per source file, hundreds of megabytes in all. Only the index at the
//! start of each is read.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use elf::{ElfStream, abi, endian::AnyEndian};
use rocm::hip::kernel::bundle::{Compressed, Index};
use rocm_core::Target;

/// The targets that one bundle has code for, such as `gfx90a:xnack-`.
pub(crate) type Bundle = Vec<String>;

/// No index is longer than this.
const INDEX: usize = 32 << 10;
/// zstd's magic number, and a frame header with a window of 128 KiB and nothing else.
const SMALL_FRAME: [u8; 6] = [0x28, 0xB5, 0x2F, 0xFD, 0x00, 0x38];

/// The bundles in a library, or `None` if it has none or one cannot be read.
pub(crate) fn in_library(path: &Path) -> Option<Vec<Bundle>> {
    let file = File::open(path).ok()?;
    let mut elf = ElfStream::<AnyEndian, _>::open_stream(&file).ok()?;
    let section = *elf.section_header_by_name(".hip_fatbin").ok()??;
    // Some builds move the code to archives beside the library, and leave the section empty.
    (section.sh_type == abi::SHT_PROGBITS).then_some(())?;
    let end = section.sh_offset.checked_add(section.sh_size)?;
    in_range(&file, section.sh_offset, end)
}

fn in_range(mut file: impl Read + Seek, mut at: u64, end: u64) -> Option<Vec<Bundle>> {
    let mut bundles = Vec::new();
    while at < end {
        let mut start = Vec::new();
        file.seek(SeekFrom::Start(at)).ok()?;
        let wanted = (end - at).min(512 << 10);
        file.by_ref().take(wanted).read_to_end(&mut start).ok()?;
        let length = match start.iter().take_while(|&&byte| byte == 0).count() {
            0 => {
                let (bundle, length) = plain(&start).or_else(|| compressed(&start))?;
                bundles.extend(Some(bundle).filter(|bundle| !bundle.is_empty()));
                length
            }
            padding => padding,
        };
        at = at
            .checked_add(length as u64)
            .filter(|&next| next > at && next <= end)?;
    }
    (!bundles.is_empty()).then_some(bundles)
}

/// The targets and the length of the bundle that `start` begins.
fn plain(start: &[u8]) -> Option<(Bundle, usize)> {
    let Index { entries, len } = Index::read(start)?;
    let targets = entries.iter().map(|(id, _)| Target::new(id).to_string());
    Some((targets.collect(), len))
}

/// Like [`plain`], for a bundle that is compressed with zstd.
fn compressed(start: &[u8]) -> Option<(Bundle, usize)> {
    let header = Compressed::read(start)?;

    // The decoder gives nothing out before it has filled the frame's window, which can be the whole
    // bundle. The first bytes cannot refer further back than themselves, so a small one will do.
    let (&flags, frame) = header
        .zstd?
        .strip_prefix(&SMALL_FRAME[..4])?
        .split_first()?;
    let flags = usize::from(flags);
    let is_one_segment = (flags >> 5) & 1;
    let (window, dictionary) = (1 - is_one_segment, [0, 1, 2, 4][flags & 3]);
    let blocks = frame.get(window + dictionary + [is_one_segment, 2, 4, 8][flags >> 6]..)?;
    let mut decoder = ruzstd::decoding::StreamingDecoder::new(SMALL_FRAME.chain(blocks)).ok()?;
    let mut index = vec![0; INDEX];
    let count = decoder.read(&mut index).ok()?;
    Some((plain(&index[..count])?.0, header.len))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use rocm::hip::kernel::bundle::{COMPRESSED_MAGIC, MAGIC};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn bundle(ids: &[&str], code: u64) -> Vec<u8> {
        let mut bytes = [MAGIC, &(ids.len() as u64).to_le_bytes()].concat();
        for id in ids {
            bytes.extend(
                [4096, code, id.len() as u64]
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
            bytes.extend(id.bytes());
        }
        bytes.resize(4096, 0);
        bytes.extend((0..code).map(|at| (at * at % 251) as u8));
        bytes
    }

    fn compress(bundle: &[u8], version: u8, width: usize) -> Vec<u8> {
        let data = compress_to_vec(bundle, CompressionLevel::Fastest);
        let length = (16 + 2 * width + data.len()).to_le_bytes();
        let size = bundle.len().to_le_bytes();
        [
            COMPRESSED_MAGIC,
            &[version, 0, 1, 0],
            &length[..width],
            &size[..width],
            &[7; 8],
            &data,
        ]
        .concat()
    }

    fn read(section: &[u8]) -> Option<Vec<Bundle>> {
        in_range(Cursor::new(section), 0, section.len() as u64)
    }

    const HOST: &str = "host-x86_64-unknown-linux-gnu-";
    const MI200: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-";

    #[test]
    fn every_form_of_bundle_is_listed() {
        let generic = bundle(&["hip-amdgcn-amd-amdhsa-gfx11-generic"], 10);
        let portable = bundle(
            &[HOST, "hip-spirv64-amd-amdhsa--amdgcnspirv", MI200],
            300_000,
        );
        let section = [
            bundle(&[HOST, MI200], 700_000),
            vec![0; 4000],
            compress(&generic, 2, 4),
            bundle(&[HOST], 0),
            compress(&portable, 3, 8),
            vec![0],
        ];
        let expected = [
            vec!["gfx90a:xnack-"],
            vec!["gfx11-generic"],
            vec!["amdgcnspirv", "gfx90a:xnack-"],
        ];
        assert_eq!(read(&section.concat()).unwrap(), expected);
    }

    #[test]
    fn damage_gives_no_answer_and_no_panic() {
        let whole = bundle(&[HOST, MI200], 10);
        assert_eq!(read(&[&whole[..], b"junk"].concat()), None);
        assert_eq!(read(&compress(&whole, 4, 8)), None);
        assert_eq!(in_range(Cursor::new(&whole), 0, u64::MAX), None);
        for intact in [compress(&whole, 3, 8), whole] {
            for at in 0..intact.len().min(160) {
                assert_eq!(read(&intact[..at]), None, "cut at {at}");
                for byte in [0, 0xFF] {
                    let mut damaged = intact.clone();
                    damaged[at] = byte;
                    assert!(read(&damaged).is_none_or(|bundles| bundles.len() == 1));
                }
            }
        }
    }
}
