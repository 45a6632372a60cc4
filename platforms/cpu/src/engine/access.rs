//! What a piece of work touches.

use std::fmt;

use super::region::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
    Unknown,
}

/// Memory that work reads or writes, or a handle that it needs. An empty access is always valid.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub(super) mode: Mode,
    /// For a handle, one byte at its identifier.
    pub(super) region: Region,
    pub(super) is_handle: bool,
    /// The allocation that held the address at capture, since addresses are reused.
    pub(super) serial: Option<usize>,
}

impl Access {
    fn new(mode: Mode, address: usize, bytes: usize) -> Self {
        Self {
            mode,
            region: Region::new(address, bytes),
            is_handle: false,
            serial: None,
        }
    }

    /// Reads `count` elements of `T`. A `c_void` counts as one byte.
    pub(crate) fn read<T>(start: *const T, count: usize) -> Self {
        let bytes = count.saturating_mul(size_of::<T>());
        Self::new(Mode::Read, start.addr(), bytes)
    }

    /// Writes `count` elements of `T`, and perhaps reads them. A `c_void` counts as one byte.
    pub(crate) fn write<T>(start: *mut T, count: usize) -> Self {
        Self {
            mode: Mode::Write,
            ..Self::read(start, count)
        }
    }

    /// Repeats the access `count` times, `stride` **bytes** apart: once for a matrix's columns,
    /// again for a batch, and so on.
    #[must_use]
    pub(crate) fn repeat(mut self, count: usize, stride: usize) -> Self {
        self.region.repeat(count, stride);
        self
    }

    /// A kernel's argument, of unknown mode and extent.
    ///
    /// If it points into an allocation, that must be alive until the work is done, and reachable
    /// from the device. It never counts as a race, and any other value is ignored.
    pub(crate) fn unknown<T>(pointer: *const T) -> Self {
        Self::new(Mode::Unknown, pointer.addr(), 1)
    }

    /// Needs a handle, such as a module or a plan, to stay alive until the work is done.
    pub(crate) fn handle<T>(handle: *mut T) -> Self {
        Self {
            is_handle: true,
            ..Self::new(Mode::Read, handle.addr(), 1)
        }
    }

    /// Like [`handle`](Self::handle), and also writes device memory hidden in the handle, so
    /// that two unordered uses are a race.
    pub(crate) fn scratch<T>(handle: *mut T) -> Self {
        Self {
            mode: Mode::Write,
            ..Self::handle(handle)
        }
    }

    /// Whether the two share a byte.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let sane = |access: &Self| access.region.end() < usize::MAX;
        sane(self) && sane(other) && self.region.overlaps(&other.region)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.region.start;
        match self.mode {
            _ if self.is_handle => write!(f, "use of handle {start:#x}"),
            Mode::Read => write!(f, "read of {}", self.region),
            Mode::Write => write!(f, "write of {}", self.region),
            Mode::Unknown => write!(f, "use of {start:#x}"),
        }
    }
}
