//! New buffers with one value in every element.

use crate::{Buffer, Element, Result, Stream};

impl Stream {
    /// Allocates `len` elements whose bytes are zero.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    #[doc(alias = "hipMalloc")]
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.full(len, T::zeroed())
    }

    /// Allocates `len` copies of `value`.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn full<T: Element>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { self.uninit(len) }?;
        self.fill(&mut buffer, value)?;
        Ok(buffer)
    }

    /// As [`Self::zeros`], for physically contiguous memory, which some network cards need.
    ///
    /// # Errors
    /// Also if the driver cannot do that.
    #[doc(alias = "hipExtMallocWithFlags", alias = "hipDeviceMallocContiguous")]
    pub fn zeros_contiguous<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { self.uninit_contiguous(len) }?;
        self.fill(&mut buffer, T::zeroed()).map(|()| buffer)
    }
}
