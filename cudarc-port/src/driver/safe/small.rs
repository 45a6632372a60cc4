//! Uploads that are small enough to be a kernel's argument, and so need no wait.
//!
//! Programs such as candle upload a tensor's strides before each launch.

use std::sync::atomic::{AtomicBool, Ordering};

use hip::interop::{BLOCK, KernelCache, is_capturing};
use hip::{SliceMut, Stream};

use super::element::ElementType;

/// The words before the bytes: where they go, and their number.
const HEAD: usize = 2;
const WORDS: usize = HEAD + BLOCK / 8;

/// Set once the program has used the run-time compiler. Until then the machine may have no
/// compiler.
pub(super) static HAS_COMPILER: AtomicBool = AtomicBool::new(false);

/// The bytes of `values`, if [`upload`] takes them.
pub(super) fn bytes<T>(values: &[T]) -> Option<&[u8]> {
    let len = size_of_val(values);
    let fits =
        (1..=BLOCK).contains(&len) && HAS_COMPILER.load(Ordering::Relaxed) && !is_capturing();
    // SAFETY: a type that takes any bits is made of numbers, and has no padding.
    (fits && ElementType::of::<T>().takes_any_bits())
        .then(|| unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), len) })
}

/// Queues a copy of what [`bytes`] gave to the start of `to`.
pub(super) fn upload(stream: &Stream, bytes: &[u8], to: SliceMut<'_, u8>) -> hip::Result<()> {
    static KERNEL: KernelCache<()> = KernelCache::new();
    let kernel = KERNEL.get(stream.device(), &(), || {
        format!(
            "struct Upload {{ char *to; unsigned long long len; char bytes[{BLOCK}]; }};
            extern \"C\" __global__ void run(const Upload upload) {{
                if (threadIdx.x < upload.len) upload.to[threadIdx.x] = upload.bytes[threadIdx.x];
            }}"
        )
    })?;
    let mut words = [0; WORDS];
    for (word, part) in words[HEAD..].iter_mut().zip(bytes.chunks(8)) {
        let mut whole = [0; 8];
        whole[..part.len()].copy_from_slice(part);
        *word = u64::from_ne_bytes(whole);
    }
    let mut work = stream.submit()?;
    words[0] = work
        .write(to.into_slice(..bytes.len())?)?
        .expose_provenance() as u64;
    words[1] = bytes.len() as u64;
    // SAFETY: the words are an `Upload`, whose `len` bytes at `to` have been declared.
    unsafe { kernel.launch(&mut work, 1, &mut words) }
}
