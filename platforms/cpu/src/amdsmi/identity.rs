//! What a GPU is, and its memory.

use std::ffi::{c_char, c_uint};

use amdsmi_sys::*;
use rocm_core::Export;

use super::{Class, Gpu, Handle, Result, Status, fields, number, set_text, version};
use crate::engine::memory;
use crate::entry::{Failure, put_text};
use crate::hip::properties;

/// The PCI device ID of every Instinct. The other GPUs have none.
const INSTINCT_ID: u16 = 0x74A1;

pub(super) fn exports() -> Vec<Export> {
    let kept = entries!(amdsmi_sys:
        amdsmi_get_gpu_device_bdf, amdsmi_get_gpu_device_uuid, amdsmi_get_gpu_asic_info,
        amdsmi_get_gpu_board_info, amdsmi_get_gpu_vbios_info, amdsmi_get_gpu_driver_info,
        amdsmi_get_gpu_kfd_info, amdsmi_get_gpu_memory_partition, amdsmi_get_gpu_bdf_id,
        amdsmi_get_gpu_vram_info, amdsmi_get_gpu_memory_total, amdsmi_get_gpu_memory_usage,
        amdsmi_get_gpu_id, amdsmi_get_gpu_revision, amdsmi_get_gpu_vendor_name,
        amdsmi_get_gpu_subsystem_name,
    );
    if version().0 >= 29 {
        return kept;
    }
    let deprecated =
        entries!(amdsmi_sys: amdsmi_get_gpu_compute_partition, amdsmi_get_gpu_vram_vendor);
    [kept, deprecated].concat()
}

/// Stores one string about one GPU.
///
/// # Safety
/// `out` is null or has room for `capacity` bytes.
unsafe fn string(
    gpu: Handle,
    (out, capacity): (*mut c_char, usize),
    make: impl FnOnce(Gpu) -> Result<&'static str>,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { put_text(out, capacity, make(gpu)?) }?)
}

fn vram_vendor(gpu: Gpu) -> &'static str {
    gpu.only(Class::Integrated).map_or("HOST", |()| "UNKNOWN")
}

unsafe fn amdsmi_get_gpu_bdf_id(gpu: Handle, out: *mut u64) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, |gpu| Ok(gpu.address())) }
}

unsafe fn amdsmi_get_gpu_id(gpu: Handle, out: *mut u16) -> Result {
    let read = |gpu: Gpu| Ok(gpu.only(Class::Instinct).map_or(u16::MAX, |()| INSTINCT_ID));
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_revision(gpu: Handle, out: *mut u16) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, |_| Ok(1)) }
}

unsafe fn amdsmi_get_gpu_vendor_name(gpu: Handle, out: *mut c_char, capacity: usize) -> Result {
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { string(gpu, (out, capacity), |_| Ok("rocm-cpu")) }
}

unsafe fn amdsmi_get_gpu_subsystem_name(gpu: Handle, out: *mut c_char, capacity: usize) -> Result {
    // A product that the list of PCI IDs lacks is named by its ID.
    let read = |gpu: Gpu| {
        Ok(gpu
            .only(Class::Integrated)
            .map_or("CPU board", |()| "0x0124"))
    };
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { string(gpu, (out, capacity), read) }
}

unsafe fn amdsmi_get_gpu_vram_vendor(gpu: Handle, out: *mut c_char, capacity: u32) -> Result {
    let (buffer, read) = ((out, capacity as usize), |gpu| Ok(vram_vendor(gpu)));
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { string(gpu, buffer, read) }
}

unsafe fn amdsmi_get_gpu_device_bdf(gpu: Handle, out: *mut amdsmi_bdf_t) -> Result {
    let read = |gpu: Gpu| {
        Ok(amdsmi_bdf_t {
            as_uint: gpu.address(),
        })
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_device_uuid(
    gpu: Handle,
    capacity: *mut c_uint,
    out: *mut c_char,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    // SAFETY: the caller passes the capacity.
    let capacity = unsafe { capacity.as_ref() }.filter(|&&capacity| capacity >= 38);
    let capacity = *capacity.ok_or(Failure::InvalidPointer)? as usize;
    let uuid = format!("00000000-0000-1000-8000-{:012x}", gpu.0);
    // SAFETY: the caller passes a buffer of that capacity.
    Ok(unsafe { put_text(out, capacity, &uuid) }?)
}

unsafe fn amdsmi_get_gpu_asic_info(gpu: Handle, whole: *mut amdsmi_asic_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, whole) }?;
    let (processor, is_module) = (gpu.pose().processor(), gpu.class() == Class::Instinct);
    let digits = u64::from_str_radix(processor.trim_start_matches("gfx"), 16);
    set_text(
        &mut out.market_name,
        &format!("CPU device posing as {processor}"),
    );
    set_text(&mut out.vendor_name, "rocm-cpu");
    set_text(
        &mut out.asic_serial,
        if is_module {
            "0x1234"
        } else {
            "ffffffffffffffff"
        },
    );
    (out.vendor_id, out.rev_id) = (0x1002, 1);
    out.device_id = if is_module {
        INSTINCT_ID.into()
    } else {
        u64::MAX
    };
    out.oam_id = if is_module { gpu.0 as u32 } else { 0xFFFF };
    out.num_of_compute_units = properties(gpu.0).multiProcessorCount as u32;
    out.target_graphics_version = digits.unwrap_or(u64::MAX);
    if let (26, 1..=3, _) = version() {
        // SAFETY: in these versions the struct has 904 bytes.
        unsafe { whole.cast::<u8>().add(896).write_bytes(0, 8) };
    }
    Ok(())
}

unsafe fn amdsmi_get_gpu_board_info(gpu: Handle, out: *mut amdsmi_board_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    set_text(&mut out.product_name, "CPU board");
    set_text(&mut out.model_number, "N/A");
    set_text(&mut out.product_serial, &format!("board-{}", gpu.0));
    Ok(())
}

unsafe fn amdsmi_get_gpu_vbios_info(gpu: Handle, out: *mut amdsmi_vbios_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (_, out) = unsafe { fields(gpu, out) }?;
    set_text(&mut out.version, "022.040");
    set_text(&mut out.part_number, "113-CPU");
    Ok(())
}

unsafe fn amdsmi_get_gpu_driver_info(gpu: Handle, out: *mut amdsmi_driver_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (_, out) = unsafe { fields(gpu, out) }?;
    set_text(&mut out.driver_version, env!("CARGO_PKG_VERSION"));
    Ok(())
}

unsafe fn amdsmi_get_gpu_kfd_info(gpu: Handle, out: *mut amdsmi_kfd_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    out.current_partition_id = gpu.only(Class::Instinct).map_or(u32::MAX, |()| 0);
    Ok(())
}

unsafe fn amdsmi_get_gpu_compute_partition(gpu: Handle, out: *mut c_char, capacity: u32) -> Result {
    let buffer = (out, capacity as usize);
    let read = |gpu: Gpu| gpu.only(Class::Instinct).map(|()| "SPX");
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { string(gpu, buffer, read) }
}

unsafe fn amdsmi_get_gpu_memory_partition(gpu: Handle, out: *mut c_char, capacity: u32) -> Result {
    let buffer = (out, capacity as usize);
    let read = |gpu: Gpu| gpu.only(Class::Instinct).map(|()| "NPS1");
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { string(gpu, buffer, read) }
}

unsafe fn amdsmi_get_gpu_vram_info(gpu: Handle, out: *mut amdsmi_vram_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    let (kind, bits, gigabytes) = match gpu.class() {
        Class::Instinct => (4, 8192, 5300),
        Class::Radeon => (22, 256, u64::MAX),
        Class::Integrated => (0, u32::MAX, u64::MAX),
    };
    set_text(&mut out.vram_vendor, vram_vendor(gpu));
    out.vram_type = amdsmi_vram_type_t(kind);
    (out.vram_bit_width, out.vram_max_bandwidth) = (bits, gigabytes);
    Ok(())
}

unsafe fn amdsmi_get_gpu_memory_total(
    gpu: Handle,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Result {
    let read = |gpu: Gpu| match kind.0 {
        0 => Ok(gpu.pose().memory as u64),
        1 => Ok(gpu.pose().memory.min(256 << 20) as u64),
        2 => Ok(8 << 30),
        _ => Err(Status::AMDSMI_STATUS_INVAL),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_memory_usage(
    gpu: Handle,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Result {
    let read = |gpu: Gpu| match kind.0 {
        0 => Ok(memory::used(gpu.0) as u64),
        1 | 2 => Ok(0),
        _ => Err(Status::AMDSMI_STATUS_INVAL),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}
