//! Copies to and from plain host memory, which are done when they return.

use super::pitched::{self, End};
use crate::order::Mode;
use crate::queue::guards;
use crate::tensor::Layout;
use crate::work::Submission;
use crate::{Buffer, Element, Error, ErrorKind, Order, Result, Stream, TensorView, TensorViewMut};

/// An empty vector with room for `len` elements, or an error where `Vec` would abort.
fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| too_many::<T>(len))?;
    Ok(values)
}

/// Collects `items` on the host.
///
/// # Errors
/// If memory runs out, where `collect` would abort.
pub fn try_collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items = items.into_iter();
    let mut values = host_vec(items.size_hint().0)?;
    for item in items {
        let len = values.len() + 1;
        values.try_reserve(1).map_err(|_| too_many::<T>(len))?;
        values.push(item);
    }
    Ok(values)
}

fn too_many<T>(len: usize) -> Error {
    let message = format_args!(
        "the host has no room for {len} elements of {} bytes",
        size_of::<T>()
    );
    Error::new(ErrorKind::OutOfMemory, message)
}

/// The elements of `shape` in row-major order, from `values`, which have the dense layout `packed`.
/// That has the same shape, except for one element along each axis that repeats.
pub(crate) fn unpack<T: Copy, const N: usize>(
    values: &[T],
    packed: &Layout<N>,
    shape: [usize; N],
) -> Result<Vec<T>> {
    let mut layout = Layout { shape, ..*packed };
    for axis in (0..N).filter(|&axis| packed.shape[axis] != shape[axis]) {
        layout.strides[axis] = 0;
    }
    let mut unpacked = host_vec(layout.len())?;
    if layout.is_dense(Order::RowMajor) {
        unpacked.extend_from_slice(values);
    } else {
        unpacked.extend(layout.offsets().map(|offset| values[offset]));
    }
    Ok(unpacked)
}

/// `view` with one element along each broadcast axis, where HIP would need a call for every repeat.
pub(crate) fn without_repeats<T: Element, const N: usize>(
    view: TensorView<'_, T, N>,
) -> Result<TensorView<'_, T, N>> {
    let repeats = |&axis: &usize| view.strides()[axis] == 0 && view.shape()[axis] > 1;
    let mut axes = (0..N).filter(repeats);
    axes.try_fold(view, |view, axis| view.narrow(axis, ..1))
}

fn check_len<const N: usize>(what: &str, host: usize, layout: &Layout<N>) -> Result<()> {
    guards::refuse_during_capture(what).map_err(|error| {
        error.with_hint("do it outside the capture, or copy through a PinnedBuffer")
    })?;
    if host == layout.len() {
        return Ok(());
    }
    let message = format_args!(
        "{what}: the host has {host} elements, the device shape {:?}",
        layout.shape
    );
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

impl Stream {
    /// Copies `values` into a new buffer.
    ///
    /// # Errors
    /// If memory runs out, or during graph capture.
    #[doc(alias = "hipMemcpyHtoD")]
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the upload writes every element.
        let mut buffer = unsafe { self.uninit(values.len()) }?;
        self.upload_into(values, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies `values`, which are in row-major order, into a buffer or view. It waits for the
    /// stream; a [`copy`](Self::copy) from a [`PinnedBuffer`](crate::PinnedBuffer) does not.
    ///
    /// # Errors
    /// If the numbers of elements differ, or during graph capture.
    pub fn upload_into<'a, T: Element, const N: usize>(
        &self,
        values: &[T],
        target: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let target = target.into();
        check_len("an upload", values.len(), &target.layout)?;
        let packed = target.layout.packed_alike();
        let mut reordered;
        let values = if packed.is_dense(Order::RowMajor) {
            values
        } else {
            reordered = host_vec(values.len())?;
            reordered.resize(values.len(), T::zeroed());
            packed
                .offsets()
                .zip(values)
                .for_each(|(offset, &value)| reordered[offset] = value);
            &reordered
        };
        self.run_to_completion(|work| {
            let first = values.as_ptr().wrapping_add(packed.offset).cast_mut();
            let to = End {
                first: work.operand_anywhere(&target, Mode::Write)?,
                layout: &target.layout,
            };
            // SAFETY: `values` holds the packed layout, and is borrowed until the work is done.
            unsafe {
                pitched::copy(
                    work,
                    End {
                        first,
                        layout: &packed,
                    },
                    to,
                    None,
                )
            }
        })
    }

    /// Waits for a buffer's or view's value, and copies it to the host in row-major order.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    #[doc(alias = "hipMemcpyDtoH")]
    pub fn download<'a, T: Element, const N: usize>(
        &self,
        source: impl Into<TensorView<'a, T, N>>,
    ) -> Result<Vec<T>> {
        let source = source.into();
        check_len("a download", source.len(), &source.layout)?;
        let (shape, source) = (source.shape(), without_repeats(source)?);
        let packed = source.layout.packed_alike();
        let mut values = host_vec(source.len())?;
        // SAFETY: there is room for every element, and on success each has been written.
        unsafe {
            self.download_packed(&source, &packed, values.as_mut_ptr())?;
            values.set_len(source.len());
        }
        if packed.shape == shape && packed.is_dense(Order::RowMajor) {
            return Ok(values);
        }
        unpack(&values, &packed, shape)
    }

    /// As [`Self::download`], into `values`.
    ///
    /// # Errors
    /// Also if the numbers of elements differ.
    pub fn download_into<'a, T: Element, const N: usize>(
        &self,
        source: impl Into<TensorView<'a, T, N>>,
        values: &mut [T],
    ) -> Result<()> {
        let source = source.into();
        check_len("a download", values.len(), &source.layout)?;
        let packed = source.layout.packed_alike();
        if without_repeats(source)?.len() == values.len() && packed.is_dense(Order::RowMajor) {
            // SAFETY: `values` has room for every element.
            return unsafe { self.download_packed(&source, &packed, values.as_mut_ptr()) };
        }
        values.copy_from_slice(&self.download(source)?);
        Ok(())
    }

    /// # Safety
    /// `packed` is a dense layout of `source`'s shape, and `host` is writable for that.
    unsafe fn download_packed<T: Element, const N: usize>(
        &self,
        source: &TensorView<'_, T, N>,
        packed: &Layout<N>,
        host: *mut T,
    ) -> Result<()> {
        self.run_to_completion(|work| {
            let from = End {
                first: work.operand_anywhere(source, Mode::Read)?,
                layout: &source.layout,
            };
            let to = End {
                first: host.wrapping_add(packed.offset),
                layout: packed,
            };
            // SAFETY: the caller's promise, which holds until the work is done.
            unsafe { pitched::copy(work, from, to, None) }
        })
    }

    /// Queues work that borrows host memory, and waits for it even if queueing failed halfway.
    ///
    /// HIP finishes with pageable memory before it returns, but a slice may be of pinned memory.
    fn run_to_completion(
        &self,
        queue: impl FnOnce(&mut Submission<'_>) -> Result<()>,
    ) -> Result<()> {
        // An element's `Clone` or `Zeroable` may have begun a capture since the first check.
        guards::refuse_during_capture("a copy of plain host memory")?;
        // An exit must not come between the copy and the wait, after which the memory is freed.
        let _call = rocm_core::VendorCall::begin()?;
        let queued = queue(&mut self.submit()?);
        // After a fault nothing runs any more. After any other failure the copy still might.
        let done = self.drain().inspect_err(|_| drop(self.drain()));
        queued.and(done)
    }
}
