//! Damaged and hostile code objects, made here so that they are small.

use crate::kernel::CodeObject;

fn numbers(fields: &[(usize, usize)]) -> Vec<u8> {
    let each = fields
        .iter()
        .map(|&(width, number)| (number as u64).to_le_bytes()[..width].to_vec());
    each.flatten().collect()
}

fn text(text: &str) -> Vec<u8> {
    [&[0xd9, text.len() as u8], text.as_bytes()].concat()
}

fn map(fields: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let pairs = fields
        .iter()
        .flat_map(|(key, value)| [text(key), value.clone()].concat());
    [0x80 | fields.len() as u8]
        .into_iter()
        .chain(pairs)
        .collect()
}

fn list(items: &[Vec<u8>]) -> Vec<u8> {
    [
        &[0xdc][..],
        &(items.len() as u16).to_be_bytes(),
        &items.concat(),
    ]
    .concat()
}

/// The metadata note of `count` kernels, each with a parameter of every kind.
fn note(count: usize) -> Vec<u8> {
    let kinds = ["global_buffer", "by_value", "image", "hidden_none"];
    let parameters =
        kinds.map(|kind| map(&[(".size", vec![0xcc, 8]), (".value_kind", text(kind))]));
    let kernel = map(&[(".name", text("f")), (".args", list(&parameters))]);
    let metadata = map(&[
        ("amdhsa.target", text("amdgcn-amd-amdhsa--gfx942")),
        ("amdhsa.kernels", list(&vec![kernel; count])),
    ]);
    let header = numbers(&[(4, 7), (4, metadata.len()), (4, 32)]);
    [&header, &b"AMDGPU\0\0"[..], &metadata].concat()
}

/// An ELF file with one segment and `sections` note sections, which all hold `notes`.
fn elf(notes: &[u8], sections: usize) -> Vec<u8> {
    let start = 64 + 56 + 64 * sections;
    let mut file = [super::elf::MAGIC, &[1]].concat();
    file.resize(0x20, 0);
    file.extend(numbers(&[(8, 64), (8, 64 + 56), (4, 0)]));
    file.extend(numbers(&[64, 56, 1, 64, sections, 0].map(|n| (2, n))));
    file.extend(numbers(
        &[4, start, 0, 0, notes.len(), 0, 0].map(|n| (8, n)),
    ));
    let section = [7 << 32, 0, 0, start, notes.len(), 0, 4, 0].map(|n| (8, n));
    [&file, &numbers(&section).repeat(sections), notes].concat()
}

/// A bundle whose `entries` all name one copy of `image`.
fn bundle(image: &[u8], entries: usize) -> Vec<u8> {
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx942";
    let start = 32 + entries * (24 + id.len());
    let entry = [
        &numbers(&[start, image.len(), id.len()].map(|n| (8, n))),
        &id[..],
    ]
    .concat();
    [
        super::bundle::MAGIC,
        &numbers(&[(8, entries)]),
        &entry.repeat(entries),
        image,
    ]
    .concat()
}

fn parse(bytes: &[u8]) -> bool {
    CodeObject::from_bytes(bytes).is_ok()
}

#[test]
fn fuzz_files_and_bundles() {
    let file = elf(&note(1), 1);
    fuzz::run(&[bundle(&file, 1), file], fuzz::SMALL, parse);
}

/// The file around the metadata stays right, so that every mutation reaches its parser.
#[test]
fn fuzz_kernel_signatures() {
    fuzz::run(&[&note(2)[20..]], fuzz::SMALL, |metadata| {
        super::metadata::parse(metadata).1.is_some()
    });
}

#[cfg(feature = "zstd")]
#[test]
fn fuzz_compressed_bundles() {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    /// The decoder allocates the window that a frame asks for, up to this size.
    const WINDOW: usize = 128 << 20;

    let bundle = bundle(&elf(&note(3), 1), 1);
    let data = compress_to_vec(&bundle[..], CompressionLevel::Fastest);
    let seeds = [(1, 0, 4), (2, 4, 4), (3, 8, 8)].map(|(version, total, size)| {
        let header = [
            (2, version),
            (2, 1),
            (total, 0),
            (size, bundle.len()),
            (8, 0),
        ];
        [&b"CCOB"[..], &numbers(&header), &data].concat()
    });
    fuzz::run(&seeds, WINDOW + fuzz::SMALL, parse);
}

#[test]
fn parts_that_share_their_bytes_are_refused() {
    let many_images = bundle(&elf(&note(500), 1), 500);
    assert!(!fuzz::check(&many_images, fuzz::SMALL, parse));
    let late_note = [vec![0; 12 * 500], note(1)].concat();
    assert!(parse(&elf(&late_note, 1)) && !parse(&elf(&late_note, 500)));
}

#[test]
fn deep_or_overlong_metadata_is_not_followed() {
    for hostile in [vec![0x91; 1 << 20], vec![0xdd, 0xff, 0xff, 0xff, 0xff]] {
        let read = |bytes: &[u8]| super::message_pack::parse(bytes).is_some();
        assert!(!fuzz::check(&hostile, fuzz::SMALL, read));
    }
}

#[test]
fn a_table_at_offset_zero_is_refused() {
    let mut file = elf(&note(1), 1);
    assert!(parse(&file));
    file[0x20] = 0;
    assert!(!parse(&file));
}

#[test]
fn what_is_not_understood_is_left_to_hip() {
    let mut unknown = elf(
        &[note(1)[..20].to_vec(), vec![0xc1; note(1).len() - 20]].concat(),
        1,
    );
    let code = CodeObject::from_bytes(bundle(&unknown, 1)).unwrap();
    assert!(code.targets().eq(["gfx942"]) && code.kernels().count() == 0);

    // Without any metadata, only its machine tells that it is for a GPU.
    unknown = elf(&[0; 12], 1);
    assert!(!parse(&unknown));
    unknown[0x12] = 224;
    assert!(parse(&unknown));

    assert!(parse(&bundle(b"\x03\x02\x23\x07 is how SPIR-V starts", 1)));
    assert!(parse(b"CCOB\x09\0\x01\0 of a later version"));
}
