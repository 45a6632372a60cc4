//! The processes that use a GPU.

use std::time::Duration;

use crate::vendor::{call, list, number, offered, text};
use crate::{Bytes, Gpu, Result, sys};

/// A process that computes on a GPU.
///
/// The driver hides the details of other users' processes, and AMD SMI then gives zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its ID on the host, which inside a container is not the one that it knows itself by.
    pub pid: u32,
    /// Its program.
    pub name: Option<String>,
    /// Its container.
    pub container: Option<String>,
    /// The GPU's own memory that it holds.
    pub vram: Option<Bytes>,
    /// The host's memory that it has mapped for the GPU.
    pub gtt: Option<Bytes>,
    /// The host's memory that it holds through the driver, not mapped for the GPU.
    pub host_memory: Option<Bytes>,
    /// How long it has used the graphics engine.
    pub graphics_time: Option<Duration>,
    /// How long it has used the video encoder.
    pub encoder_time: Option<Duration>,
    /// How many compute units it occupies now.
    pub compute_units: Option<u32>,
}

fn process(raw: &sys::amdsmi_proc_info_t) -> Process {
    Process {
        pid: raw.pid,
        name: text(&raw.name),
        container: text(&raw.container_name),
        vram: number(raw.memory_usage.vram_mem).map(Bytes),
        gtt: number(raw.memory_usage.gtt_mem).map(Bytes),
        host_memory: number(raw.memory_usage.cpu_mem).map(Bytes),
        graphics_time: number(raw.engine_usage.gfx).map(Duration::from_nanos),
        encoder_time: number(raw.engine_usage.enc).map(Duration::from_nanos),
        compute_units: number(raw.cu_occupancy),
    }
}

impl Gpu {
    /// The processes that compute on it.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_gpu_process_list")]
    pub fn processes(&self) -> Result<Option<Vec<Process>>> {
        // SAFETY: it stores at most `count` records, whatever it leaves in `count`.
        let records = list(|count, out| unsafe {
            call!(amdsmi_get_gpu_process_list(self.as_raw(), count, out))
        });
        let records = offered(records).map_err(|error| error.context(self))?;
        Ok(records.map(|records| records.iter().map(process).collect()))
    }
}
