//! The operations.

use std::ops::Range;

use hip::{Result, Slice, SliceMut};

use crate::group::queue;
use crate::operation::Data::{Apart, InPlace};
use crate::operation::{Request, Routine};
use crate::{Communicator, Member, Number, Reduction};

mod sealed {
    use super::{Number, Request, Result};

    pub trait Sealed<'a>: Sized {
        fn take<T: Number>(self, request: Request<'a, '_, T>) -> Result<()>;
    }
}

impl<'a> sealed::Sealed<'a> for &'a Communicator {
    fn take<T: Number>(self, request: Request<'a, '_, T>) -> Result<()> {
        queue(&mut [request.check(self)?])
    }
}

impl<'a> sealed::Sealed<'a> for Member<'_, 'a> {
    fn take<T: Number>(self, request: Request<'a, '_, T>) -> Result<()> {
        self.group.push(request.check(self.communicator)?);
        Ok(())
    }
}

impl<'a> Collectives<'a> for &'a Communicator {}
impl<'a> Collectives<'a> for Member<'_, 'a> {}

/// The operations of a rank. A [`Communicator`] queues each at once, and
/// [`Group::on`](crate::Group::on) adds it to a group.
///
/// Every rank makes the same collectives in the same order. A buffer *in parts* holds one equal
/// part for each rank, in the order of the ranks. A buffer that only the root needs is an
/// `Option`, which other ranks ignore.
///
/// # Errors
/// Each method fails, and queues nothing, if the lengths do not fit the number of ranks, a root
/// or peer is no rank, a buffer is out of the device's reach, the device has the other flavour of
/// FP8, the communicator has failed, or a graph is being captured. If RCCL itself fails, the
/// communicator is aborted.
#[expect(clippy::missing_errors_doc, reason = "the methods share the trait's")]
pub trait Collectives<'a>: sealed::Sealed<'a> {
    /// Combines the ranks' inputs, element by element, into every rank's output.
    #[doc(alias = "ncclAllReduce")]
    fn all_reduce<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), Some(output.into()));
        self.take(Request::new(Routine::AllReduce, data).reduction(reduction))
    }

    /// Combines the ranks' data, and replaces each with the result.
    fn all_reduce_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
    ) -> Result<()> {
        self.take(Request::new(Routine::AllReduce, InPlace(data.into())).reduction(reduction))
    }

    /// Combines the ranks' inputs into the root's output.
    #[doc(alias = "ncclReduce")]
    fn reduce<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: Option<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
        root: usize,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), output);
        self.take(
            Request::new(Routine::Reduce, data)
                .reduction(reduction)
                .peer(root),
        )
    }

    /// Combines the ranks' data, and replaces the root's with the result.
    fn reduce_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
        root: usize,
    ) -> Result<()> {
        self.take(
            Request::new(Routine::Reduce, InPlace(data.into()))
                .reduction(reduction)
                .peer(root),
        )
    }

    /// Copies the root's input to every rank's output.
    #[doc(alias = "ncclBroadcast")]
    fn broadcast<T: Number>(
        self,
        input: Option<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let data = Apart(input, Some(output.into()));
        self.take(Request::new(Routine::Broadcast, data).peer(root))
    }

    /// Replaces every rank's data with the root's.
    #[doc(alias = "ncclBcast")]
    fn broadcast_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        self.take(Request::new(Routine::Broadcast, InPlace(data.into())).peer(root))
    }

    /// Copies each rank's input to its part of every rank's output.
    #[doc(alias = "ncclAllGather")]
    fn all_gather<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), Some(output.into()));
        self.take(Request::new(Routine::AllGather, data))
    }

    /// Copies each rank's own part of its data to the same part on every rank.
    fn all_gather_in_place<T: Number>(self, data: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.take(Request::new(Routine::AllGather, InPlace(data.into())))
    }

    /// Combines the ranks' inputs, and gives each rank its part of the result.
    #[doc(alias = "ncclReduceScatter")]
    fn reduce_scatter<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), Some(output.into()));
        self.take(Request::new(Routine::ReduceScatter, data).reduction(reduction))
    }

    /// Combines the ranks' data, and replaces each rank's own part with that of the result.
    fn reduce_scatter_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        reduction: Reduction<'a, T>,
    ) -> Result<()> {
        self.take(Request::new(Routine::ReduceScatter, InPlace(data.into())).reduction(reduction))
    }

    /// Copies each rank's input to its part of the root's output.
    #[doc(alias = "ncclGather")]
    fn gather<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: Option<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), output);
        self.take(Request::new(Routine::Gather, data).peer(root))
    }

    /// Copies each rank's own part of its data to the same part on the root.
    fn gather_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        self.take(Request::new(Routine::Gather, InPlace(data.into())).peer(root))
    }

    /// Copies each part of the root's input to that rank's output.
    #[doc(alias = "ncclScatter")]
    fn scatter<T: Number>(
        self,
        input: Option<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let data = Apart(input, Some(output.into()));
        self.take(Request::new(Routine::Scatter, data).peer(root))
    }

    /// Copies each part of the root's data to the same part on that rank.
    fn scatter_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        self.take(Request::new(Routine::Scatter, InPlace(data.into())).peer(root))
    }

    /// Copies part `j` of rank `i`'s input to part `i` of rank `j`'s output.
    #[doc(alias = "ncclAllToAll")]
    fn all_to_all<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let data = Apart(Some(input.into()), Some(output.into()));
        self.take(Request::new(Routine::AllToAll, data))
    }

    /// Swaps part `j` of rank `i` with part `i` of rank `j`. RCCL has no such form, so it
    /// allocates a copy of the data.
    fn all_to_all_in_place<T: Number>(self, data: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.take(Request::new(Routine::AllToAll, InPlace(data.into())))
    }

    /// As [`Self::all_to_all`], with a range of any length for each rank. The output's ranges
    /// may not overlap.
    #[doc(alias = "ncclAllToAllv")]
    fn all_to_all_varied<T: Number>(
        self,
        input: impl Into<Slice<'a, T>>,
        input_parts: &[Range<usize>],
        output: impl Into<SliceMut<'a, T>>,
        output_parts: &[Range<usize>],
    ) -> Result<()> {
        let data = Apart(Some(input.into()), Some(output.into()));
        self.take(Request::new(Routine::AllToAllVaried, data).parts(input_parts, output_parts))
    }

    /// As [`Self::all_to_all_in_place`], with a range for each rank. Two ranks swap equally many
    /// elements.
    fn all_to_all_varied_in_place<T: Number>(
        self,
        data: impl Into<SliceMut<'a, T>>,
        parts: &[Range<usize>],
    ) -> Result<()> {
        self.take(Request::new(Routine::AllToAllVaried, InPlace(data.into())).parts(parts, parts))
    }

    /// Sends the input to `peer`. The stream may wait until that rank receives it, so sends and
    /// receives that cross belong in a [`group`](crate::group()).
    #[doc(alias = "ncclSend")]
    fn send<T: Number>(self, input: impl Into<Slice<'a, T>>, peer: usize) -> Result<()> {
        let data = Apart(Some(input.into()), None);
        self.take(Request::new(Routine::Send, data).peer(peer))
    }

    /// Fills the output with what `peer` sends.
    #[doc(alias = "ncclRecv")]
    fn receive<T: Number>(self, output: impl Into<SliceMut<'a, T>>, peer: usize) -> Result<()> {
        let data = Apart(None, Some(output.into()));
        self.take(Request::new(Routine::Receive, data).peer(peer))
    }
}
