//! The driver's notices of faults, resets and the like.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::layout::Layout;
use crate::sys::amdsmi_evt_notification_type_t as Raw;
use crate::vendor::{call, read, text};
use crate::{Error, ErrorKind, Gpu, Result};

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $raw:ident,)*) => {
        /// Something that the driver gives notice of.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[doc(alias = "amdsmi_evt_notification_type_t")]
        pub enum EventKind {
            $($(#[$doc])* $name,)*
        }

        impl EventKind {
            /// Every kind.
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            fn raw(self) -> Raw {
                match self {
                    $(Self::$name => Raw::$raw,)*
                }
            }
        }
    };
}

kinds! {
    /// A kernel touched memory that it may not.
    MemoryFault = AMDSMI_EVT_NOTIF_VMFAULT,
    /// The GPU was slowed for its temperature.
    ThermalThrottle = AMDSMI_EVT_NOTIF_THERMAL_THROTTLE,
    /// The GPU is about to be reset.
    BeforeReset = AMDSMI_EVT_NOTIF_GPU_PRE_RESET,
    /// The GPU has been reset.
    AfterReset = AMDSMI_EVT_NOTIF_GPU_POST_RESET,
    /// Managed memory began to move.
    MigrationStart = AMDSMI_EVT_NOTIF_MIGRATE_START,
    /// Managed memory has moved.
    MigrationEnd = AMDSMI_EVT_NOTIF_MIGRATE_END,
    /// The driver began to serve a page fault.
    PageFaultStart = AMDSMI_EVT_NOTIF_PAGE_FAULT_START,
    /// The driver has served a page fault.
    PageFaultEnd = AMDSMI_EVT_NOTIF_PAGE_FAULT_END,
    /// A process's queues were taken off the GPU.
    QueueEviction = AMDSMI_EVT_NOTIF_QUEUE_EVICTION,
    /// A process's queues were put back.
    QueueRestore = AMDSMI_EVT_NOTIF_QUEUE_RESTORE,
    /// Memory was unmapped from the GPU.
    Unmap = AMDSMI_EVT_NOTIF_UNMAP_FROM_GPU,
    /// A process began to use the GPU.
    ProcessStart = AMDSMI_EVT_NOTIF_PROCESS_START,
    /// A process has stopped using the GPU.
    ProcessEnd = AMDSMI_EVT_NOTIF_PROCESS_END,
}

/// One notice from the driver.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Where it happened.
    pub gpu: Gpu,
    /// What happened.
    pub kind: EventKind,
    /// The driver's details.
    pub message: Option<String>,
}

static LISTENING: AtomicBool = AtomicBool::new(false);

/// Collects events until it is dropped. AMD SMI has one queue, so a process has one at a time.
///
/// ```
/// use std::time::Duration;
/// use amdsmi::{EventKind, Gpu, Listener};
///
/// # fn main() -> amdsmi::Result<()> {
/// # amdsmi::platform::allow_cpu_fallback();
/// let mut listener = Listener::new(&Gpu::all()?, &[EventKind::BeforeReset])?;
/// while let Some(event) = listener.wait(Duration::from_millis(20))? {
///     println!("{} is being reset", event.gpu);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Listener {
    gpus: Vec<Gpu>,
}

impl Listener {
    /// Starts to collect events of these kinds on these GPUs.
    ///
    /// # Errors
    /// If a list is empty, another listener lives ([`ErrorKind::Busy`]), the driver has no events,
    /// or AMD SMI's [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_init_gpu_event_notification")]
    pub fn new(gpus: &[Gpu], kinds: &[EventKind]) -> Result<Self> {
        if gpus.is_empty() || kinds.is_empty() {
            let message = "a listener needs at least one GPU and one kind of event";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Layout::installed()?;
        if LISTENING.swap(true, Ordering::Acquire) {
            return Err(
                Error::new(ErrorKind::Busy, "this process has a listener already")
                    .with_hint("drop it, and make one for all the GPUs and kinds"),
            );
        }
        let mut listener = Self { gpus: Vec::new() };
        let mask = (kinds.iter()).fold(0, |mask, kind| mask | (1 << (kind.raw().0 - 1)));
        for gpu in gpus {
            let added = listener.add(gpu, mask);
            added.map_err(|error| error.context(format_args!("listening to {gpu}")))?;
        }
        Ok(listener)
    }

    fn add(&mut self, gpu: &Gpu, mask: u64) -> Result<()> {
        if !self.gpus.contains(gpu) {
            // SAFETY: the handle is valid.
            unsafe { call!(amdsmi_init_gpu_event_notification(gpu.as_raw())) }?;
            self.gpus.push(*gpu);
        }
        // SAFETY: the handle is valid, and its queue is open.
        unsafe { call!(amdsmi_set_gpu_event_notification_mask(gpu.as_raw(), mask)) }
    }

    /// The next event, or `None` if none comes within `timeout`.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_event_notification")]
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<Event>> {
        let start = Instant::now();
        loop {
            if let Some(event) = self.take()? {
                return Ok(Some(event));
            }
            // Waiting inside AMD SMI would hold up every other thread's readings.
            match timeout.checked_sub(start.elapsed()) {
                Some(left) => thread::sleep(left.min(Duration::from_millis(10))),
                None => return Ok(None),
            }
        }
    }

    fn take(&mut self) -> Result<Option<Event>> {
        let mut count = 1;
        // SAFETY: it stores at most `count` events.
        let raw = read(|out| unsafe {
            call!(amdsmi_get_gpu_event_notification(0, &raw mut count, out))
        })?;
        Ok(raw.filter(|_| count != 0).and_then(|raw| {
            Some(Event {
                gpu: *(self.gpus.iter()).find(|gpu| gpu.as_raw() == raw.processor_handle)?,
                kind: *EventKind::ALL.iter().find(|kind| kind.raw() == raw.event)?,
                message: text(&raw.message),
            })
        }))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        for gpu in &self.gpus {
            // SAFETY: the handle is valid, and its queue is open. Nothing can mend a failure.
            let _ = unsafe { call!(amdsmi_stop_gpu_event_notification(gpu.as_raw())) };
        }
        LISTENING.store(false, Ordering::Release);
    }
}
