//! The state of the calling thread's capture.
//!
//! Each stream that the thread uses gets a private twin, and the work is captured there. The
//! real streams stay out of capture, so other threads can still use them and record events on
//! them. Captured work is ordered like any other, in histories that belong to the capture.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hip_sys as sys;

use super::{CaptureId, Object, Tracker};
use crate::device::Device;
use crate::order::{Access, Awaited, Queue};
use crate::queue::{HipQueue, Mark, RawStream, Timeline, Uses};
use crate::runtime::{Handle, output};
use crate::{Error, ErrorKind, Result, call};

/// How many of a capture's latest allocations are searched for one that has been dropped.
const SEARCHED_ALLOCATIONS: usize = 256;

thread_local! {
    // Without a destructor, so that it is a plain load, and readable until the thread ends.
    static CURRENT: RefCell<ManuallyDrop<Option<Rc<Recording>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

#[inline]
pub(crate) fn recording() -> Option<Rc<Recording>> {
    CURRENT.with_borrow(|current| Option::clone(current))
}

/// A capture's private stream, which records the work that is meant for a real one.
struct Twin {
    real: Arc<Timeline>,
    private: Arc<Timeline>,
    awaited: Awaited<HipQueue>,
    /// Whether a submission is open on it, which stands in for the lock of a real stream.
    busy: bool,
    _stream: Arc<RawStream>,
}

/// Device memory that was allocated during the capture.
struct Allocation {
    tracker: Arc<Tracker>,
    start: Handle<u8>,
    bytes: usize,
}

fn record(timeline: &Timeline) -> Result<Mark> {
    timeline.record(|spare| timeline.queue.record(spare))
}

pub(crate) struct Recording {
    pub(crate) id: CaptureId,
    /// It lives as long as the capture or its graph, which is how operands can tell.
    pub(crate) token: Arc<()>,
    pub(crate) device: Device,
    /// The first is the origin: the others fork from its start and join its end.
    twins: RefCell<Vec<Twin>>,
    /// By address, so that all replays lock histories in the same order.
    operands: RefCell<BTreeMap<usize, (Arc<Tracker>, Uses)>>,
    /// The latest last.
    allocations: RefCell<Vec<Allocation>>,
    start: OnceCell<Mark>,
    pub(crate) may_block: Cell<bool>,
    has_pitched_copy: Cell<bool>,
}

impl Recording {
    /// Starts to capture the calling thread's work. The caller holds a `Capturing`.
    pub(crate) fn begin(origin: &Arc<Timeline>) -> Result<Rc<Self>> {
        static CAPTURES: AtomicU64 = AtomicU64::new(0);
        let recording = Rc::new(Self {
            id: CaptureId(CAPTURES.fetch_add(1, Ordering::Relaxed)),
            token: Arc::default(),
            device: origin.queue.device,
            twins: RefCell::default(),
            operands: RefCell::default(),
            allocations: RefCell::default(),
            start: OnceCell::new(),
            may_block: Cell::new(false),
            has_pitched_copy: Cell::new(false),
        });
        let private = recording.add_twin(origin)?;
        // Relaxed, because this crate refuses or defers the unsafe calls itself, and the other
        // modes would fail other threads' allocations.
        let mode = sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
        // SAFETY: the stream is alive, and nobody else knows it.
        unsafe { call!(sys::hipStreamBeginCapture(private.queue.raw(), mode)) }?;
        CURRENT.with_borrow_mut(|current| **current = Some(Rc::clone(&recording)));
        Ok(recording)
    }

    /// Records the point that other streams fork from. It must precede all captured work.
    pub(crate) fn mark_start(&self) -> Result<()> {
        let start = record(&self.twins.borrow()[0].private)?;
        self.start.get_or_init(|| start);
        Ok(())
    }

    fn add_twin(&self, real: &Arc<Timeline>) -> Result<Arc<Timeline>> {
        let stream = RawStream::new(self.device)?;
        let mut twins = self.twins.borrow_mut();
        let earlier = twins.iter().map(|twin| Arc::clone(&twin.private)).collect();
        let private = Timeline::new(HipQueue::captured(&stream, earlier));
        twins.push(Twin {
            real: Arc::clone(real),
            private: Arc::clone(&private),
            awaited: Awaited::default(),
            busy: false,
            _stream: stream,
        });
        Ok(private)
    }

    /// The private stream that captures the work meant for `real`.
    pub(crate) fn twin(&self, real: &Arc<Timeline>) -> Result<Arc<Timeline>> {
        if let Some(twin) = self
            .twins
            .borrow()
            .iter()
            .find(|twin| Arc::ptr_eq(&twin.real, real))
        {
            return Ok(Arc::clone(&twin.private));
        }
        if real.queue.device != self.device {
            let message = format_args!(
                "a capture on {} cannot include work on {}",
                self.device, real.queue.device
            );
            return Err(
                Error::new(ErrorKind::Capture, message).with_hint("capture a graph per device")
            );
        }
        let origin = Arc::clone(&self.twins.borrow()[0].private);
        let start = self
            .start
            .get()
            .expect("the start is marked before any work");
        let private = self.add_twin(real)?;
        // A twin that did not join the capture would run its work at once.
        self.wait(&private, &origin, start).inspect_err(|_| {
            self.twins.borrow_mut().pop();
        })?;
        Ok(private)
    }

    pub(crate) fn owns(&self, private: &Arc<Timeline>) -> bool {
        self.twins
            .borrow()
            .iter()
            .any(|twin| Arc::ptr_eq(&twin.private, private))
    }

    /// The twin of `real`, for one submission, which ends with [`Self::close`].
    pub(crate) fn open(&self, real: &Arc<Timeline>) -> Result<Arc<Timeline>> {
        let private = self.twin(real)?;
        if self.with_twin(&private, |twin| std::mem::replace(&mut twin.busy, true)) {
            let message = "a submission is open on this stream";
            return Err(Error::new(ErrorKind::Busy, message).with_hint("drop it first"));
        }
        Ok(private)
    }

    pub(crate) fn close(&self, private: &Arc<Timeline>) {
        self.with_twin(private, |twin| twin.busy = false);
    }

    fn with_twin<R>(&self, private: &Arc<Timeline>, work: impl FnOnce(&mut Twin) -> R) -> R {
        let mut twins = self.twins.borrow_mut();
        let twin = twins
            .iter_mut()
            .find(|twin| Arc::ptr_eq(&twin.private, private));
        work(twin.expect("a capture's submissions are on its twins"))
    }

    pub(crate) fn wait(
        &self,
        private: &Arc<Timeline>,
        other: &Arc<Timeline>,
        mark: &Mark,
    ) -> Result<()> {
        self.with_twin(private, |twin| {
            twin.awaited.wait(&private.queue, other, mark)
        })
    }

    #[inline(never)]
    pub(super) fn declare(
        &self,
        private: &Arc<Timeline>,
        ticket: u64,
        tracker: &Arc<Tracker>,
        access: Access,
    ) -> Result<()> {
        tracker.note_captured(self.id, &self.token, access.mode)?;
        let mut operands = self.operands.borrow_mut();
        let entry = operands.entry(Arc::as_ptr(tracker).addr());
        let (_, uses) = entry.or_insert_with(|| (Arc::clone(tracker), Uses::default()));
        self.with_twin(private, |twin| {
            uses.order(&mut twin.awaited, private, ticket, &access)
                .map(drop)
        })
    }

    /// Notes device memory that was allocated during the capture, for [`Self::reuse`].
    pub(crate) fn note_allocation(&self, tracker: &Arc<Tracker>, start: *mut u8, bytes: usize) {
        let (tracker, start) = (Arc::clone(tracker), Handle::new(start));
        let allocation = Allocation {
            tracker,
            start,
            bytes,
        };
        self.allocations.borrow_mut().push(allocation);
    }

    /// Memory of `bytes` to twice that, from a buffer that was made and dropped during the capture
    /// and used only on `real`. The graph owns it already, and its tracker orders the two uses.
    pub(crate) fn reuse(
        &self,
        real: &Arc<Timeline>,
        bytes: usize,
    ) -> Option<(Arc<Tracker>, *mut u8)> {
        let (twins, operands) = (self.twins.borrow(), self.operands.borrow());
        let twin = twins.iter().find(|twin| Arc::ptr_eq(&twin.real, real))?;
        let is_free = |it: &Allocation| {
            let uses = operands.get(&Arc::as_ptr(&it.tracker).addr());
            // Its two owners are then this list and the operands, so no buffer is left.
            (bytes..=bytes.saturating_mul(2)).contains(&it.bytes)
                && Arc::strong_count(&it.tracker) == 2
                && uses.is_some_and(|(_, uses)| uses.precede(&twin.private))
        };
        let mut allocations = self.allocations.borrow_mut();
        let first = allocations.len().saturating_sub(SEARCHED_ALLOCATIONS);
        let index = first + allocations[first..].iter().rposition(is_free)?;
        allocations[index..].rotate_left(1);
        let found = allocations.last()?;
        Some((Arc::clone(&found.tracker), found.start.get()))
    }

    pub(crate) fn note_may_block(&self) {
        self.may_block.set(true);
    }

    pub(crate) fn note_pitched_copy(&self) {
        self.has_pitched_copy.set(true);
    }

    /// Whether `hipGraphExecUpdate` can be trusted with it. That compares only how many edges
    /// each node has, and keeps the old ones; and it takes a pitched copy for a linear one.
    pub(crate) fn is_plain_chain(&self) -> bool {
        self.twins.borrow().len() == 1 && !self.may_block.get() && !self.has_pitched_copy.get()
    }

    /// Ends the capture, on failure too. The second result says whether its streams were joined.
    pub(crate) fn end(&self) -> Result<(Object<sys::ihipGraph>, Result<()>)> {
        CURRENT.with_borrow_mut(|current| **current = None);
        let twins: Vec<_> = self
            .twins
            .borrow()
            .iter()
            .map(|twin| Arc::clone(&twin.private))
            .collect();
        let origin = &twins[0];
        let joined = self.device.make_current().and_then(|()| {
            twins[1..]
                .iter()
                .try_for_each(|twin| self.wait(origin, twin, &record(twin)?))
        });
        // SAFETY: the stream is alive, and on success the call has stored a new graph.
        unsafe {
            let graph = output(|out| call!(sys::hipStreamEndCapture(origin.queue.raw(), out)))?;
            Ok((Object::from_raw(graph, &sys::hipGraphDestroy), joined))
        }
    }

    /// Everything that the captured work uses, and how.
    pub(crate) fn operands(&self) -> Vec<(Arc<Tracker>, Access)> {
        let operands = self.operands.borrow();
        let each = operands.values().flat_map(|(tracker, uses)| {
            uses.accesses().map(|access| (Arc::clone(tracker), access))
        });
        each.collect()
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        self.private.close();
    }
}
