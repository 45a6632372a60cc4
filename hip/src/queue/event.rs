//! HIP's events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use hip_sys as sys;

use super::{RawStream, deferred};
use crate::device::Device;
use crate::runtime::{self, Handle, output, thread};
use crate::{Result, call, order};

/// An owned HIP event.
pub(crate) struct RawEvent {
    raw: Handle<sys::ihipEvent_t>,
    device: Device,
    flags: u32,
    _stream: Option<Arc<RawStream>>,
    /// Written while a thread waits for the event. HIP locks the event all that time, so a query
    /// would wait too. No other lock is taken under it, so it has no rank.
    sleep: RwLock<()>,
    /// Whether any thread has seen it done, which a later sleeper must not hide.
    happened: AtomicBool,
}

impl RawEvent {
    /// The flags of events that only order work.
    pub(crate) const UNTIMED: u32 = sys::hipEventDisableTiming;

    pub(crate) fn new(
        device: Device,
        flags: u32,
        stream: Option<Arc<RawStream>>,
    ) -> Result<Arc<Self>> {
        // SAFETY: on success the call has written its one output.
        let create = || unsafe { output(|out| call!(sys::hipEventCreateWithFlags(out, flags))) };
        Ok(Arc::new(Self {
            raw: Handle::new(device.visit(create)?),
            device,
            flags,
            _stream: stream,
            sleep: RwLock::default(),
            happened: AtomicBool::new(false),
        }))
    }

    pub(super) fn raw(&self) -> sys::hipEvent_t {
        self.raw.get()
    }
}

impl Drop for RawEvent {
    fn drop(&mut self) {
        if runtime::is_lost() {
            return;
        }
        let raw = self.raw;
        // SAFETY: the event is ours, and HIP keeps it for any work that still waits on it.
        let destroy = move || drop(unsafe { call!(sys::hipEventDestroy(raw.get())) });
        if thread::may_call() {
            destroy();
        } else {
            deferred::free_alone(self.device, Box::new(destroy));
        }
    }
}

/// A recorded event.
#[derive(Clone)]
pub(crate) struct HipEvent {
    event: Arc<RawEvent>,
    /// A second event at the same point. `hipStreamWaitEvent` blocks while a thread waits for its
    /// event, which is for ever if the work before the event needs the caller's next step.
    for_streams: Option<Arc<RawEvent>>,
}

impl HipEvent {
    pub(crate) fn new(event: Arc<RawEvent>) -> Self {
        let for_streams = None;
        Self { event, for_streams }
    }

    pub(super) fn with_copy_for_streams(self, copy: Self) -> Self {
        let for_streams = Some(copy.event);
        Self {
            for_streams,
            ..self
        }
    }

    pub(crate) fn raw(&self) -> sys::hipEvent_t {
        self.event.raw()
    }

    /// The event for a stream to wait for.
    pub(super) fn for_streams(&self) -> sys::hipEvent_t {
        self.for_streams.as_ref().unwrap_or(&self.event).raw()
    }

    /// The event to record again, if it has these `flags` and nobody else has it.
    pub(super) fn reuse(self, flags: u32) -> Option<Arc<RawEvent>> {
        let mut event = self.event;
        let unique = Arc::get_mut(&mut event).filter(|it| it.flags == flags)?;
        *unique.happened.get_mut() = false;
        Some(event)
    }
}

impl order::Event for HipEvent {
    /// It may say no until a thread that waits for the event has woken.
    fn is_done(&self) -> Result<bool> {
        let query = runtime::function(&sys::hipEventQuery)?;
        let Ok(_awake) = self.event.sleep.try_read() else {
            return Ok(self.event.happened.load(Ordering::Acquire));
        };
        // SAFETY: the event is alive.
        let status = unsafe { query(self.raw()) };
        runtime::check(status, &sys::hipEventQuery)?;
        let done = status == sys::hipError_t::hipSuccess;
        self.event.happened.fetch_or(done, Ordering::Release);
        Ok(done)
    }

    fn synchronize(&self) -> Result<()> {
        // A callback must not queue up behind a thread that waits for it.
        thread::enter()?;
        let _asleep = self.event.sleep.write();
        // SAFETY: the event is alive.
        unsafe { call!(sys::hipEventSynchronize(self.raw())) }?;
        self.event.happened.store(true, Ordering::Release);
        Ok(())
    }
}
