//! The host's access to memory that devices use too.

use std::ops::{Deref, DerefMut, RangeBounds};

use super::storage::{HostMemory, Owned, Storage};
use crate::order::{Access, Mode};
use crate::work::{HostAccess, Place};
use crate::{Element, Result, Span};

/// The host's view of pinned or managed memory that no device is writing.
///
/// No work can write the buffer while it lives.
#[derive(Debug)]
pub struct HostRef<'a, T> {
    // A pointer, because a reference would have to stay valid while the guard is being dropped.
    values: Values<T>,
    _access: HostAccess<'a>,
}

/// The host's view of pinned or managed memory that no device is using.
#[derive(Debug)]
pub struct HostMut<'a, T>(HostRef<'a, T>);

#[derive(Debug)]
struct Values<T>(*mut [T]);

// SAFETY: it stands for a `&[T]` or a `&mut [T]`.
unsafe impl<T: Send + Sync> Send for Values<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Values<T> {}

impl<T: Element, S: Storage> Span<T, S> {
    /// Where the host finds it, if it is a whole allocation of host memory.
    pub(super) fn host_address(&self) -> *mut T {
        match self.tracker().place {
            Place::Registered { host } => host.get().cast(),
            _ => self.as_raw(),
        }
    }
}

impl<T: Element, M: HostMemory> Span<T, Owned<M>> {
    /// Gives a buffer that was just allocated, with the same length, its values.
    pub(super) fn initialised(self, values: &[T]) -> Self {
        assert_eq!(self.len, values.len());
        // SAFETY: it is new host memory of that length, which nothing else uses.
        unsafe {
            self.as_raw()
                .copy_from_nonoverlapping(values.as_ptr(), self.len)
        };
        self
    }

    fn guard(&self, range: impl RangeBounds<usize>, mode: Mode) -> Result<HostRef<'_, T>> {
        let range = self.check(range)?;
        let start = self.as_raw().wrapping_add(range.start);
        let addresses = start.addr()..start.wrapping_add(range.len()).addr();
        let on_host = self.host_address().wrapping_add(range.start);
        Ok(HostRef {
            values: Values(std::ptr::slice_from_raw_parts_mut(on_host, range.len())),
            _access: self.tracker().host_access(&Access {
                range: addresses,
                mode,
            })?,
        })
    }

    /// Waits for the work that writes it, and lets the host read it.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    pub fn read(&self) -> Result<HostRef<'_, T>> {
        self.read_range(..)
    }

    /// As [`Self::read`], but it waits only for the work on `range`.
    ///
    /// # Errors
    /// Also if the range does not fit.
    pub fn read_range(&self, range: impl RangeBounds<usize>) -> Result<HostRef<'_, T>> {
        self.guard(range, Mode::Read)
    }

    /// Waits for the work that uses it, and lets the host change it.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    pub fn write(&mut self) -> Result<HostMut<'_, T>> {
        self.write_range(..)
    }

    /// As [`Self::write`], but it waits only for the work on `range`.
    ///
    /// # Errors
    /// Also if the range does not fit.
    pub fn write_range(&mut self, range: impl RangeBounds<usize>) -> Result<HostMut<'_, T>> {
        self.guard(range, Mode::Write).map(HostMut)
    }
}

impl<T> Deref for HostRef<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it is initialised host memory. Earlier writes are done, the borrow of the
        // buffer rules out new ones, and the access rules out replays.
        unsafe { &*self.values.0 }
    }
}

impl<T> Deref for HostMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for HostMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `HostRef`, with reads too done and ruled out by a mutable borrow.
        unsafe { &mut *self.0.values.0 }
    }
}
