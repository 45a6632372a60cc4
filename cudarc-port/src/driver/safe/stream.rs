//! Queues of work.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use hip::{Priority, Stream};

use super::{CudaContext, CudaEvent};
use crate::driver::result::Result;
use crate::driver::sys;
use crate::status::WithStatus;

/// A queue of work. Work on one slice is ordered across streams.
#[derive(Debug)]
pub struct CudaStream {
    inner: Stream,
    context: Arc<CudaContext>,
    /// Whether the context counts it.
    created: bool,
}

impl PartialEq for CudaStream {
    fn eq(&self, other: &Self) -> bool {
        self.inner.as_raw() == other.inner.as_raw() && self.context == other.context
    }
}

impl Eq for CudaStream {}

impl Drop for CudaStream {
    fn drop(&mut self) {
        self.context.streams.fetch_sub(self.created.into(), Relaxed);
    }
}

impl CudaContext {
    fn stream(self: &Arc<Self>, inner: Stream, created: bool) -> Arc<CudaStream> {
        self.streams.fetch_add(created.into(), Relaxed);
        let context = Arc::clone(self);
        Arc::new(CudaStream {
            inner,
            context,
            created,
        })
    }

    /// The device's null stream.
    pub fn default_stream(self: &Arc<Self>) -> Arc<CudaStream> {
        self.stream(self.shared.null_stream.clone(), false)
    }

    /// A stream that the calling thread gets each time. It stays that stream on other threads.
    pub fn per_thread_stream(self: &Arc<Self>) -> Arc<CudaStream> {
        thread_local! {
            static OWN: RefCell<Vec<Weak<CudaStream>>> = const { RefCell::new(Vec::new()) };
        }
        let find = |own: &mut Vec<Weak<CudaStream>>| {
            own.retain(|stream| stream.strong_count() > 0);
            let mut living = own.iter().filter_map(Weak::upgrade);
            living
                .find(|stream| Arc::ptr_eq(&stream.context, self))
                .or_else(|| {
                    let stream = self.stream(self.as_hip().new_stream().ok()?, false);
                    own.push(Arc::downgrade(&stream));
                    Some(stream)
                })
        };
        let own = OWN.try_with(|own| find(&mut own.borrow_mut()));
        own.ok().flatten().unwrap_or_else(|| self.default_stream())
    }

    /// Uses a HIP stream that stays someone else's.
    ///
    /// # Safety
    /// As for [`Stream::borrow_raw`].
    pub unsafe fn wrap_borrowed_stream(self: &Arc<Self>, raw: sys::CUstream) -> Arc<CudaStream> {
        // SAFETY: the caller's promise.
        self.stream(unsafe { Stream::borrow_raw(&self.as_hip(), raw) }, false)
    }

    /// Creates a stream.
    pub fn new_stream(self: &Arc<Self>) -> Result<Arc<CudaStream>> {
        Ok(self.stream(self.as_hip().new_stream().status()?, true))
    }

    /// Creates a stream of high priority for a negative number, and of low for a positive one.
    pub fn new_stream_with_priority(self: &Arc<Self>, priority: i32) -> Result<Arc<CudaStream>> {
        let priority = match priority {
            ..0 => Priority::High,
            0 => Priority::Normal,
            1.. => Priority::Low,
        };
        Ok(self.stream(
            self.as_hip().new_stream_with_priority(priority).status()?,
            true,
        ))
    }
}

impl CudaStream {
    /// The same queue as a stream of the `hip` crate.
    pub fn from_hip(stream: &Stream) -> Result<Arc<Self>> {
        Ok(CudaContext::new(stream.device().ordinal())?.stream(stream.clone(), true))
    }

    /// The same queue in the `hip` crate.
    pub fn as_hip(&self) -> &Stream {
        &self.inner
    }

    /// The queue, unless the context holds an error.
    pub(crate) fn checked(&self) -> Result<&Stream> {
        self.context.check_err().map(|()| &self.inner)
    }

    /// The HIP stream. While the thread captures, it is the private one that records its work.
    pub fn cu_stream(&self) -> sys::CUstream {
        if hip::interop::is_capturing() {
            match self.inner.submit() {
                Ok(work) => return work.raw_stream(),
                Err(error) => self.context.record_err::<()>(Err(error).status()),
            }
        }
        self.inner.as_raw()
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// Creates a stream that starts after this one's work so far.
    pub fn fork(&self) -> Result<Arc<Self>> {
        let fork = self.context.new_stream()?;
        fork.join(self).map(|()| fork)
    }

    /// Makes later work wait for `other`'s work so far.
    pub fn join(&self, other: &Self) -> Result {
        self.checked()?
            .wait(&other.inner.record().status()?)
            .status()
    }

    /// Blocks until its work so far is done.
    pub fn synchronize(&self) -> Result {
        self.checked()?.synchronize().status()
    }

    /// Marks the point that it has reached.
    pub fn record_event(&self, flags: Option<sys::CUevent_flags>) -> Result<CudaEvent> {
        let event = self.context.new_event(flags)?;
        event.record(self).map(|()| event)
    }

    /// Makes later work wait for `event`, if that has been recorded.
    pub fn wait(&self, event: &CudaEvent) -> Result {
        let stream = self.checked()?;
        event
            .to_hip()
            .map_or(Ok(()), |event| stream.wait(&event))
            .status()
    }
}
