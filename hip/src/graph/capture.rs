//! Starting and ending a capture.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use hip_sys as sys;

use super::{Graph, ends};
use crate::order::Access;
use crate::queue::deferred;
use crate::queue::guards::{Capturing, refuse_during_capture};
use crate::runtime::thread;
use crate::work::{CaptureId, Object, Recording, Resource, Tracker};
use crate::{Error, ErrorKind, Result, Stream, allocator};

impl Stream {
    /// Records the work that `work` queues, without running it, as a [`Graph`].
    ///
    /// Everything that the calling thread queues meanwhile is recorded, on this stream or any
    /// other of the same device. Calls that block, such as downloads, are refused, and so is
    /// making a library handle. A buffer made inside has no value until the first replay, and
    /// later ones reuse its memory once it is dropped.
    ///
    /// # Errors
    /// Those of `work`, or if the thread is capturing already.
    #[doc(alias = "hipStreamBeginCapture")]
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let capture = Capture::begin(self)?;
        work()?;
        capture.end()
    }
}

/// An open capture of the calling thread: the unscoped form of [`Stream::capture`].
///
/// Dropping it discards what was recorded, and so does the end of the thread.
#[must_use = "dropping a capture discards it"]
pub struct Capture {
    /// What it records is its thread's.
    thread: PhantomData<*const ()>,
}

struct Open {
    recording: Rc<Recording>,
    _capturing: Capturing,
}

/// The thread's open capture. It is first used after HIP's own thread-local state was made, and so
/// is destroyed while HIP can still end the capture. A [`Capture`] that is forgotten, or that a
/// later destructor drops, would otherwise stay open for the whole process.
struct Slot(Cell<Option<Open>>);

impl Drop for Slot {
    fn drop(&mut self) {
        drop(self.0.take().map(Open::close));
    }
}

thread_local! {
    static OPEN: Slot = const { Slot(Cell::new(None)) };
}

fn with_slot<R>(work: impl FnOnce(&Cell<Option<Open>>) -> Option<R>) -> Result<R> {
    let result = OPEN.try_with(|slot| work(&slot.0)).ok().flatten();
    result.ok_or_else(|| Error::new(ErrorKind::Capture, "a capture cannot outlive its thread"))
}

/// What a capture recorded.
pub(super) struct Recorded {
    pub(super) id: CaptureId,
    _token: Arc<()>,
    pub(super) graph: Resource<Object<sys::ihipGraph>>,
    pub(super) operands: Vec<(Arc<Tracker>, Access)>,
    pub(super) may_block: bool,
    pub(super) plain_chain: bool,
    pub(super) branched: bool,
}

impl Capture {
    /// Starts to record the calling thread's work on `stream`'s device.
    ///
    /// # Errors
    /// If the thread is capturing already, or the device has faulted.
    pub fn begin(stream: &Stream) -> Result<Self> {
        thread::enter()?;
        refuse_during_capture("starting another capture")?;
        deferred::limit_queue()?;
        with_slot(|_| Some(()))?;
        // Nothing can be freed during the capture, however much it allocates.
        allocator::release_above(stream.device(), 16)?;
        let _capturing = Capturing::begin()?;
        let recording = Recording::begin(stream.timeline())?;
        let started = recording.mark_start();
        OPEN.with(|slot| {
            slot.0.set(Some(Open {
                recording,
                _capturing,
            }))
        });
        let thread = PhantomData;
        // It is made first, so that a failure ends the capture.
        started.and(Ok(Self { thread }))
    }

    /// Stops recording, and makes the graph ready to replay.
    ///
    /// # Errors
    /// If C code invalidated the capture, or the device has faulted.
    #[doc(alias = "hipStreamEndCapture")]
    pub fn end(self) -> Result<Graph> {
        Graph::instantiate(self.into_recorded()?)
    }

    pub(super) fn into_recorded(self) -> Result<Recorded> {
        std::mem::forget(self);
        with_slot(Cell::take)?.close()
    }
}

impl Open {
    fn close(self) -> Result<Recorded> {
        let recording = &self.recording;
        let recorded = recording.end().and_then(|(graph, joined)| {
            let graph = Resource::new(&recording.device, graph);
            joined?;
            // SAFETY: the graph is new.
            let branched = unsafe { ends::unify(graph.as_raw()) }?;
            Ok(Recorded {
                id: recording.id,
                _token: Arc::clone(&recording.token),
                graph,
                operands: recording.operands(),
                may_block: recording.may_block.get(),
                plain_chain: !branched && recording.is_plain_chain(),
                branched,
            })
        });
        drop(self);
        allocator::collect();
        recorded
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        drop(with_slot(Cell::take).map(Open::close));
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").finish_non_exhaustive()
    }
}
