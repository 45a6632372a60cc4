//! The order that keys are put in.

use crate::map::{Ordered, Type};

/// Which way a sort runs. NaN comes last either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the least key to the greatest.
    Ascending,
    /// From the greatest key to the least.
    Descending,
}

/// Which keys [`Stream::top_k`](crate::Stream::top_k) takes, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TopK {
    /// So many of the largest, from the largest down.
    Largest(usize),
    /// So many of the smallest, from the smallest up.
    Smallest(usize),
}

impl TopK {
    pub(super) fn parts(self) -> (Direction, usize) {
        match self {
            Self::Largest(k) => (Direction::Descending, k),
            Self::Smallest(k) => (Direction::Ascending, k),
        }
    }
}

/// All that a kernel's code depends on in the type of its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KeyKind {
    pub(super) size: usize,
    is_float: bool,
}

impl KeyKind {
    pub(super) const BYTE: Self = Self {
        size: 1,
        is_float: false,
    };

    /// The values of `KEY_BYTES` and `FLOAT`, for `order.hip`.
    pub(super) fn constants(self) -> [usize; 2] {
        [self.size, self.is_float.into()]
    }
}

/// How the bits of a key become an unsigned rank, which ascends in the order that is wanted.
#[derive(Clone, Copy, Debug)]
pub(super) struct KeyOrder {
    pub(super) kind: KeyKind,
    /// The device's `Order`.
    pub(super) words: [u64; 2],
    /// How many of a rank's low bits are compared.
    pub(super) bits: usize,
}

impl KeyOrder {
    pub(super) fn new<K: Ordered>(direction: Direction) -> Self {
        let (size, bits) = (size_of::<K>(), 8 * size_of::<K>());
        let is_float = matches!(K::TYPE, Type::F16 | Type::Bf16 | Type::F32 | Type::F64);
        // An integer's least value has just the bits that have to be inverted for it to be zero.
        let flip = match (is_float, direction) {
            (true, Direction::Ascending) => 0,
            (true, Direction::Descending) => 1 << (bits - 1),
            (false, Direction::Ascending) => K::LEAST.to_words()[0],
            (false, Direction::Descending) => K::GREATEST.to_words()[0],
        };
        Self {
            kind: KeyKind { size, is_float },
            words: [flip, K::GREATEST.to_words()[0]],
            bits,
        }
    }

    pub(super) fn compares_all_bits(self) -> bool {
        self.bits == 8 * self.kind.size
    }
}
