//! Copies between buffers.

use super::pitched::{self, End, Peers};
use crate::order::Mode;
use crate::{Element, Error, ErrorKind, Result, Stream, TensorView, TensorViewMut};

impl Stream {
    /// Queues a copy between buffers or views of the same shape. Each may be on any device, or
    /// in pinned or managed memory.
    ///
    /// Contiguous data and matrix blocks take one HIP call. Layouts that HIP cannot express take
    /// more: one per row for a transpose, and one per element for a reversed vector. A `map`
    /// kernel is faster for those.
    ///
    /// # Errors
    /// If the shapes differ, or during graph capture if either is in another device's memory.
    #[doc(
        alias = "hipMemcpyAsync",
        alias = "hipMemcpy2DAsync",
        alias = "hipMemcpyPeerAsync"
    )]
    pub fn copy<'a, T: Element, const N: usize>(
        &self,
        from: impl Into<TensorView<'a, T, N>>,
        to: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let attempt = |error: Error| {
            error.context(format_args!(
                "copying shape {:?} to shape {:?}",
                from.shape(),
                to.shape()
            ))
        };
        if from.shape() != to.shape() {
            return Err(attempt(Error::new(
                ErrorKind::ShapeMismatch,
                "the shapes differ",
            )));
        }
        let queue = || {
            let mut work = self.submit()?;
            pitched::check_capturable(&work, from.tracker())?;
            pitched::check_capturable(&work, to.tracker())?;
            let source = End {
                first: work.operand_anywhere(&from, Mode::Read)?,
                layout: &from.layout,
            };
            let target = End {
                first: work.operand_anywhere(&to, Mode::Write)?,
                layout: &to.layout,
            };
            let on_devices = !from.span.is_on_host() && !to.span.is_on_host();
            let peers = Peers {
                from: from.device(),
                to: to.device(),
            };
            let peers = (on_devices && peers.from != peers.to).then_some(peers);
            // SAFETY: the submission keeps both alive and ordered, and a mutable view overlaps
            // neither itself nor another view.
            unsafe { pitched::copy(&work, source, target, peers) }
        };
        queue().map_err(attempt)
    }
}
