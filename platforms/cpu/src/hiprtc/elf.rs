//! Reading a 64-bit, little-endian shared library without loading it.

use elf::relocation::Rela;
use elf::segment::ProgramHeader;
use elf::{ElfBytes, abi, endian::LittleEndian, file::Class};

type File<'a> = ElfBytes<'a, LittleEndian>;

/// The number of `width` bytes at `offset`.
pub(super) fn number(bytes: &[u8], offset: usize, width: usize) -> Option<usize> {
    let mut digits = [0; size_of::<usize>()];
    let field = bytes.get(offset..)?.get(..width)?;
    digits.get_mut(..width)?.copy_from_slice(field);
    Some(usize::from_le_bytes(digits))
}

pub(super) struct Symbol<'a> {
    pub name: &'a str,
    pub kind: u8,
    /// From the library's base, or from the start of its thread-local storage.
    pub address: usize,
    pub size: usize,
}

pub(super) struct Elf<'a> {
    file: File<'a>,
    relocations: Vec<Rela>,
    /// Those that the library defines.
    pub symbols: Vec<Symbol<'a>>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = File::minimal_parse(bytes).ok()?;
        (file.ehdr.class == Class::ELF64).then_some(())?;
        let (symbols, names) = file.symbol_table().ok()??;
        let symbols = symbols.iter().filter(|symbol| !symbol.is_undefined());
        let symbols = symbols.filter_map(|symbol| {
            Some(Symbol {
                name: names.get(symbol.st_name as usize).ok()?,
                kind: symbol.st_symtype(),
                address: symbol.st_value as usize,
                size: symbol.st_size as usize,
            })
        });
        let sections = file.section_headers()?.into_iter();
        let relocations = sections.filter_map(|section| file.section_data_as_relas(&section).ok());
        Some(Self {
            relocations: relocations.flatten().collect(),
            symbols: symbols.collect(),
            file,
        })
    }

    pub(super) fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = ProgramHeader> {
        let segments = self.file.segments().into_iter().flatten();
        segments.filter(move |segment| segment.p_type == kind)
    }

    /// The bytes that are loaded from `address` to the end of its segment.
    pub(super) fn data(&self, address: usize) -> Option<&'a [u8]> {
        self.segments(abi::PT_LOAD).find_map(|segment| {
            let inside = address.checked_sub(segment.p_vaddr as usize)?;
            let data = self.file.segment_data(&segment).ok()?.get(inside..)?;
            (!data.is_empty()).then_some(data)
        })
    }

    /// What the pointer at `address` points to, unless it is null.
    pub(super) fn pointer(&self, address: usize) -> Option<usize> {
        let mut rows = self.relocations.iter();
        Some(rows.find(|row| row.r_offset == address as u64)?.r_addend as usize)
    }

    pub(super) fn thread_local_size(&self) -> Option<usize> {
        Some(self.segments(abi::PT_TLS).next()?.p_memsz as usize)
    }
}

/// `bytes`, with all their data writable once loaded. ROCm lets the host write a `const` variable.
pub(super) fn with_writable_data(bytes: &[u8]) -> Option<Vec<u8>> {
    let (file, mut copy) = (File::minimal_parse(bytes).ok()?, bytes.to_vec());
    let rows = copy[file.ehdr.e_phoff as usize..].chunks_mut(file.ehdr.e_phentsize.into());
    // A row starts with the segment's kind and its flags, of four bytes each.
    for (segment, row) in file.segments()?.iter().zip(rows) {
        match segment.p_type {
            abi::PT_LOAD if segment.p_flags & abi::PF_X == 0 => row[4] |= abi::PF_W as u8,
            abi::PT_GNU_RELRO => row[..4].copy_from_slice(&abi::PT_NULL.to_le_bytes()),
            _ => {}
        }
    }
    Some(copy)
}
