//! Declaring views as the operands of a submission.

use super::{Strided, TensorView, TensorViewMut};
use crate::Result;
use crate::memory::Element;
use crate::memory::storage::Storage;
use crate::order::{Access, Mode};
use crate::work::Submission;

impl<'a> Submission<'a> {
    /// Declares that the work reads `operand`, and gives the address of its first element.
    ///
    /// # Errors
    /// If the stream's device cannot reach it, or it has no value yet.
    #[inline]
    pub fn read<T: Element, const N: usize>(
        &mut self,
        operand: impl Into<TensorView<'a, T, N>>,
    ) -> Result<*const T> {
        Ok(self.operand(&operand.into(), Mode::Read)?)
    }

    /// Declares that the work writes `operand`, and may read it, and gives the address of its
    /// first element.
    ///
    /// # Errors
    /// If the stream's device cannot reach it, or it has no value yet.
    #[inline]
    pub fn write<T: Element, const N: usize>(
        &mut self,
        operand: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<*mut T> {
        self.operand(&operand.into(), Mode::Write)
    }

    #[inline]
    pub(crate) fn operand<T: Element, S: Storage, const N: usize>(
        &mut self,
        operand: &Strided<T, S, N>,
        mode: Mode,
    ) -> Result<*mut T> {
        operand.tracker().check_reachable(self.queue().device)?;
        self.operand_anywhere(operand, mode)
    }

    /// Declares an operand of a copy, which may be on any device.
    #[inline]
    pub(crate) fn operand_anywhere<T: Element, S: Storage, const N: usize>(
        &mut self,
        operand: &Strided<T, S, N>,
        mode: Mode,
    ) -> Result<*mut T> {
        let range = operand.address_range();
        if !range.is_empty() {
            self.declare(operand.tracker(), &Access { range, mode })?;
        }
        Ok(operand.as_raw())
    }
}
