//! The metadata note of a 64-bit, little-endian ELF file.

use elf::note::{Note, NoteIterator};
use elf::{ElfBytes, abi, endian::LittleEndian};

pub(super) const MAGIC: &[u8] = b"\x7fELF\x02\x01";

const NT_AMDGPU_METADATA: u64 = 32;

/// The metadata of `bytes`, which is empty if none is found. It is `None` unless the file is for a
/// GPU, and all its segments and sections lie within it. HIP is not told the file's length, and
/// would read past the end of one that is cut short.
pub(super) fn metadata(bytes: &[u8]) -> Option<&[u8]> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).ok()?;
    let (header, segments, sections) = (file.ehdr, file.segments(), file.section_headers());
    // The parser skips a table at offset 0, whatever its count, but HIP may read it.
    if (segments.is_none() && header.e_phnum != 0) || (sections.is_none() && header.e_shnum != 0) {
        return None;
    }
    for segment in segments.into_iter().flatten() {
        file.segment_data(&segment).ok()?;
    }
    // Overlapping note sections could take quadratic time, so their total size is bounded.
    let (mut found, mut unclaimed) = (None, bytes.len());
    for section in sections.into_iter().flatten() {
        let (contents, _) = file.section_data(&section).ok()?;
        if section.sh_type == abi::SHT_NOTE {
            unclaimed = unclaimed.checked_sub(contents.len())?;
            let mut notes = NoteIterator::new(LittleEndian, header.class, 4, contents);
            found = found.or_else(|| notes.find_map(as_metadata));
        }
    }
    found.or((header.e_machine == abi::EM_AMDGPU).then_some(&[]))
}

fn as_metadata(note: Note<'_>) -> Option<&[u8]> {
    let Note::Unknown(note) = note else {
        return None;
    };
    (note.n_type == NT_AMDGPU_METADATA && note.name.starts_with(b"AMDGPU\0")).then_some(note.desc)
}
