//! A platform's own code, wrapped so that it reads like an AMD code object.
//!
//! It is an ELF file for no machine, which ROCm refuses. Its sections are the null one, the
//! payload, and a note with the target and the kernels' parameters in AMD's format. Its flags are
//! a tag that names the platform and the version of its payload.

use std::ffi::c_void;

const IDENTITY: &[u8; 16] = b"\x7fELF\x02\x01\x01\xffrocm-rs\0";
const TARGET_KEY: &str = "amdhsa.target";
const HEADER_SIZE: usize = 64;
const TAG_OFFSET: usize = 0x30;
const PAYLOAD_SIZE_OFFSET: usize = 2 * HEADER_SIZE + 0x20;
const PAYLOAD_OFFSET: usize = 4 * HEADER_SIZE;

/// A kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its size in bytes.
    pub size: usize,
    /// Whether it is a pointer, if that is known.
    pub is_pointer: Option<bool>,
}

/// A kernel's symbol and parameters.
pub type Kernel = (String, Vec<Parameter>);

/// Wraps `payload`, which holds `kernels` for `target`.
pub fn wrap(tag: [u8; 4], target: &str, kernels: &[Kernel], payload: &[u8]) -> Vec<u8> {
    const NT_AMDGPU_METADATA: usize = 32;
    let metadata = metadata(target, kernels);
    let mut note = numbers(&[(4, 7), (4, metadata.len()), (4, NT_AMDGPU_METADATA)]);
    note.extend(b"AMDGPU\0\0".iter().chain(&metadata));
    note.resize(note.len().next_multiple_of(4), 0);
    let note_offset = PAYLOAD_OFFSET + payload.len().next_multiple_of(4);

    let mut file = IDENTITY.to_vec();
    // A shared object for no machine, with no entry point and no segments.
    file.extend(numbers(&[(2, 3), (2, 0), (4, 1), (8, 0), (8, 0)]));
    file.extend(numbers(&[(8, HEADER_SIZE)]).into_iter().chain(tag));
    let sizes_and_counts = [HEADER_SIZE, 0, 0, HEADER_SIZE, 3, 0];
    file.extend(numbers(&sizes_and_counts.map(|number| (2, number))));
    for (kind, offset, size) in [
        (0, 0, 0),
        (1, PAYLOAD_OFFSET, payload.len()),
        (7, note_offset, note.len()),
    ] {
        file.extend(numbers(&[(4, 0), (4, kind), (8, 0), (8, 0)]));
        file.extend(numbers(&[offset, size, 0, 4, 0].map(|number| (8, number))));
    }
    file.extend(payload);
    file.resize(note_offset, 0);
    file.extend(note);
    file
}

/// The payload of `image`, if it is a container with this tag.
///
/// # Safety
/// `image` is null, or starts a whole code object or C string that lives for `'a`.
pub unsafe fn payload<'a>(tag: [u8; 4], image: *const c_void) -> Option<&'a [u8]> {
    let image = image.cast::<u8>();
    // SAFETY: a byte is read only if those before it were a container's, and so is within the
    // image; a container is as `wrap` laid it out.
    unsafe {
        let matches = |(index, byte): (usize, &u8)| *image.add(index) == *byte;
        let is_ours = !image.is_null()
            && IDENTITY.iter().enumerate().all(matches)
            && (TAG_OFFSET..).zip(&tag).all(matches);
        is_ours.then(|| {
            let size = u64::from_le_bytes(image.add(PAYLOAD_SIZE_OFFSET).cast::<[u8; 8]>().read());
            std::slice::from_raw_parts(image.add(PAYLOAD_OFFSET), size as usize)
        })
    }
}

/// The target of the container `image`, whose payload has `payload_len` bytes.
///
/// # Safety
/// `image` starts a whole container that lives for `'a`.
pub unsafe fn target<'a>(image: *const c_void, payload_len: usize) -> &'a str {
    // The note's header and name, the map's tag and size, its first key, and the value's tag.
    const BEFORE_LENGTH: usize = 20 + 5 + (5 + TARGET_KEY.len()) + 1;
    let offset = PAYLOAD_OFFSET + payload_len.next_multiple_of(4) + BEFORE_LENGTH;
    // SAFETY: `wrap` has put the length of a text there, and then the text.
    let text = unsafe {
        let length = image.byte_add(offset).cast::<[u8; 4]>();
        std::slice::from_raw_parts(length.add(1).cast(), u32::from_be_bytes(*length) as usize)
    };
    str::from_utf8(text).unwrap_or_default()
}

/// Little-endian numbers, each given after its width.
fn numbers(fields: &[(usize, usize)]) -> Vec<u8> {
    let bytes = |&(width, number)| (number as u64).to_le_bytes().into_iter().take(width);
    fields.iter().flat_map(bytes).collect()
}

/// A MessagePack document, in which every length has 32 bits.
struct Packer(Vec<u8>);

impl Packer {
    const NUMBER: u8 = 0xce;
    const TEXT: u8 = 0xdb;
    const LIST: u8 = 0xdd;
    const MAP: u8 = 0xdf;

    fn start(&mut self, kind: u8, number: usize) -> &mut Self {
        self.0.push(kind);
        self.0.extend((number as u32).to_be_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.start(Self::TEXT, text.len()).0.extend(text.bytes());
        self
    }
}

fn metadata(target: &str, kernels: &[Kernel]) -> Vec<u8> {
    let mut out = Packer(Vec::new());
    out.start(Packer::MAP, 2).text(TARGET_KEY);
    out.text(&format!("unknown-unknown-unknown--{target}"));
    out.text("amdhsa.kernels")
        .start(Packer::LIST, kernels.len());
    for (symbol, parameters) in kernels {
        out.start(Packer::MAP, 2).text(".name").text(symbol);
        out.text(".args").start(Packer::LIST, parameters.len());
        for parameter in parameters {
            out.start(Packer::MAP, 2).text(".size");
            out.start(Packer::NUMBER, parameter.size);
            out.text(".value_kind").text(match parameter.is_pointer {
                Some(true) => "global_buffer",
                Some(false) => "by_value",
                None => "unknown",
            });
        }
    }
    out.0
}
