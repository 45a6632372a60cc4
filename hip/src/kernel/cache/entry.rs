//! The format of a file in the cache.
//!
//! After [`HEADER`] and a checksum of the rest come the key, the code, the log, and then each
//! name expression and its symbol. Each follows its length. Numbers are little-endian `u64`s.

use super::Key;
use crate::format::Reader;
use crate::kernel::code::Compiled;

/// The last byte is the format's version.
const HEADER: &[u8] = b"rocm-rs kernel\n\x01";

/// FNV-1a, which unlike the standard library's hash is the same in every program.
pub(super) fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

pub(super) fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend(bytes);
}

pub(super) fn encode(key: &Key, compiled: &Compiled) -> Vec<u8> {
    let names = compiled.names.iter().flat_map(|(name, to)| [name, to]);
    let fields = [key.as_bytes(), &compiled.bytes, compiled.log.as_bytes()];
    let mut body = Vec::new();
    for field in fields.into_iter().chain(names.map(String::as_bytes)) {
        put_counted(&mut body, field);
    }
    [HEADER, &hash(&body).to_le_bytes(), &body].concat()
}

/// What `file` holds, if it is intact, of this version, and for `key`.
pub(super) fn decode(key: &Key, file: &[u8]) -> Option<Compiled> {
    let (checksum, body) = file.strip_prefix(HEADER)?.split_first_chunk()?;
    let mut body = Reader(body);
    if u64::from_le_bytes(*checksum) != hash(body.0) || body.counted()? != key.as_bytes() {
        return None;
    }
    let text = |body: &mut Reader<'_>| String::from_utf8(body.counted()?.to_vec()).ok();
    let (bytes, log) = (body.counted()?.to_vec(), text(&mut body)?);
    let mut names = Vec::new();
    while !body.0.is_empty() {
        names.push((text(&mut body)?, text(&mut body)?));
    }
    Some(Compiled { bytes, log, names })
}

#[cfg(test)]
mod tests {
    use super::{Compiled, HEADER, Key, decode, encode, hash};

    #[test]
    fn only_an_intact_entry_with_the_same_key_is_read() {
        let key = Key(b"key".to_vec());
        let compiled = Compiled {
            bytes: vec![1, 2, 3],
            log: "a warning".into(),
            names: vec![("f<int>".into(), "_Z1fIiEvv".into())],
        };
        let file = encode(&key, &compiled);
        assert_eq!(decode(&key, &file), Some(compiled));
        assert_eq!(decode(&Key(b"other".to_vec()), &file), None);
        for index in 0..file.len() {
            assert_eq!(decode(&key, &file[..index]), None);
            let mut damaged = file.clone();
            damaged[index] ^= 0x10;
            assert_eq!(decode(&key, &damaged), None);
        }
    }

    /// The checksum is made right, so that every mutation reaches the fields.
    #[test]
    fn fuzz_entries() {
        let (key, names) = (
            Key(b"key".to_vec()),
            vec![("f<int>".into(), "_Z1f".into()); 2],
        );
        let file = encode(
            &key,
            &Compiled {
                bytes: vec![7; 9],
                log: "é".into(),
                names,
            },
        );
        fuzz::run(&[&file[HEADER.len() + 8..]], fuzz::SMALL, |body| {
            let file = [HEADER, &hash(body).to_le_bytes(), body].concat();
            let read = decode(&key, &file);
            read.inspect(|read| assert_eq!(encode(&key, read), file))
                .is_some()
        });
    }
}
