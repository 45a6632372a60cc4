//! HIP's streams and events as [`order`] sees them, and the rules for freeing things.

pub(crate) mod deferred;
mod event;
pub(crate) mod guards;
pub(crate) mod poison;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use hip_sys as sys;

pub(crate) use self::event::{HipEvent, RawEvent};
use crate::device::Device;
use crate::order::{self, Queue};
use crate::runtime::{Handle, output};
use crate::{Result, call};

pub(crate) type Timeline = order::Timeline<HipQueue>;
pub(crate) type Stamp = order::Stamp<HipQueue>;
pub(crate) type Uses = order::Uses<HipQueue>;
pub(crate) type Mark = order::Mark<HipEvent>;

/// An owned HIP stream. Its events keep it, because HIP looks at an event's stream whenever the
/// event is queried or awaited, without checking that it still exists.
pub(crate) struct RawStream {
    raw: Handle<sys::ihipStream_t>,
    device: Device,
}

impl RawStream {
    /// Creates one that does not synchronise with HIP's null stream.
    pub(crate) fn new(device: Device) -> Result<Arc<Self>> {
        device.make_current()?;
        let flags = sys::hipStreamNonBlocking;
        // SAFETY: on success the call has stored a new stream.
        unsafe {
            let raw = output(|out| call!(sys::hipStreamCreateWithFlags(out, flags)))?;
            Ok(Self::own(device, raw))
        }
    }

    /// # Safety
    /// `raw` is a stream of `device` that nobody else destroys.
    pub(crate) unsafe fn own(device: Device, raw: sys::hipStream_t) -> Arc<Self> {
        let raw = Handle::new(raw);
        Arc::new(Self { raw, device })
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: the stream is ours, and its owner has closed its timeline, which was its last user.
        let destroy = move || drop(unsafe { call!(sys::hipStreamDestroy(raw.get())) });
        deferred::free_alone(self.device, Box::new(destroy));
    }
}

/// The HIP stream of a [`Timeline`]. Whoever makes it keeps the stream until the timeline is closed.
pub(crate) struct HipQueue {
    pub(crate) device: Device,
    raw: Handle<sys::ihipStream_t>,
    /// Nothing, if the stream is someone else's.
    owner: Weak<RawStream>,
    /// If it belongs to a capture, that capture's earlier streams, with the origin first.
    earlier_in_capture: Option<Vec<Arc<Timeline>>>,
    /// Whether the last clone of its [`Stream`](crate::Stream) is gone.
    pub(crate) is_dropped: AtomicBool,
}

impl HipQueue {
    pub(crate) fn borrowed(device: Device, raw: sys::hipStream_t) -> Self {
        Self {
            device,
            raw: Handle::new(raw),
            owner: Weak::new(),
            earlier_in_capture: None,
            is_dropped: AtomicBool::new(false),
        }
    }

    pub(crate) fn owned(stream: &Arc<RawStream>) -> Self {
        Self {
            owner: Arc::downgrade(stream),
            ..Self::borrowed(stream.device, stream.raw.get())
        }
    }

    /// A capture's own stream, which joins it after the `earlier` ones.
    pub(crate) fn captured(stream: &Arc<RawStream>, earlier: Vec<Arc<Timeline>>) -> Self {
        Self {
            earlier_in_capture: Some(earlier),
            ..Self::owned(stream)
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::hipStream_t {
        self.raw.get()
    }

    /// Records an event with these `flags` for the host alone.
    pub(crate) fn record_once(&self, flags: u32, spare: Option<HipEvent>) -> Result<HipEvent> {
        let event = match spare.and_then(|spare| spare.reuse(flags)) {
            Some(event) => event,
            None => RawEvent::new(self.device, flags, self.owner.upgrade())?,
        };
        // SAFETY: the event is alive. So is the stream: the caller has it, or holds the lock of
        // the timeline's marks and has seen that the timeline is not closed.
        let record = || unsafe { call!(sys::hipEventRecord(event.raw(), self.raw())) };
        // The null stream means that of the current device.
        match self.raw().is_null() {
            true => self.device.visit(record),
            false => record(),
        }?;
        Ok(HipEvent::new(event))
    }

    /// Records an event with these `flags`, which streams may wait for too.
    pub(crate) fn record_with(&self, flags: u32, spare: Option<HipEvent>) -> Result<HipEvent> {
        let event = self.record_once(flags, spare)?;
        // Blocking work is noted before it is queued, so this sees all that the event follows.
        if self.is_captured() || !guards::may_be_blocked() {
            return Ok(event);
        }
        Ok(event.with_copy_for_streams(self.record_once(RawEvent::UNTIMED, None)?))
    }

    fn wait_directly(&self, event: &HipEvent) -> Result<()> {
        // SAFETY: the event is alive and recorded, and the caller is submitting to the stream.
        unsafe { call!(sys::hipStreamWaitEvent(self.raw(), event.for_streams(), 0)) }
    }
}

impl Queue for HipQueue {
    type Event = HipEvent;
    const KEPT_EVENTS: usize = 16;

    fn record(&self, spare: Option<HipEvent>) -> Result<HipEvent> {
        self.record_with(RawEvent::UNTIMED, spare)
    }

    /// HIP makes every capturing stream but the origin a child of each stream that it waits for,
    /// and ends a capture by recursing into the children. A wait for a later stream of the capture
    /// could close a circle of those, so it goes through the origin.
    fn wait(&self, other: &Self, event: &HipEvent) -> Result<()> {
        let earlier = self.earlier_in_capture.as_deref().unwrap_or_default();
        let is_earlier = earlier.iter().any(|it| std::ptr::eq(&it.queue, other));
        let Some(origin) = earlier.first().filter(|_| !is_earlier) else {
            return self.wait_directly(event);
        };
        origin.queue.wait_directly(event)?;
        self.wait_directly(&origin.record(|spare| origin.queue.record(spare))?.event)
    }

    fn is_captured(&self) -> bool {
        self.earlier_in_capture.is_some()
    }
}
