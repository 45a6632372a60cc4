//! An owned, densely packed vector.

use alloc::vec;
use alloc::vec::Vec;
use core::marker::PhantomData;

use crate::error::check_len;
use crate::{Element, Error, pack};

/// A vector of elements in the dense layout of [`pack`](crate::pack()): half a byte for FP4, three
/// quarters for FP6. Two are equal if their codes are.
///
/// ```
/// # use lowp::{F6E2M3, PackedVec};
/// let mut packed = PackedVec::from_slice(&[F6E2M3::ONE; 32]);
/// packed.set(5, F6E2M3::MAX);
/// assert_eq!(packed.as_bytes().len(), 24);
/// assert_eq!(packed.get(5), Some(F6E2M3::MAX));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedVec<E> {
    len: usize,
    bytes: Vec<u8>,
    element: PhantomData<E>,
}

impl<E: Element> PackedVec<E> {
    /// Packs `elements`.
    pub fn from_slice(elements: &[E]) -> Self {
        let mut bytes = vec![0; E::FORMAT.packed_len(elements.len())];
        pack::pack_exact(elements, &mut bytes);
        Self {
            len: elements.len(),
            bytes,
            element: PhantomData,
        }
    }

    /// Copies `len` elements that are already packed.
    ///
    /// # Errors
    /// If the length of `bytes` is not [`packed_len`](crate::Format::packed_len), or its spare
    /// bits are not zero.
    pub fn from_bytes(len: usize, bytes: &[u8]) -> Result<Self, Error> {
        check_len("packed bytes", E::FORMAT.packed_len(len), bytes.len())?;
        if !pack::is_padded::<E>(bytes, len) {
            return Err(Error::Padding { row: 0 });
        }
        Ok(Self {
            len,
            bytes: bytes.to_vec(),
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The packed bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, index: usize) -> Option<E> {
        (index < self.len).then(|| pack::get(&self.bytes, index))
    }

    /// Replaces the element at `index`.
    ///
    /// # Panics
    /// If `index` is out of range.
    pub fn set(&mut self, index: usize, element: E) {
        assert!(
            index < self.len,
            "index {index} is out of range for {} elements",
            self.len
        );
        pack::set(&mut self.bytes, index, element);
    }

    /// Appends an element.
    pub fn push(&mut self, element: E) {
        self.len += 1;
        self.bytes.resize(E::FORMAT.packed_len(self.len), 0);
        self.set(self.len - 1, element);
    }

    /// The elements, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = E> + DoubleEndedIterator {
        (0..self.len).map(|index| pack::get(&self.bytes, index))
    }

    /// The elements, a byte each.
    pub fn to_vec(&self) -> Vec<E> {
        let mut elements = vec![E::default(); self.len];
        pack::unpack_exact(&self.bytes, &mut elements);
        elements
    }
}

impl<E: Element> FromIterator<E> for PackedVec<E> {
    fn from_iter<I: IntoIterator<Item = E>>(elements: I) -> Self {
        let mut packed = Self::default();
        elements
            .into_iter()
            .for_each(|element| packed.push(element));
        packed
    }
}
