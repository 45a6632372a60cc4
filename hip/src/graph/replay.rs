//! Graphs that own what they captured.

use std::ffi::CString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys as sys;

use super::Capture;
use super::capture::Recorded;
use crate::order::{Access, Mode};
use crate::queue::RawEvent;
use crate::queue::guards::refuse_during_capture;
use crate::runtime::{Handle, output, thread};
use crate::sync::Lock;
use crate::work::{Object, Resource};
use crate::{Device, Error, ErrorKind, Event, Result, Stream, call};

/// Recorded work that one call replays, from [`Stream::capture`].
///
/// It owns every buffer, kernel and plan that the work uses, so those may be dropped. A replay
/// is ordered with other work on its buffers like any other call.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let mut input = stream.zeros::<u32>(2)?;
/// let mut output = stream.zeros::<u32>(2)?;
/// let graph = stream.capture(|| stream.copy(&input, &mut output))?;
///
/// stream.upload_into(&[4, 5], &mut input)?;
/// drop(input);
/// graph.replay(&stream)?;
/// assert_eq!(stream.download(&output)?, [4, 5]);
/// # Ok(()) }
/// ```
#[doc(alias = "hipGraph_t", alias = "hipGraphExec_t")]
pub struct Graph {
    exec: Resource<Object<sys::hipGraphExec>>,
    /// Its operands end with `exec`, so that replays follow each other.
    recorded: Recorded,
    home: Option<Home>,
    replayed: AtomicBool,
    /// Whether a failed update may have changed some of `exec`'s nodes.
    is_half_updated: bool,
    /// HIP's graph objects are not thread-safe.
    lock: Lock<()>,
}

/// Where a graph with branches is launched. Some releases of HIP 7 run those on the stream of the
/// first launch, whichever a later one names, and even after that stream is destroyed.
struct Home {
    stream: Stream,
    /// Some also recurse along the branches at each launch.
    nodes: usize,
}

/// Runs `work` with stack enough for HIP, which recurses once per node along a graph's paths.
fn with_stack_for<R: Send>(nodes: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    if nodes <= 256 {
        return work();
    }
    // HIP 7.2.4 takes 336 bytes per node.
    thread::with_stack((2 << 20) + (nodes << 10), work)
}

impl Graph {
    pub(super) fn instantiate(recorded: Recorded) -> Result<Self> {
        let (device, graph) = (recorded.graph.device(), &*recorded.graph);
        let no_array = std::ptr::null_mut();
        // SAFETY: the graph is alive, and without an array the call writes only the count.
        let nodes =
            unsafe { output(|out| call!(sys::hipGraphGetNodes(graph.as_raw(), no_array, out))) }?;
        let exec = Resource::create(&device, "instantiating a graph", || {
            with_stack_for(nodes, move || {
                device.make_current()?;
                // SAFETY: the graph is alive, and the two functions are a pair.
                unsafe {
                    let create =
                        |out| call!(sys::hipGraphInstantiateWithFlags(out, graph.as_raw(), 0));
                    Object::new(create, &sys::hipGraphExecDestroy)
                }
            })
        })?;
        let home = recorded.branched.then(|| device.new_stream()).transpose()?;
        let home = home.map(|stream| Home { stream, nodes });
        Ok(Self::assemble(exec, recorded, home))
    }

    fn assemble(
        exec: Resource<Object<sys::hipGraphExec>>,
        mut recorded: Recorded,
        home: Option<Home>,
    ) -> Self {
        recorded.operands.push((
            Arc::clone(&recorded.graph.tracker),
            Access::whole(Mode::Read),
        ));
        recorded
            .operands
            .push((Arc::clone(&exec.tracker), Access::whole(Mode::Write)));
        Self {
            exec,
            recorded,
            home,
            replayed: AtomicBool::new(false),
            is_half_updated: false,
            lock: Lock::new("the graph", ()),
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.exec.device()
    }

    /// Queues the recorded work on `stream`. Branches run at the default priority.
    ///
    /// # Errors
    /// If the stream is of another device, during capture, or while the host holds a guard to
    /// pinned or managed memory that conflicts with the work.
    #[doc(alias = "hipGraphLaunch")]
    pub fn replay(&self, stream: &Stream) -> Result<()> {
        thread::enter()?;
        if self.is_half_updated {
            let message = "the graph's last update failed halfway";
            return Err(Error::new(ErrorKind::Capture, message).with_hint("update it again"));
        }
        self.exec.tracker.check_reachable(stream.device())?;
        let _locked = self.lock.lock()?;
        let Some(Home { stream: home, .. }) = &self.home else {
            return self.launch(stream, None);
        };
        refuse_during_capture("replaying a graph")?;
        self.launch(home, Some(stream.record_with(RawEvent::UNTIMED)?))?;
        let done = home.record_with(RawEvent::UNTIMED)?;
        let mut work = stream.submit()?;
        if self.recorded.may_block {
            work.may_block()?;
        }
        work.wait(&done.timeline, &done.mark)
    }

    /// The caller holds the graph's lock.
    fn launch(&self, stream: &Stream, after: Option<Event>) -> Result<()> {
        let Recorded {
            id,
            operands,
            may_block,
            ..
        } = &self.recorded;
        let mut work = loop {
            let mut work = stream.submit()?;
            if *may_block && !work.is_captured() {
                work.may_block()?;
            }
            let Some(conflict) = work.declare_replay(*id, operands)? else {
                break work;
            };
            drop(work);
            conflict.await_published()?;
        };
        // Only now, so that a refused replay does not hold up the next.
        if let Some(event) = after {
            work.wait(&event.timeline, &event.mark)?;
        }
        let (exec, raw) = (&*self.exec, Handle::new(work.raw_stream()));
        // SAFETY: the graph and all that it uses are alive and ordered by the submission.
        let launch = move || unsafe { call!(sys::hipGraphLaunch(exec.as_raw(), raw.get())) };
        match &self.home {
            Some(home) => with_stack_for(home.nodes, || {
                stream.device().make_current()?;
                launch()
            }),
            None => launch(),
        }?;
        if !self.replayed.load(Ordering::Relaxed) {
            operands
                .iter()
                .for_each(|(tracker, _)| tracker.note_replayed());
            self.replayed.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Replaces the recorded work with what `work` queues, after waiting for earlier replays.
    ///
    /// This is cheaper than a new capture if only buffers and arguments differ, and the work is on
    /// one stream, with no strided copy or collective. Any other is accepted too, at the full cost.
    ///
    /// # Errors
    /// As for [`Stream::capture`], or if the stream is of another device. If `work` fails, the
    /// graph is unchanged. After a later failure, replays may be refused until an update succeeds.
    #[doc(alias = "hipGraphExecUpdate")]
    pub fn update(&mut self, stream: &Stream, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.exec.tracker.check_reachable(stream.device())?;
        let capture = Capture::begin(stream)?;
        work()?;
        let recorded = capture.into_recorded()?;
        self.exec.wait()?;
        let in_place = !self.is_half_updated && self.recorded.plain_chain && recorded.plain_chain;
        *self = match in_place && self.update_in_place(&recorded) {
            true => Self::assemble(self.exec.clone(), recorded, None),
            false => Self::instantiate(recorded)?,
        };
        Ok(())
    }

    /// Says whether HIP has given the idle executable all the arguments of `recorded`.
    fn update_in_place(&mut self, recorded: &Recorded) -> bool {
        self.is_half_updated = true;
        let (exec, graph) = (self.as_raw(), recorded.graph.as_raw());
        let (mut node, mut outcome) = (std::ptr::null_mut(), sys::hipGraphExecUpdateResult(0));
        let (node, outcome) = (&raw mut node, &raw mut outcome);
        // SAFETY: both graphs are alive and ours alone, and no replay is in flight.
        unsafe { call!(sys::hipGraphExecUpdate(exec, graph, node, outcome)) }.is_ok()
    }

    /// The number of kernels, copies and other nodes in it. An empty node joins work that
    /// starts or ends on several streams at once, and counts too.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipGraphGetNodes")]
    pub fn node_count(&self) -> Result<usize> {
        thread::enter()?;
        let _locked = self.lock.lock()?;
        let graph = self.as_raw_graph();
        // SAFETY: the graph is alive, and without an array the call writes only the count.
        unsafe { output(|out| call!(sys::hipGraphGetNodes(graph, std::ptr::null_mut(), out))) }
    }

    /// Writes its nodes and edges to a file, in Graphviz's DOT language.
    ///
    /// # Errors
    /// If the file cannot be written.
    #[doc(alias = "hipGraphDebugDotPrint")]
    pub fn write_dot(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let failed =
            |error: Error| error.context(format_args!("writing a graph to {}", path.display()));
        let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| {
            failed(Error::new(
                ErrorKind::InvalidArgument,
                "the path contains NUL",
            ))
        })?;
        thread::enter()?;
        // HIP does not say why a file cannot be written.
        std::fs::File::create(path)
            .map_err(|cause| failed(Error::caused_by(ErrorKind::Io, cause)))?;
        let _locked = self.lock.lock()?;
        // SAFETY: the graph is alive, and the name ends in NUL.
        unsafe {
            call!(sys::hipGraphDebugDotPrint(
                self.as_raw_graph(),
                name.as_ptr(),
                0
            ))
        }
        .map_err(failed)
    }

    /// The executable graph, valid until this is dropped or updated. A launch by C code is
    /// not ordered with other work.
    pub fn as_raw(&self) -> sys::hipGraphExec_t {
        self.exec.as_raw()
    }

    /// The graph that was captured, valid until this is dropped or updated.
    pub fn as_raw_graph(&self) -> sys::hipGraph_t {
        self.recorded.graph.as_raw()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "graph {:?} on {}", self.as_raw(), self.device())
    }
}
