//! Dense storage of FP6 and FP4, in HIP's bit order.

use crate::convert::fill;
use crate::error::check_len;
use crate::path::{JOB_LEN, run};
use crate::{Element, Error};

/// Eight elements of `n` bits fill `n` bytes.
const GROUP: usize = 8;

/// Stores elements densely, in the bit order of HIP and hipBLASLt.
///
/// Read as one little-endian number, `bytes` has element `i` at bit `i × bits`. So FP4 has its
/// first element in the low nibble, and 32 FP6 elements take 24 bytes. Spare bits are zero.
///
/// ```
/// # use lowp::F4E2M1;
/// let mut bytes = [0; 2];
/// lowp::pack(&[1, 2, 3].map(F4E2M1::from_bits), &mut bytes)?;
/// assert_eq!(bytes, [0x21, 0x03]);
/// # Ok::<(), lowp::Error>(())
/// ```
///
/// # Errors
/// If the length of `bytes` is not [`packed_len`](crate::Format::packed_len).
pub fn pack<E: Element>(elements: &[E], bytes: &mut [u8]) -> Result<(), Error> {
    check_len(
        "packed bytes",
        E::FORMAT.packed_len(elements.len()),
        bytes.len(),
    )?;
    pack_exact(elements, bytes);
    Ok(())
}

/// Reverses [`pack`]. Spare bits are ignored.
///
/// # Errors
/// If the length of `bytes` is not [`packed_len`](crate::Format::packed_len).
pub fn unpack<E: Element>(bytes: &[u8], out: &mut [E]) -> Result<(), Error> {
    check_len("packed bytes", E::FORMAT.packed_len(out.len()), bytes.len())?;
    unpack_exact(bytes, out);
    Ok(())
}

pub(crate) fn pack_exact<E: Element>(elements: &[E], bytes: &mut [u8]) {
    let jobs = elements
        .chunks(JOB_LEN)
        .zip(bytes.chunks_mut(E::FORMAT.packed_len(JOB_LEN)));
    run(
        jobs,
        #[inline(always)]
        |_, (elements, bytes)| pack_kernel(elements, bytes),
    );
}

pub(crate) fn unpack_exact<E: Element>(bytes: &[u8], out: &mut [E]) {
    let jobs = bytes
        .chunks(E::FORMAT.packed_len(JOB_LEN))
        .zip(out.chunks_mut(JOB_LEN));
    run(
        jobs,
        #[inline(always)]
        |_, (bytes, out)| unpack_kernel(bytes, out),
    );
}

#[inline(always)]
pub(crate) fn pack_kernel<E: Element>(elements: &[E], bytes: &mut [u8]) {
    let bits = E::FORMAT.bits() as usize;
    if bits == 8 {
        return fill(elements, bytes, E::to_bits);
    }
    let (groups, rest) = elements.as_chunks::<GROUP>();
    let (bytes, rest_bytes) = bytes.split_at_mut(groups.len() * bits);
    for (group, bytes) in groups.iter().zip(bytes.chunks_exact_mut(bits)) {
        bytes.copy_from_slice(&join(group)[..bits]);
    }
    rest_bytes.copy_from_slice(&join(rest)[..rest_bytes.len()]);
}

#[inline(always)]
pub(crate) fn unpack_kernel<E: Element>(bytes: &[u8], out: &mut [E]) {
    let bits = E::FORMAT.bits() as usize;
    if bits == 8 {
        return fill(bytes, out, E::from_bits);
    }
    let (groups, rest) = out.as_chunks_mut::<GROUP>();
    let (bytes, rest_bytes) = bytes.split_at(groups.len() * bits);
    for (group, bytes) in groups.iter_mut().zip(bytes.chunks_exact(bits)) {
        split(bytes, group);
    }
    split(rest_bytes, rest);
}

/// Packs up to a group.
#[inline(always)]
fn join<E: Element>(group: &[E]) -> [u8; GROUP] {
    let mut word = 0;
    for (i, element) in group.iter().enumerate() {
        word |= u64::from(element.to_bits()) << (i * E::FORMAT.bits() as usize);
    }
    word.to_le_bytes()
}

/// Unpacks up to a group.
#[inline(always)]
fn split<E: Element>(bytes: &[u8], group: &mut [E]) {
    let mut word = [0; GROUP];
    word[..bytes.len()].copy_from_slice(bytes);
    let word = u64::from_le_bytes(word);
    for (i, element) in group.iter_mut().enumerate() {
        *element = E::from_bits((word >> (i * E::FORMAT.bits() as usize)) as u8);
    }
}

/// The element at `index`, which must be in range.
#[cfg(feature = "alloc")]
pub(crate) fn get<E: Element>(bytes: &[u8], index: usize) -> E {
    let (first, shift) = locate::<E>(index);
    let pair = [bytes[first], bytes.get(first + 1).copied().unwrap_or(0)];
    E::from_bits((u16::from_le_bytes(pair) >> shift) as u8)
}

/// Replaces the element at `index`, which must be in range.
#[cfg(feature = "alloc")]
pub(crate) fn set<E: Element>(bytes: &mut [u8], index: usize, element: E) {
    let (first, shift) = locate::<E>(index);
    let change = u16::from(get::<E>(bytes, index).to_bits() ^ element.to_bits()) << shift;
    for (byte, change) in bytes[first..].iter_mut().zip(change.to_le_bytes()) {
        *byte ^= change;
    }
}

/// Whether every bit after the first `len` elements is zero.
#[cfg(feature = "alloc")]
pub(crate) fn is_padded<E: Element>(bytes: &[u8], len: usize) -> bool {
    let (first, shift) = locate::<E>(len);
    match &bytes[first..] {
        [] => true,
        [shared, rest @ ..] => shared >> shift == 0 && rest.iter().all(|&byte| byte == 0),
    }
}

/// The byte and the bit at which an element starts.
#[cfg(feature = "alloc")]
fn locate<E: Element>(index: usize) -> (usize, usize) {
    let bits = E::FORMAT.bits() as usize;
    let offset = index % GROUP * bits;
    (index / GROUP * bits + offset / 8, offset % 8)
}
