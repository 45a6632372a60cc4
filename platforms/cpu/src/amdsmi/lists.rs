//! Processes and bad pages.

use std::sync::Mutex;

use amdsmi_sys::*;
use rocm_core::Export;

use super::{Class, Gpu, Handle, Result, Status, number, put_list, require_layout, set_text};
use crate::engine::memory;
use crate::entry::put;
use crate::lock;

/// Each with its GPU.
static PROCESSES: Mutex<Vec<(Gpu, amdsmi_proc_info_t)>> = Mutex::new(Vec::new());
/// The GPU of each.
static BAD_PAGES: Mutex<Vec<Gpu>> = Mutex::new(Vec::new());

pub(super) fn exports() -> Vec<Export> {
    entries!(amdsmi_sys:
        amdsmi_get_gpu_process_list, amdsmi_get_gpu_memory_reserved_pages,
        amdsmi_get_gpu_bad_page_threshold,
    )
}

/// Lists another process as holding `vram` bytes on the device that HIP numbers `device`.
///
/// This process is listed while it holds any.
pub fn add_process(device: usize, pid: u32, name: &str, vram: u64) {
    lock(&PROCESSES).push((Gpu(device), process(pid, name, vram)));
}

/// Gives the Instinct that HIP numbers `device` more bad pages. They are numbered from 0, and are
/// retired, pending and unretirable in turn.
pub fn add_bad_pages(device: usize, count: usize) {
    lock(&BAD_PAGES).extend(std::iter::repeat_n(Gpu(device), count));
}

fn process(pid: u32, name: &str, vram: u64) -> amdsmi_proc_info_t {
    let mut process = amdsmi_proc_info_t {
        pid,
        mem: vram,
        cu_occupancy: u32::MAX,
        ..Default::default()
    };
    process.memory_usage.vram_mem = vram;
    set_text(&mut process.name, name);
    process
}

unsafe fn amdsmi_get_gpu_process_list(
    gpu: Handle,
    count: *mut u32,
    out: *mut amdsmi_proc_info_t,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    require_layout()?;
    let used = memory::used(gpu.0) as u64;
    let own = (used != 0).then(|| process(std::process::id(), "this process", used));
    let others = lock(&PROCESSES);
    let others = others.iter().filter(|it| it.0 == gpu).map(|it| it.1);
    let all = Vec::from_iter(own.into_iter().chain(others));
    // SAFETY: the caller passes a capacity and room for it.
    unsafe {
        put_list(count, out, &all)?;
        if (*count as usize) < all.len() {
            // The count is then larger than the capacity.
            put(count, all.len() as u32)?;
            return Err(Status::AMDSMI_STATUS_OUT_OF_RESOURCES);
        }
    }
    Ok(())
}

unsafe fn amdsmi_get_gpu_memory_reserved_pages(
    gpu: Handle,
    count: *mut u32,
    out: *mut amdsmi_retired_page_record_t,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    require_layout()?;
    gpu.only(Class::Instinct)?;
    let total = lock(&BAD_PAGES).iter().filter(|&&it| it == gpu).count() as u32;
    let pages = Vec::from_iter((0..total).map(|page| amdsmi_retired_page_record_t {
        page_address: page.into(),
        page_size: 4096,
        status: amdsmi_memory_page_status_t(page % 3),
    }));
    // SAFETY: the caller passes a capacity and room for it.
    match unsafe { put_list(count, out, &pages).map(|()| *count) }? < total {
        true => Err(Status::AMDSMI_STATUS_INSUFFICIENT_SIZE),
        false => Ok(()),
    }
}

unsafe fn amdsmi_get_gpu_bad_page_threshold(gpu: Handle, out: *mut u32) -> Result {
    let read = |gpu: Gpu| gpu.only(Class::Instinct).map(|()| 128);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}
