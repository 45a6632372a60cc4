//! Memory that migrates between the host and devices.

use std::ffi::c_int;
use std::ops::RangeBounds;

use hip_sys as sys;

use crate::queue::guards;
use crate::storage::{Managed, Owned};
use crate::work::Place;
use crate::{Device, Element, Error, ErrorKind, Result, Span, Stream, call};

/// Elements that the host and every device can use, and that move to whoever does.
///
/// The host gets at them with [`read`](Span::read) and [`write`](Span::write).
pub type ManagedBuffer<T> = Span<T, Owned<Managed>>;

/// Where managed memory can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In the host's memory.
    Host,
    /// In a device's memory.
    Device(Device),
}

impl Location {
    fn as_raw(self) -> c_int {
        match self {
            Self::Host => sys::hipCpuDeviceId,
            Self::Device(device) => device.as_raw(),
        }
    }
}

/// How managed memory will be used. It changes speed, never results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// Whether it is seldom written, so that every reader may keep a copy.
    ReadMostly(bool),
    /// Where it should stay, if anywhere.
    PreferredLocation(Option<Location>),
    /// Whether it should always be mapped for a user, wherever it is.
    AccessedBy(Location, bool),
}

impl<T: Element> ManagedBuffer<T> {
    /// Allocates `len` elements whose bytes are zero.
    ///
    /// # Errors
    /// If the device has no managed memory, the size overflows or memory runs out.
    #[doc(alias = "hipMallocManaged")]
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        if !device.properties().managed_memory {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format_args!("{device} has no managed memory"),
            )
            .with_hint("use a PinnedBuffer"));
        }
        // SAFETY: `out` is writable.
        let allocate = |out, bytes| unsafe {
            call!(sys::hipMallocManaged(out, bytes, sys::hipMemAttachGlobal))
        };
        let buffer = Self::allocate(*device, Place::Host, len, allocate, &sys::hipFree)?;
        // SAFETY: it is new memory of `len` elements that the host can write.
        unsafe { buffer.as_raw().write_bytes(0, len) };
        Ok(buffer)
    }

    /// Allocates a copy of `values`.
    ///
    /// # Errors
    /// As for [`Self::zeros`].
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        Ok(Self::zeros(device, values.len())?.initialised(values))
    }

    /// Queues a move of the elements in `range`, so that their next user finds them at hand.
    ///
    /// # Errors
    /// If the range does not fit, or during graph capture.
    #[doc(alias = "hipMemPrefetchAsync")]
    pub fn prefetch(
        &self,
        stream: &Stream,
        range: impl RangeBounds<usize>,
        to: Location,
    ) -> Result<()> {
        guards::refuse_during_capture("a prefetch")?;
        let part = self.slice(range)?;
        if part.is_empty() {
            return Ok(());
        }
        let mut work = stream.submit()?;
        let (start, bytes) = (work.read(part)?.cast(), part.len() * size_of::<T>());
        // SAFETY: the range is managed memory that the submission keeps alive.
        unsafe {
            call!(sys::hipMemPrefetchAsync(
                start,
                bytes,
                to.as_raw(),
                work.raw_stream()
            ))
        }
    }

    /// Tells the driver how the elements in `range` will be used.
    ///
    /// # Errors
    /// If the range does not fit, or the driver does not take the advice.
    #[doc(alias = "hipMemAdvise")]
    pub fn advise(&self, range: impl RangeBounds<usize>, advice: Advice) -> Result<()> {
        use sys::hipMemoryAdvise as Raw;
        let part = self.slice(range)?;
        if part.is_empty() {
            return Ok(());
        }
        let own = Location::Device(self.device());
        let (advice, location) = match advice {
            Advice::ReadMostly(true) => (Raw::hipMemAdviseSetReadMostly, own),
            Advice::ReadMostly(false) => (Raw::hipMemAdviseUnsetReadMostly, own),
            Advice::PreferredLocation(Some(at)) => (Raw::hipMemAdviseSetPreferredLocation, at),
            Advice::PreferredLocation(None) => (Raw::hipMemAdviseUnsetPreferredLocation, own),
            Advice::AccessedBy(user, true) => (Raw::hipMemAdviseSetAccessedBy, user),
            Advice::AccessedBy(user, false) => (Raw::hipMemAdviseUnsetAccessedBy, user),
        };
        self.device().make_current()?;
        let (start, bytes) = (part.as_raw().cast(), part.len() * size_of::<T>());
        // SAFETY: the range is managed memory, and advice does not change its value.
        unsafe { call!(sys::hipMemAdvise(start, bytes, advice, location.as_raw())) }
    }
}
