//! Compiling this crate's own kernels, and passing them their arguments.

use std::sync::Arc;

use hip::interop::{Kernel, KernelCache, PRELUDE, Type};
use hip::storage::Storage;
use hip::{Result, Stream, Strided};

use crate::{Index, Value};

/// A kernel's C++. It can name the types `Stored`, `T`, `Part` and `I`, and all of `kernel.hip`.
pub(crate) struct Code {
    source: &'static str,
    loaded: KernelCache<(Type, usize)>,
}

impl Code {
    pub(crate) const fn new(source: &'static str) -> Self {
        let loaded = KernelCache::new();
        Self { source, loaded }
    }

    /// The kernel for values of `V` and indices of `I`.
    pub(crate) fn load<V: Value, I: Index>(&self, stream: &Stream) -> Result<Arc<Kernel>> {
        let (stored, bits) = (V::TYPE, 8 * size_of::<I>());
        let [factor, part] = match stored {
            Type::F16 => [Type::F32; 2],
            Type::C32 => [stored, Type::F32],
            Type::C64 => [stored, Type::F64],
            _ => [stored; 2],
        };
        self.loaded.get(stream.device(), &(stored, bits), || {
            format!(
                "{PRELUDE}\nnamespace rocm {{\nusing Stored = {stored:?};\nusing T = {factor:?};\n\
                 using Part = {part:?};\nusing I = I{bits};\n}}\n{}\n{}",
                include_str!("kernel.hip"),
                self.source
            )
        })
    }
}

pub(crate) fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

/// A number as the C++ `Words`.
pub(crate) fn number<T: Value>(value: T) -> [u64; 2] {
    value.to_words()
}

/// A vector or a matrix as the C++ `Grid`.
pub(crate) fn grid<T: Value, const N: usize>(dense: &Strided<T, impl Storage, N>) -> [u64; 3] {
    let stride = |axis| dense.strides().get(axis).map_or(0, |&step| step as u64);
    [address(dense.as_raw()), stride(0), stride(1)]
}

/// The words of a kernel's `Arguments`, from those of its members.
pub(crate) fn arguments<const N: usize>(members: &[&[u64]]) -> [u64; N] {
    let mut words = members.iter().copied().flatten();
    let all = std::array::from_fn(|_| *words.next().expect("N counts the words"));
    assert!(words.next().is_none());
    all
}
