//! The state of the calling thread's capture.
//!
//! Each stream that the thread uses gets a private twin, and the work is captured there. The
//! real streams stay out of capture, so other threads can still use them and record events on
//! them. Captured work is ordered like any other, in records that belong to the capture.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hip_sys as sys;

use crate::order::{Access, Lane, Mark, Origin, RawEvent, Timeline, Tracker, Uses};
use crate::runtime::output;
use crate::{Device, Error, ErrorKind, Result, call, stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CaptureId(u64);

thread_local! {
    // Without a destructor, so that it is a plain load, and readable until the thread ends.
    static CURRENT: RefCell<ManuallyDrop<Option<Rc<Recording>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

#[inline]
pub(crate) fn recording() -> Option<Rc<Recording>> {
    CURRENT.with_borrow(|current| Option::clone(current))
}

pub(crate) fn current_capture() -> Option<CaptureId> {
    recording().map(|recording| recording.id)
}

/// Whether the calling thread is capturing a graph.
#[inline]
pub fn is_capturing() -> bool {
    CURRENT.with_borrow(|current| current.is_some())
}

/// Guards a call, named by `what`, that blocks or that a graph cannot replay.
///
/// # Errors
/// If the calling thread is capturing a graph. The capture stays valid.
#[inline]
pub fn refuse_during_capture(what: &str) -> Result<()> {
    if !is_capturing() {
        return Ok(());
    }
    let message = format_args!("{what} is not possible during graph capture");
    Err(Error::new(ErrorKind::Capture, message).with_hint("do it before or after the capture"))
}

struct Twin {
    real: Arc<Timeline>,
    private: Arc<Timeline>,
    lane: Lane,
    /// Whether a submission is open on it, which stands in for the lock of a real stream.
    busy: bool,
}

pub(crate) struct Recording {
    pub(super) id: CaptureId,
    /// It lives as long as the capture or its graph, which is how operands can tell.
    pub(super) token: Arc<()>,
    pub(super) device: Device,
    /// The first is the origin: the others fork from its start and join its end.
    twins: RefCell<Vec<Twin>>,
    /// By address, so that all replays lock records in the same order.
    operands: RefCell<BTreeMap<usize, (Arc<Tracker>, Uses)>>,
    start: OnceCell<Mark>,
    pub(super) may_block: Cell<bool>,
    has_pitched_copy: Cell<bool>,
}

impl Recording {
    /// Starts to capture the calling thread's work. The caller holds a `Capturing`.
    pub(super) fn begin(origin: &Arc<Timeline>) -> Result<Rc<Self>> {
        static CAPTURES: AtomicU64 = AtomicU64::new(0);
        let recording = Rc::new(Self {
            id: CaptureId(CAPTURES.fetch_add(1, Ordering::Relaxed)),
            token: Arc::default(),
            device: origin.device,
            twins: RefCell::default(),
            operands: RefCell::default(),
            start: OnceCell::new(),
            may_block: Cell::new(false),
            has_pitched_copy: Cell::new(false),
        });
        let private = recording.add_twin(origin)?;
        // Relaxed, because this crate refuses or defers the unsafe calls itself, and the other
        // modes would fail other threads' allocations.
        let mode = sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
        // SAFETY: the stream is alive, and nobody else knows it.
        unsafe { call!(sys::hipStreamBeginCapture(private.raw(), mode)) }?;
        CURRENT.with_borrow_mut(|current| **current = Some(Rc::clone(&recording)));
        Ok(recording)
    }

    /// Records the point that other streams fork from. It must precede all captured work.
    pub(super) fn mark_start(&self) -> Result<()> {
        let start = self.twins.borrow()[0].private.record(RawEvent::UNTIMED)?;
        self.start.get_or_init(|| start);
        Ok(())
    }

    fn add_twin(&self, real: &Arc<Timeline>) -> Result<Arc<Timeline>> {
        let private = Timeline::new(
            self.device,
            stream::create_raw(&self.device)?,
            Origin::Capture,
        );
        let mut twins = self.twins.borrow_mut();
        let elders = twins.iter().map(|twin| Arc::clone(&twin.private)).collect();
        let (real, lane) = (Arc::clone(real), Lane::after(elders));
        twins.push(Twin {
            real,
            private: Arc::clone(&private),
            lane,
            busy: false,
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
        if real.device != self.device {
            let message = format_args!(
                "a capture on {} cannot include work on {}",
                self.device, real.device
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
        self.with_twin(private, |twin| twin.lane.wait(private, other, mark))
    }

    pub(crate) fn declare(
        &self,
        private: &Arc<Timeline>,
        ticket: u64,
        tracker: &Arc<Tracker>,
        access: &Access,
    ) -> Result<()> {
        tracker.note_captured(self.id, &self.token, access.mode)?;
        let mut operands = self.operands.borrow_mut();
        let entry = operands.entry(Arc::as_ptr(tracker).addr());
        let (_, uses) = entry.or_insert_with(|| (Arc::clone(tracker), Uses::default()));
        self.with_twin(private, |twin| {
            uses.order(&mut twin.lane, private, ticket, access)
                .map(drop)
        })
    }

    pub(crate) fn note_may_block(&self) {
        self.may_block.set(true);
    }

    pub(crate) fn note_pitched_copy(&self) {
        self.has_pitched_copy.set(true);
    }

    /// Whether `hipGraphExecUpdate` can be trusted with it. That compares only how many edges
    /// each node has, and keeps the old ones; and it takes a pitched copy for a linear one.
    pub(super) fn is_plain_chain(&self) -> bool {
        self.twins.borrow().len() == 1 && !self.may_block.get() && !self.has_pitched_copy.get()
    }

    /// Ends the capture, on failure too. The caller owns the graph.
    pub(super) fn end(&self) -> Result<(sys::hipGraph_t, Result<()>)> {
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
                .try_for_each(|twin| self.wait(origin, twin, &twin.record(RawEvent::UNTIMED)?))
        });
        // SAFETY: the stream is alive, and on success the call has written its output.
        let graph = unsafe { output(|out| call!(sys::hipStreamEndCapture(origin.raw(), out))) }?;
        Ok((graph, joined))
    }

    /// Everything that the captured work uses, and how.
    pub(super) fn operands(&self) -> Vec<(Arc<Tracker>, Access)> {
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
