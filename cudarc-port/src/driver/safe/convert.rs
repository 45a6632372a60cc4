//! Slices as the `hip` crate's buffers, and back. None of these copies or waits.

use std::sync::Arc;

use hip::interop::{alias, assume_unique};
use hip::storage::Storage;
use hip::{
    Buffer, Element, ManagedBuffer, PinnedBuffer, Slice, SliceMut, Span, VectorView, VectorViewMut,
};

use super::pointer::Region;
use super::{
    Allocation, CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut, PinnedHostSlice,
    UnifiedSlice, View, ViewMut,
};

fn cast<T: Element, U: Element, S: Storage>(span: Span<T, S>) -> Span<U, S> {
    span.cast().expect("a slice holds whole, aligned elements")
}

impl CudaStream {
    /// Takes over a buffer of the `hip` crate. `Buffer::from` is the way back.
    pub fn slice_from_hip<T: Element>(self: &Arc<Self>, buffer: Buffer<T>) -> CudaSlice<T> {
        let len = buffer.len();
        CudaSlice::global(cast(buffer), len, self)
    }

    /// Takes over managed memory of the `hip` crate. `ManagedBuffer::from` is the way back.
    pub fn unified_from_hip<T: Element>(
        self: &Arc<Self>,
        buffer: ManagedBuffer<T>,
    ) -> UnifiedSlice<T> {
        let len = buffer.len();
        UnifiedSlice::unified(cast(buffer), len, self)
    }

    /// Borrows any memory of the `hip` crate. `Slice::from` is the way back.
    pub fn view_from_hip<'a, T: Element>(
        self: &'a Arc<Self>,
        slice: impl Into<Slice<'a, T>>,
    ) -> CudaView<'a, T> {
        let slice = slice.into();
        View::new(Region::new::<T>(cast(slice), self), slice.len())
    }

    /// As [`Self::view_from_hip`], mutably. `SliceMut::from` is the way back.
    pub fn view_mut_from_hip<'a, T: Element>(
        self: &'a Arc<Self>,
        slice: impl Into<SliceMut<'a, T>>,
    ) -> CudaViewMut<'a, T> {
        self.view_from_hip::<T>(slice.into()).into_mut()
    }
}

impl CudaContext {
    /// Takes over pinned memory of the `hip` crate. `PinnedBuffer::from` is the way back.
    pub fn pinned_from_hip<T: Element>(
        self: &Arc<Self>,
        buffer: PinnedBuffer<T>,
    ) -> PinnedHostSlice<T> {
        let len = buffer.len();
        PinnedHostSlice::new(cast(buffer), len, self)
    }
}

impl<T: Element> From<CudaSlice<T>> for Buffer<T> {
    fn from(slice: CudaSlice<T>) -> Self {
        // SAFETY: `slice` is dropped here, which leaves the alias as the memory's only owner.
        unsafe { alias(Slice::from(&slice)) }
    }
}

impl<T: Element> From<UnifiedSlice<T>> for ManagedBuffer<T> {
    fn from(slice: UnifiedSlice<T>) -> Self {
        cast(slice.kind.managed.into_inner())
    }
}

impl<T: Element> From<PinnedHostSlice<T>> for PinnedBuffer<T> {
    fn from(slice: PinnedHostSlice<T>) -> Self {
        cast(slice.bytes)
    }
}

/// Lets each type go where the `hip` crates take a slice or a vector.
macro_rules! operands {
    ($($type:ty => $slice:ident, $vector:ident: $convert:expr;)*) => {$(
        impl<'a, T: Element, K> From<$type> for $slice<'a, T> {
            fn from(slice: $type) -> Self {
                $convert(slice)
            }
        }

        impl<'a, T: Element, K> From<$type> for $vector<'a, T> {
            fn from(slice: $type) -> Self {
                $slice::from(slice).into()
            }
        }
    )*};
}

fn shared<T: Element, K>(view: View<'_, T, K>) -> Slice<'_, T> {
    cast(view.region.bytes)
}

fn unique<T: Element, K>(view: ViewMut<'_, T, K>) -> SliceMut<'_, T> {
    // SAFETY: the view is a mutable borrow.
    unsafe { assume_unique(shared(view.0)) }
}

operands! {
    View<'a, T, K> => Slice, VectorView: shared;
    ViewMut<'a, T, K> => SliceMut, VectorViewMut: unique;
    &'a Allocation<T, K> => Slice, VectorView: |slice| shared(Allocation::as_view(slice));
    &'a mut Allocation<T, K> => SliceMut, VectorViewMut: |slice| unique(Allocation::as_view_mut(slice));
}
