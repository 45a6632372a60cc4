//! Capturing work, and replaying it.

use std::cell::RefCell;
use std::sync::Arc;

use hip::{Capture, Error, ErrorKind, Graph};

use super::CudaStream;
use crate::driver::result::{DriverError, Result};
use crate::driver::sys::{self, CUgraphInstantiate_flags, CUresult, CUstreamCaptureStatus};
use crate::status::WithStatus;
use crate::status::{invalid, local};

thread_local! {
    static OPEN: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

/// Recorded work. It owns every slice, kernel and plan that the work uses.
#[derive(Debug)]
pub struct CudaGraph {
    inner: Graph,
    stream: Arc<CudaStream>,
}

impl CudaStream {
    /// Starts to record all that the calling thread queues, on any stream of this device.
    pub fn begin_capture(&self, _mode: sys::CUstreamCaptureMode) -> Result {
        let capture = Capture::begin(self.checked()?).status()?;
        local(&OPEN, |open| open.replace(capture))
            .map(drop)
            .status()
    }

    /// Ends the calling thread's capture, on failure too, and gives its graph.
    pub fn end_capture(
        self: &Arc<Self>,
        flags: CUgraphInstantiate_flags,
    ) -> Result<Option<CudaGraph>> {
        let capture = local(&OPEN, Option::take).status()?.ok_or_else(|| {
            let cause = Error::new(ErrorKind::Capture, "this thread has not begun a capture");
            DriverError::new(CUresult::CUDA_ERROR_ILLEGAL_STATE, cause)
        })?;
        self.context().check_err()?;
        if flags.0 & CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH.0 != 0 {
            return Err(invalid("a graph cannot be made for a kernel to launch")).status();
        }
        Ok(Some(CudaGraph::from_hip(capture.end().status()?, self)))
    }

    /// Whether work that the calling thread queues is being recorded.
    pub fn capture_status(&self) -> Result<CUstreamCaptureStatus> {
        Ok(match hip::interop::is_capturing() {
            true => CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE,
            false => CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE,
        })
    }
}

impl CudaGraph {
    /// Takes over a graph of the `hip` crate, to launch it on `stream`.
    pub fn from_hip(graph: Graph, stream: &Arc<CudaStream>) -> Self {
        Self {
            inner: graph,
            stream: Arc::clone(stream),
        }
    }

    /// The same graph in the `hip` crate.
    pub fn as_hip(&self) -> &Graph {
        &self.inner
    }

    /// Queues the work on the stream that ended the capture.
    pub fn launch(&self) -> Result {
        self.inner.replay(self.stream.checked()?).status()
    }

    /// A hint, which is ignored: the first launch uploads it.
    pub fn upload(&self) -> Result {
        self.stream.context().check_err()
    }

    /// The HIP graph.
    pub fn cu_graph(&self) -> sys::CUgraph {
        self.inner.as_raw_graph()
    }

    /// The executable HIP graph.
    pub fn cu_graph_exec(&self) -> sys::CUgraphExec {
        self.inner.as_raw()
    }
}
