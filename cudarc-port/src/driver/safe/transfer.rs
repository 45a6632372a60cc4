//! Copies. A target may be longer than its source, and a shorter one is an error.

use std::sync::Arc;

use hip::interop::{Submission, assume_unique, refuse_during_capture};
use hip::{Error, ErrorKind, Slice, SliceMut};

use super::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, HostSlice, Operand,
    ValidAsZeroBits, input, output, overlap, small,
};
use crate::driver::result::{self, Result};
use crate::status::WithStatus;
use crate::status::invalid;

/// Fails unless the `capacity` of a target holds the `bytes` of a source.
fn check_capacity<T>(bytes: usize, capacity: usize) -> hip::Result<()> {
    if bytes <= capacity {
        return Ok(());
    }
    let [len, capacity] = [bytes, capacity].map(|bytes| bytes / size_of::<T>());
    let message = format_args!("a copy of {len} elements has room for {capacity}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

/// The elements in `source`, which came from `slice`. A foreign `len` may differ each time, and
/// only the port's own slices have elements of no size.
fn count<T>(source: &Operand<'_>, slice: &impl DevicePtr<T>) -> usize {
    source
        .bytes
        .len()
        .checked_div(size_of::<T>())
        .unwrap_or_else(|| slice.len())
}

impl CudaStream {
    fn copy<T>(&self, from: Slice<'_, u8>, to: SliceMut<'_, u8>) -> Result {
        check_capacity::<T>(from.len(), to.len()).status()?;
        let to = to.into_slice(..from.len()).status()?;
        if overlap(from, to.as_slice()) {
            return Err(invalid("the source and the target of a copy overlap")).status();
        }
        self.as_hip().copy(from, to).status()
    }

    /// Copies `bytes` between the addresses that `ends` gives as `(to, from)`, and waits.
    /// Elements may have padding, so they cannot go through `hip`'s slices of bytes.
    ///
    /// # Safety
    /// Both ends have that size, and each is declared or borrowed.
    unsafe fn copy_and_wait<'a>(
        &'a self,
        bytes: usize,
        ends: impl FnOnce(&mut Submission<'a>) -> hip::Result<(*mut u8, *const u8)>,
    ) -> Result {
        refuse_during_capture("a copy to or from plain host memory")
            .map_err(|error| {
                error.with_hint("do it outside the capture, or copy through a PinnedHostSlice")
            })
            .status()?;
        let queued = self.as_hip().submit().and_then(|mut work| {
            let (to, from) = ends(&mut work)?;
            // SAFETY: the caller's promise, which holds until the wait below is over.
            unsafe { result::copy(to, from, bytes, work.raw_stream()) }
        });
        // After a device fault no work runs. After any other failure the copy may still be running.
        let done = self
            .as_hip()
            .synchronize()
            .inspect_err(|_| drop(self.as_hip().synchronize()));
        queued.and(done).status()
    }

    /// Queues work that sets every byte to zero.
    pub fn memset_zeros<T: DeviceRepr + ValidAsZeroBits, Dst: DevicePtrMut<T>>(
        self: &Arc<Self>,
        dst: &mut Dst,
    ) -> Result {
        self.checked()?
            .fill(&mut output(dst, self).status()?.bytes, 0)
            .status()
    }

    /// Copies to a device. It may wait for the stream, unless `src` is pinned or unified.
    pub fn memcpy_htod<T: DeviceRepr, Src: HostSlice<T> + ?Sized, Dst: DevicePtrMut<T>>(
        self: &Arc<Self>,
        src: &Src,
        dst: &mut Dst,
    ) -> Result {
        self.context().check_err()?;
        let mut target = output(dst, self).status()?;
        if let Some((source, _)) = src.locked() {
            source.check_stream_and_record(self)?;
            return self.copy::<T>(source.bytes, target.bytes.as_slice_mut());
        }
        // SAFETY: only the copy on this stream uses the values.
        let (values, _guard) = unsafe { src.stream_synced_slice(self) };
        let bytes = size_of_val(values);
        check_capacity::<T>(bytes, target.bytes.len()).status()?;
        let to = target.bytes.slice_mut(..bytes).status()?;
        if let Some(bytes) = small::bytes(values) {
            return small::upload(self.as_hip(), bytes, to).status();
        }
        // SAFETY: both ends have `bytes`.
        unsafe { self.copy_and_wait(bytes, |work| Ok((work.write(to)?, values.as_ptr().cast()))) }
    }

    /// Copies to the host. It waits for the stream, unless `dst` is pinned or unified.
    pub fn memcpy_dtoh<T: DeviceRepr, Src: DevicePtr<T>, Dst: HostSlice<T> + ?Sized>(
        self: &Arc<Self>,
        src: &Src,
        dst: &mut Dst,
    ) -> Result {
        self.context().check_err()?;
        let source = input(src, self).status()?;
        if let Some((target, writable)) = dst.locked() {
            target.check_stream_and_record(self)?;
            if !writable {
                return Err(invalid("a UnifiedView cannot be written").with_hint("use slice_mut"))
                    .status();
            }
            // SAFETY: `dst` may be written, and is borrowed mutably.
            return self.copy::<T>(source.bytes.as_slice(), unsafe {
                assume_unique(target.bytes)
            });
        }
        // SAFETY: only the copy on this stream uses the values.
        let (values, _guard) = unsafe { dst.stream_synced_mut_slice(self) };
        check_capacity::<T>(source.bytes.len(), size_of_val(values)).status()?;
        // SAFETY: `check_capacity` has found that `values` holds the source's bytes.
        unsafe { self.download(source.bytes.as_slice(), values.as_mut_ptr()) }
    }

    /// # Safety
    /// `to` is writable for the size of `from`.
    unsafe fn download<T>(&self, from: Slice<'_, u8>, to: *mut T) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.copy_and_wait(from.len(), |work| Ok((to.cast(), work.read(from)?))) }
    }

    /// Queues a copy between slices, which may be on any devices.
    pub fn memcpy_dtod<T, Src: DevicePtr<T>, Dst: DevicePtrMut<T>>(
        self: &Arc<Self>,
        src: &Src,
        dst: &mut Dst,
    ) -> Result {
        self.context().check_err()?;
        let (source, mut target) = (input(src, self).status()?, output(dst, self).status()?);
        self.copy::<T>(source.bytes.as_slice(), target.bytes.as_slice_mut())
    }

    /// Allocates a copy of `src`, as [`Self::memcpy_htod`] makes it.
    pub fn clone_htod<T: DeviceRepr, Src: HostSlice<T> + ?Sized>(
        self: &Arc<Self>,
        src: &Src,
    ) -> Result<CudaSlice<T>> {
        if src.locked().is_some() {
            // SAFETY: the copy writes every element.
            let mut slice = unsafe { self.alloc(src.len()) }?;
            return self.memcpy_htod(src, &mut slice).map(|()| slice);
        }
        // SAFETY: only the copy on this stream uses the values, and it writes every element.
        unsafe {
            let (values, _guard) = src.stream_synced_slice(self);
            let mut slice = self.alloc(values.len())?;
            self.memcpy_htod(values, &mut slice).map(|()| slice)
        }
    }

    /// Waits for the value of `src`, and copies it to a vector.
    pub fn clone_dtoh<T: DeviceRepr, Src: DevicePtr<T>>(
        self: &Arc<Self>,
        src: &Src,
    ) -> Result<Vec<T>> {
        self.context().check_err()?;
        let source = input(src, self).status()?;
        let len = count(&source, src);
        let mut values = Vec::<T>::new();
        values
            .try_reserve_exact(len)
            .map_err(|error| Error::caused_by(ErrorKind::OutOfMemory, error))
            .status()?;
        // SAFETY: the vector has the capacity for every element, and on success each has been
        // written.
        unsafe {
            self.download(source.bytes.as_slice(), values.as_mut_ptr())?;
            values.set_len(len);
        }
        Ok(values)
    }

    /// Allocates a copy of `src`, which may be on any device.
    pub fn clone_dtod<T: DeviceRepr, Src: DevicePtr<T>>(
        self: &Arc<Self>,
        src: &Src,
    ) -> Result<CudaSlice<T>> {
        let source = input(src, self).status()?;
        // SAFETY: the copy writes every element.
        let mut slice = unsafe { self.alloc(count(&source, src)) }?;
        self.copy::<T>(source.bytes.as_slice(), slice.memory.bytes.as_slice_mut())?;
        Ok(slice)
    }

    /// The former name of [`Self::clone_htod`].
    #[deprecated = "it is now clone_htod"]
    pub fn memcpy_stod<T: DeviceRepr, Src: HostSlice<T> + ?Sized>(
        self: &Arc<Self>,
        src: &Src,
    ) -> Result<CudaSlice<T>> {
        self.clone_htod(src)
    }

    /// The former name of [`Self::clone_dtoh`].
    #[deprecated = "it is now clone_dtoh"]
    pub fn memcpy_dtov<T: DeviceRepr, Src: DevicePtr<T>>(
        self: &Arc<Self>,
        src: &Src,
    ) -> Result<Vec<T>> {
        self.clone_dtoh(src)
    }
}
