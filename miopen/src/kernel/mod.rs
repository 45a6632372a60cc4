//! Building and launching this crate's own kernels.

mod sets;

use std::fmt;

use hip::interop::PRELUDE;

pub(crate) use sets::{Layer, Sets};

/// The C++ of a kernel: its `constants`, what all kernels use, and then its own `files`.
pub(crate) fn source(constants: fmt::Arguments<'_>, files: &[&str]) -> String {
    let (common, files) = (include_str!("common.hip"), files.concat());
    format!("{PRELUDE}\nnamespace rocm::nn {{\n{constants}\n}}\n{common}{files}")
}

/// A kernel's `Arguments`, which is a struct of 64-bit words.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    words: [u64; 48],
    len: usize,
}

impl Words {
    pub(crate) fn new() -> Self {
        Self {
            words: [0; _],
            len: 0,
        }
    }

    pub(crate) fn as_mut(&mut self) -> &mut [u64] {
        &mut self.words[..self.len]
    }

    fn extend(&mut self, words: impl IntoIterator<Item = u64>) -> &mut Self {
        for word in words {
            self.words[self.len] = word;
            self.len += 1;
        }
        self
    }

    pub(crate) fn integers(&mut self, numbers: &[usize]) -> &mut Self {
        self.extend(numbers.iter().map(|&number| number as u64))
    }

    pub(crate) fn floats(&mut self, numbers: &[f64]) -> &mut Self {
        self.extend(numbers.iter().map(|number| number.to_bits()))
    }

    pub(crate) fn addresses<T>(&mut self, addresses: &[*mut T]) -> &mut Self {
        self.extend(addresses.iter().map(|it| it.expose_provenance() as u64))
    }

    /// Adds a `Divisor` for each number, which is from 1 to 2³¹.
    ///
    /// Rounding the reciprocal up adds less than `n / 2^shift` to the quotient of `n`. For an `n`
    /// below 2³¹ that is less than `1 / number`, so the whole part is right.
    pub(crate) fn divisors(&mut self, numbers: &[usize]) -> &mut Self {
        self.extend(numbers.iter().flat_map(|&number| {
            let (shift, number) = (31 + number.next_power_of_two().ilog2(), number as u64);
            [
                number | (1u64 << shift).div_ceil(number) << 32,
                shift.into(),
            ]
        }))
    }
}
