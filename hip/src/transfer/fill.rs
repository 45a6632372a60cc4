//! Filling memory with one value.

use hip_sys as sys;

use super::pitched::{self, End};
use crate::tensor::Layout;
use crate::work::Submission;
use crate::{Element, Result, Stream, TensorViewMut, call};

impl Stream {
    /// Queues work that sets every element of a buffer or view to `value`.
    ///
    /// # Errors
    /// If it is on a device that this stream cannot reach, or on any other during graph capture.
    #[doc(alias = "hipMemsetAsync", alias = "hipMemsetD32Async")]
    pub fn fill<'a, T: Element, const N: usize>(
        &self,
        target: impl Into<TensorViewMut<'a, T, N>>,
        value: T,
    ) -> Result<()> {
        let mut target = target.into();
        let mut layout = target.layout;
        let mut work = self.submit()?;
        pitched::check_capturable(&work, target.tracker())?;
        let first = work.write(&mut target)?;
        if layout.is_empty() {
            return Ok(());
        }
        let origin = first.wrapping_sub(layout.offset);
        for axis in 0..N {
            if layout.strides[axis] < 0 {
                layout.flip(axis);
            }
        }
        let first = origin.wrapping_add(layout.offset);

        // One memset writes the contiguous run at the start, or else its first element.
        let bytes = bytemuck::bytes_of(&value);
        let word = repeating_word(bytes, first.addr());
        let (mut done, mut run) = ([1; N], 1);
        while let Some(axis) = (0..N).find(|&axis| {
            word.is_some()
                && done[axis] < layout.shape[axis]
                && layout.strides[axis] == run as isize
        }) {
            done[axis] = layout.shape[axis];
            run *= layout.shape[axis];
        }
        // SAFETY: the submission makes the view writable, and those elements are in it.
        unsafe {
            match word {
                Some(word) => memset(&work, first.cast(), word, run * bytes.len()),
                None => write_element(&work, first.cast(), bytes),
            }
        }?;

        // Copies double the filled block along each axis in turn.
        for axis in layout.axes_by_stride() {
            while done[axis] < layout.shape[axis] {
                let mut part = Layout {
                    shape: done,
                    ..layout
                };
                part.shape[axis] = done[axis].min(layout.shape[axis] - done[axis]);
                let next = first.wrapping_offset(done[axis] as isize * layout.strides[axis]);
                let (from, to) = (
                    End {
                        first,
                        layout: &part,
                    },
                    End {
                        first: next,
                        layout: &part,
                    },
                );
                // SAFETY: these are two separate blocks of the view, the first filled already.
                unsafe { pitched::copy(&work, from, to, None) }?;
                done[axis] += part.shape[axis];
            }
        }
        Ok(())
    }
}

/// The 1, 2 or 4 bytes that `bytes` repeats, if a memset at `address` can write them.
fn repeating_word(bytes: &[u8], address: usize) -> Option<&[u8]> {
    let sizes = [1, 2, 4].into_iter();
    let mut words = sizes
        .filter(|&size| address.is_multiple_of(size))
        .filter_map(|size| bytes.get(..size));
    words.find(|word| bytes.chunks(word.len()).all(|chunk| chunk == *word))
}

/// # Safety
/// The work may write `bytes.len()` bytes at `start`.
unsafe fn write_element(work: &Submission<'_>, start: *mut u8, bytes: &[u8]) -> Result<()> {
    let size = 1 << (start.addr() | bytes.len() | 4).trailing_zeros();
    bytes
        .chunks(size)
        .enumerate()
        .try_for_each(|(index, word)| {
            // SAFETY: the word lies in the element, and is aligned to its size.
            unsafe { memset(work, start.wrapping_add(index * size), word, size) }
        })
}

/// Repeats a word of 1, 2 or 4 bytes.
///
/// # Safety
/// The work may write `bytes` bytes at `start`, and both are multiples of the word's size.
unsafe fn memset(work: &Submission<'_>, start: *mut u8, word: &[u8], bytes: usize) -> Result<()> {
    let (start, count, stream) = (start.cast(), bytes / word.len(), work.raw_stream());
    // SAFETY: the caller's promise.
    unsafe {
        match *word {
            [a] => call!(sys::hipMemsetD8Async(start, a, count, stream)),
            [a, b] => call!(sys::hipMemsetD16Async(
                start,
                u16::from_ne_bytes([a, b]),
                count,
                stream
            )),
            _ => call!(sys::hipMemsetD32Async(
                start,
                bytemuck::pod_read_unaligned(word),
                count,
                stream
            )),
        }
    }
}
