//! Queues of device work.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hip_sys as sys;

use crate::device::Device;
use crate::queue::guards::{NoCapture, refuse_during_capture};
use crate::queue::{HipQueue, RawStream, Timeline, deferred, poison};
use crate::runtime::{self, output, thread};
use crate::sync::{Mutex, Rank};
use crate::work::{Submission, recording};
use crate::{Event, Result, allocator, call};

/// A queue of work on one device. Clones name the same queue, and any thread may use it.
///
/// Work on different streams overlaps unless it touches the same memory.
#[derive(Clone)]
#[doc(alias = "hipStream_t")]
pub struct Stream(Arc<Inner>);

struct Inner {
    timeline: Arc<Timeline>,
    /// Nothing, if the HIP stream is someone else's.
    owner: Option<Arc<RawStream>>,
    workspace: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Whose kernels a device starts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// After ordinary streams, on a device that has such a level.
    Low,
    /// As for any stream.
    #[default]
    Normal,
    /// Before ordinary streams.
    High,
}

impl Device {
    /// Creates a stream, which does not synchronise with HIP's null stream.
    ///
    /// # Errors
    /// If the device has faulted or is out of resources.
    #[doc(alias = "hipStreamCreateWithFlags")]
    pub fn new_stream(&self) -> Result<Stream> {
        deferred::limit_queue()?;
        allocator::allocating(|| RawStream::new(*self)).map(Stream::owning)
    }

    /// Creates a stream whose kernels start before or after those of ordinary streams.
    ///
    /// # Errors
    /// If the device has faulted or is out of resources.
    #[doc(alias = "hipStreamCreateWithPriority")]
    pub fn new_stream_with_priority(&self, priority: Priority) -> Result<Stream> {
        deferred::limit_queue()?;
        self.make_current()?;
        let (mut least, mut greatest) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe {
            call!(sys::hipDeviceGetStreamPriorityRange(
                &raw mut least,
                &raw mut greatest
            ))
        }?;
        let priority = match priority {
            Priority::Low => least,
            Priority::Normal => 0,
            Priority::High => greatest,
        };
        let flags = sys::hipStreamNonBlocking;
        // SAFETY: on success the call has stored a new stream of this device.
        unsafe {
            let raw = output(|out| call!(sys::hipStreamCreateWithPriority(out, flags, priority)))?;
            Ok(Stream::from_raw(self, raw))
        }
    }

    /// Waits for all work on all streams of this device.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    #[doc(alias = "hipDeviceSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let no_capture = NoCapture::enter("Device::synchronize")?;
        self.make_current()?;
        // SAFETY: it takes no arguments.
        unsafe { call!(sys::hipDeviceSynchronize()) }?;
        drop(no_capture);
        allocator::collect();
        poison::check()
    }
}

impl Stream {
    fn new(queue: HipQueue, owner: Option<Arc<RawStream>>) -> Self {
        queue.device.open_streams().fetch_add(1, Ordering::AcqRel);
        let timeline = Timeline::new(queue);
        let workspace = Mutex::new(Rank::Table, None);
        Self(Arc::new(Inner {
            timeline,
            owner,
            workspace,
        }))
    }

    fn owning(stream: Arc<RawStream>) -> Self {
        Self::new(HipQueue::owned(&stream), Some(stream))
    }

    /// Lends `work` the `W` that the last call left, or a new one if another thread has that.
    pub(crate) fn with_workspace<W: Any + Default + Send, R>(
        &self,
        work: impl FnOnce(&mut W) -> R,
    ) -> R {
        let kept = self.0.workspace.lock().take();
        let mut workspace: Box<W> = kept.and_then(|it| it.downcast().ok()).unwrap_or_default();
        let result = work(&mut workspace);
        // One that another thread has left meanwhile is dropped after the lock is released.
        let _displaced = self.0.workspace.lock().replace(workspace);
        result
    }

    /// Takes over a HIP stream, and destroys it after the last clone, event and work are gone.
    ///
    /// # Safety
    /// `raw` is a stream of `device` that nobody else destroys or captures.
    pub unsafe fn from_raw(device: &Device, raw: sys::hipStream_t) -> Self {
        // SAFETY: the caller's promise.
        Self::owning(unsafe { RawStream::own(*device, raw) })
    }

    /// Uses a HIP stream that stays someone else's. It may be the null stream.
    ///
    /// # Safety
    /// `raw` is a stream of `device`, and not the per-thread one. It is neither destroyed nor
    /// captured until its events and its last clone, those inside library handles and pools
    /// included, have been dropped outside a host callback.
    pub unsafe fn borrow_raw(device: &Device, raw: sys::hipStream_t) -> Self {
        Self::new(HipQueue::borrowed(*device, raw), None)
    }

    /// The HIP stream, valid while a clone lives. To queue work on this crate's buffers, use
    /// [`Self::submit`].
    pub fn as_raw(&self) -> sys::hipStream_t {
        self.0.timeline.queue.raw()
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.timeline.queue.device
    }

    /// The priority that the device gave it.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipStreamGetPriority")]
    pub fn priority(&self) -> Result<Priority> {
        self.device().make_current()?;
        // SAFETY: the stream is alive, and on success the call has written its output.
        let priority =
            unsafe { output(|out| call!(sys::hipStreamGetPriority(self.as_raw(), out))) }?;
        Ok(match priority {
            ..0 => Priority::High,
            0 => Priority::Normal,
            1.. => Priority::Low,
        })
    }

    /// A number that no other living stream has.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    /// Starts a piece of work that C code will queue; see [`interop`](crate::interop).
    ///
    /// # Errors
    /// If the device has faulted, in a host callback, or if this thread has a submission open on
    /// this stream already.
    #[inline]
    pub fn submit(&self) -> Result<Submission<'_>> {
        Submission::begin(&self.0.timeline)
    }

    /// Blocks until the work queued so far is done.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    #[doc(alias = "hipStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        refuse_during_capture("Stream::synchronize")?;
        self.drain()?;
        allocator::collect();
        Ok(())
    }

    pub(crate) fn drain(&self) -> Result<()> {
        self.device().make_current()?;
        let ticket = self.0.timeline.published();
        // SAFETY: the stream is alive.
        unsafe { call!(sys::hipStreamSynchronize(self.as_raw())) }?;
        self.0.timeline.complete(ticket);
        poison::check()
    }

    /// Whether the work queued so far is done.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    #[doc(alias = "hipStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        refuse_during_capture("Stream::is_done")?;
        self.device().make_current()?;
        let ticket = self.0.timeline.published();
        let query = runtime::function(&sys::hipStreamQuery)?;
        // SAFETY: the stream is alive.
        let status = unsafe { query(self.as_raw()) };
        runtime::check(status, &sys::hipStreamQuery)?;
        let done = status == sys::hipError_t::hipSuccess;
        if done {
            self.0.timeline.complete(ticket);
        }
        poison::check().map(|()| done)
    }

    /// Marks the point that the queue has reached, for waiting and timing.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipEventRecord")]
    pub fn record(&self) -> Result<Event> {
        self.record_with(sys::hipEventBlockingSync)
    }

    pub(crate) fn record_with(&self, flags: u32) -> Result<Event> {
        thread::enter()?;
        let timeline = match recording() {
            Some(recording) => recording.twin(&self.0.timeline)?,
            None => Arc::clone(&self.0.timeline),
        };
        Ok(Event {
            mark: timeline.record(|spare| timeline.queue.record_with(flags, spare))?,
            timeline,
        })
    }

    /// Makes later work on this stream wait for `event`.
    ///
    /// Work on the same memory needs no such wait. One made by hand counts, though, and can be
    /// shorter: the automatic one may cover everything that the other stream has queued by then.
    ///
    /// # Errors
    /// If just one of the event and this call belongs to a graph capture.
    #[doc(alias = "hipStreamWaitEvent")]
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.submit()?.wait(&event.timeline, &event.mark)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let (timeline, owner) = (Arc::clone(&self.timeline), self.owner.take());
        let (device, last) = (timeline.queue.device, timeline.stamp(timeline.published()));
        if owner.is_none() && thread::may_call() && !runtime::is_lost() {
            // Its owner may destroy the HIP stream from now on, so later waits need an event.
            let _ = timeline.mark(last.ticket);
        }
        allocator::forget_stream(&timeline);
        let destructor = move || {
            timeline.close();
            drop(owner);
            device.open_streams().fetch_sub(1, Ordering::AcqRel);
        };
        deferred::free(device, vec![last], Box::new(destructor));
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {:?} on {}", self.as_raw(), self.device())
    }
}
