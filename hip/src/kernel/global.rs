//! A module's global variables.

use std::fmt;
use std::sync::Arc;

use super::Module;
use crate::runtime::Handle;
use crate::storage::Owned;
use crate::{Buffer, Element, Result, SliceMut, Span, Stream};

/// A `__device__` or `__constant__` variable; see [`Module::global`].
///
/// Any of the module's kernels may use it, so reading or writing it comes after all their earlier
/// launches and before all later ones. The launches are not ordered among themselves.
pub struct Global<T> {
    module: Module,
    /// This buffer shares the module's ordering state, which records every launch.
    memory: Buffer<T>,
}

impl<T: Element> Global<T> {
    pub(super) fn new(module: &Module, start: *mut u8, len: usize) -> Result<Self> {
        let bytes = Span {
            storage: Owned::new(Arc::clone(&module.0.tracker)),
            start: Handle::new(start),
            len,
        };
        Ok(Self {
            module: module.clone(),
            memory: bytes.cast()?,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.memory.is_empty()
    }

    /// Its address on the device.
    pub fn as_raw(&self) -> *mut T {
        self.memory.as_raw()
    }

    /// Makes `stream` wait for the module's launches so far, and lends the memory for work on it.
    /// Later launches wait for work that writes the slice, but not for work that only reads it.
    ///
    /// # Errors
    /// If the stream is on another device.
    ///
    /// # Safety
    /// No other `Global` for this variable is used while the slice lives, and nothing writes to
    /// a variable that is `const`.
    pub unsafe fn as_slice_mut(&mut self, stream: &Stream) -> Result<SliceMut<'_, T>> {
        stream.submit()?.mutates(&self.module.0)?;
        Ok(self.memory.as_slice_mut())
    }

    /// Reads its value.
    ///
    /// # Errors
    /// If the stream is on another device, during graph capture, or if earlier work failed.
    pub fn download(&self, stream: &Stream) -> Result<Vec<T>> {
        crate::queue::guards::refuse_during_capture("Global::download")?;
        stream.submit()?.mutates(&self.module.0)?;
        stream.download(&self.memory)
    }

    /// Sets its value.
    ///
    /// # Errors
    /// If the lengths differ, or the stream is on another device.
    ///
    /// # Safety
    /// The variable is not `const`, and the module's kernels are sound with this value.
    pub unsafe fn upload(&mut self, stream: &Stream, values: &[T]) -> Result<()> {
        stream.submit()?.mutates(&self.module.0)?;
        stream.upload_into(values, &mut self.memory)
    }
}

impl<T: Element> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Global").field(&self.memory).finish()
    }
}
