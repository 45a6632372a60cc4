//! Reading a 64-bit, little-endian shared library without loading it.

use std::ffi::CStr;

const SHT_SYMTAB: usize = 2;
const SHT_RELA: usize = 4;
const PT_LOAD: usize = 1;
const PT_TLS: usize = 7;

pub(super) const STT_OBJECT: usize = 1;
pub(super) const STT_FUNC: usize = 2;
pub(super) const STT_TLS: usize = 6;

/// The number of `width` bytes at `offset`.
pub(super) fn number(bytes: &[u8], offset: usize, width: usize) -> Option<usize> {
    let mut digits = [0; size_of::<usize>()];
    let field = bytes.get(offset..)?.get(..width)?;
    digits.get_mut(..width)?.copy_from_slice(field);
    Some(usize::from_le_bytes(digits))
}

pub(super) struct Symbol<'a> {
    pub name: &'a str,
    pub kind: usize,
    /// From the library's base, or from the start of its thread-local storage.
    pub address: usize,
    pub size: usize,
}

pub(super) struct Elf<'a> {
    file: &'a [u8],
    segments: Vec<&'a [u8]>,
    relocations: Vec<&'a [u8]>,
    pub symbols: Vec<Symbol<'a>>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(file: &'a [u8]) -> Option<Self> {
        file.starts_with(b"\x7fELF\x02\x01").then_some(())?;
        let table = |offset_at, count_at, size| -> Option<Vec<_>> {
            let rows = file.get(number(file, offset_at, 8)?..)?.chunks_exact(size);
            Some(rows.take(number(file, count_at, 2)?).collect())
        };
        let contents = |section| {
            let start = file.get(number(section, 0x18, 8)?..)?;
            start.get(..number(section, 0x20, 8)?)
        };
        let sections = table(0x28, 0x3c, 64)?;
        let (mut symbols, mut relocations) = (Vec::new(), Vec::new());
        for section in &sections {
            match number(section, 4, 4)? {
                SHT_RELA => relocations.extend(contents(section)?.chunks_exact(24)),
                SHT_SYMTAB => {
                    let names = contents(sections.get(number(section, 0x28, 4)?)?)?;
                    let rows = contents(section)?.chunks_exact(24);
                    symbols.extend(rows.filter_map(|row| symbol(row, names)));
                }
                _ => {}
            }
        }
        Some(Self {
            file,
            segments: table(0x20, 0x38, 56)?,
            relocations,
            symbols,
        })
    }

    pub(super) fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    fn segments(&self, kind: usize) -> impl Iterator<Item = &'a [u8]> {
        let segments = self.segments.iter().copied();
        segments.filter(move |segment| number(segment, 0, 4) == Some(kind))
    }

    /// The bytes that are loaded at `address` and after it.
    pub(super) fn data(&self, address: usize) -> Option<&'a [u8]> {
        self.segments(PT_LOAD).find_map(|segment| {
            let inside = address.checked_sub(number(segment, 0x10, 8)?)?;
            (inside < number(segment, 0x20, 8)?).then_some(())?;
            self.file.get(number(segment, 8, 8)?.checked_add(inside)?..)
        })
    }

    /// What the pointer at `address` points to, unless it is null.
    pub(super) fn pointer(&self, address: usize) -> Option<usize> {
        let mut rows = self.relocations.iter();
        number(rows.find(|row| number(row, 0, 8) == Some(address))?, 16, 8)
    }

    pub(super) fn thread_local_size(&self) -> Option<usize> {
        number(self.segments(PT_TLS).next()?, 0x28, 8)
    }
}

/// `file`, with all its data writable once loaded. ROCm lets the host write a `const` variable.
pub(super) fn with_writable_data(file: &[u8]) -> Option<Vec<u8>> {
    const PT_GNU_RELRO: usize = 0x6474_e552;
    const PF_X: u8 = 1;
    const PF_W: u8 = 2;
    let mut copy = file.to_vec();
    let segments = copy.get_mut(number(file, 0x20, 8)?..)?.chunks_exact_mut(56);
    for segment in segments.take(number(file, 0x38, 2)?) {
        match number(segment, 0, 4)? {
            PT_LOAD if segment[4] & PF_X == 0 => segment[4] |= PF_W,
            // The loader skips a segment of kind 0.
            PT_GNU_RELRO => segment[..4].fill(0),
            _ => {}
        }
    }
    Some(copy)
}

fn symbol<'a>(row: &[u8], names: &'a [u8]) -> Option<Symbol<'a>> {
    let name = CStr::from_bytes_until_nul(names.get(number(row, 0, 4)?..)?).ok()?;
    let is_defined = number(row, 6, 2)? != 0;
    is_defined.then_some(Symbol {
        name: name.to_str().ok()?,
        kind: number(row, 4, 1)? & 0xf,
        address: number(row, 8, 8)?,
        size: number(row, 16, 8)?,
    })
}
