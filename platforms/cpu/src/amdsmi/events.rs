//! The queue of events.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_int;
use std::sync::Mutex;

use amdsmi_sys::{amdsmi_evt_notification_data_t, amdsmi_evt_notification_type_t};
use rocm_core::Export;

use super::{Gpu, Handle, Result, Status, put_list, require_layout, set_text};
use crate::lock;
use crate::report::{ReportKind, report};

#[derive(Default)]
struct Queue {
    mask: u64,
    events: VecDeque<(u32, String)>,
}

/// The open queues, by HIP's ordinal.
static QUEUES: Mutex<BTreeMap<usize, Queue>> = Mutex::new(BTreeMap::new());

pub(super) fn exports() -> Vec<Export> {
    entries!(amdsmi_sys:
        amdsmi_init_gpu_event_notification, amdsmi_set_gpu_event_notification_mask,
        amdsmi_stop_gpu_event_notification, amdsmi_get_gpu_event_notification,
    )
}

/// Makes an event happen on the device that HIP numbers `device`, and says whether anything was
/// listening for it. `kind` is the driver's number for it: 1 is a memory fault.
pub fn send_event(device: usize, kind: u32, message: &str) -> bool {
    let bit = 1u64.checked_shl(kind.wrapping_sub(1)).unwrap_or(0);
    let mut queues = lock(&QUEUES);
    let queue = queues
        .get_mut(&device)
        .filter(|queue| queue.mask & bit != 0);
    queue
        .map(|queue| queue.events.push_back((kind, message.to_owned())))
        .is_some()
}

fn amdsmi_init_gpu_event_notification(gpu: Handle) -> Result {
    let gpu = Gpu::of(gpu)?;
    if lock(&QUEUES).insert(gpu.0, Queue::default()).is_some() {
        report(ReportKind::Misuse, "this GPU's queue is open already");
    }
    Ok(())
}

fn amdsmi_set_gpu_event_notification_mask(gpu: Handle, mask: u64) -> Result {
    let gpu = Gpu::of(gpu)?;
    let mut queues = lock(&QUEUES);
    queues
        .get_mut(&gpu.0)
        .ok_or(Status::AMDSMI_STATUS_INIT_ERROR)?
        .mask = mask;
    Ok(())
}

fn amdsmi_stop_gpu_event_notification(gpu: Handle) -> Result {
    let gpu = Gpu::of(gpu)?;
    if lock(&QUEUES).remove(&gpu.0).is_none() {
        report(ReportKind::Misuse, "this GPU's queue is not open");
    }
    Ok(())
}

/// Gives one event at most, and never waits.
unsafe fn amdsmi_get_gpu_event_notification(
    _milliseconds: c_int,
    count: *mut u32,
    out: *mut amdsmi_evt_notification_data_t,
) -> Result {
    require_layout()?;
    let next = lock(&QUEUES).iter_mut().find_map(|(&device, queue)| {
        let (kind, message) = queue.events.pop_front()?;
        let mut event = amdsmi_evt_notification_data_t {
            processor_handle: Gpu(device).handle(),
            event: amdsmi_evt_notification_type_t(kind),
            message: [0; _],
        };
        set_text(&mut event.message, &message);
        Some(event)
    });
    // SAFETY: the caller passes a capacity and room for it.
    unsafe { put_list(count, out, next.as_slice()) }?;
    next.map(drop).ok_or(Status::AMDSMI_STATUS_NO_DATA)
}
