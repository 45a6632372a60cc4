//! Ways past the borrow checker, for wrappers whose own signatures carry the borrows.

use std::sync::Arc;

use super::storage::{Owned, Unique};
use crate::{Buffer, Element, Slice, SliceMut};

/// Another owner of `slice`'s memory. The two share one record of work, and the memory lives
/// until both are gone.
///
/// # Safety
/// The result is used as if it still were a borrow: no call writes through it while another call
/// or the host uses that memory, nor reads through it while one of those writes.
pub unsafe fn alias<T: Element>(slice: Slice<'_, T>) -> Buffer<T> {
    slice.with(Owned::new(Arc::clone(slice.tracker())))
}

/// The same memory, as a mutable borrow.
///
/// # Safety
/// The memory may be written, and nothing else uses it while the result lives.
pub unsafe fn assume_unique<T: Element>(slice: Slice<'_, T>) -> SliceMut<'_, T> {
    slice.with(Unique(slice.storage.0))
}
