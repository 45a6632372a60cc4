//! The metadata note of a 64-bit, little-endian ELF file.

use super::Reader;

pub(super) const MAGIC: &[u8] = b"\x7fELF\x02\x01";

const PROGRAM_HEADER_SIZE: usize = 56;
const SECTION_HEADER_SIZE: usize = 64;
const EM_AMDGPU: usize = 224;
const SHT_NOTE: usize = 7;
const SHT_NOBITS: usize = 8;
const NT_AMDGPU_METADATA: usize = 32;

/// The metadata of `file`, which is empty if none is found. It is `None` unless the file is for a
/// GPU, and all its segments and sections lie within it. HIP is not told the file's length, and
/// would read past the end of one that is cut short.
pub(super) fn metadata(file: &[u8]) -> Option<&[u8]> {
    let field = |bytes, offset, width| Reader::at(bytes, offset)?.little(width);
    let part = |offset, size| Reader::at(file, offset)?.take(size);
    let table = |offset_at, size_at, size: usize| {
        let count = field(file, size_at + 2, 2)?;
        (count == 0 || field(file, size_at, 2)? == size).then_some(())?;
        Some(part(field(file, offset_at, 8)?, count * size)?.chunks(size))
    };
    file.starts_with(MAGIC).then_some(())?;
    for segment in table(0x20, 0x36, PROGRAM_HEADER_SIZE)? {
        part(field(segment, 0x08, 8)?, field(segment, 0x20, 8)?)?;
    }
    // Notes that share their bytes would take time beyond the file's size.
    let (mut found, mut unclaimed) = (None, Reader(file));
    for section in table(0x28, 0x3a, SECTION_HEADER_SIZE)? {
        let kind = field(section, 4, 4)?;
        if kind != SHT_NOBITS {
            let contents = part(field(section, 0x18, 8)?, field(section, 0x20, 8)?)?;
            if kind == SHT_NOTE {
                unclaimed.take(contents.len())?;
                found = found.or_else(|| find_note(Reader(contents)));
            }
        }
    }
    found.or((field(file, 0x12, 2)? == EM_AMDGPU).then_some(&[]))
}

fn find_note(mut notes: Reader<'_>) -> Option<&[u8]> {
    loop {
        let (name_size, size, kind) = (notes.little(4)?, notes.little(4)?, notes.little(4)?);
        let name = notes.take(name_size.checked_next_multiple_of(4)?)?;
        if kind == NT_AMDGPU_METADATA && name.starts_with(b"AMDGPU\0") {
            return notes.take(size);
        }
        notes.take(size.checked_next_multiple_of(4)?)?;
    }
}
