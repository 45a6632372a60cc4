//! What a GPU is, and its memory.

use std::ffi::{c_char, c_uint};

use amdsmi_sys::*;
use rocm_core::{Export, exports};

use super::{Class, Gpu, Handle, Status, about, fields, number, set_text, version};
use crate::engine::memory;
use crate::entry::{Failure, put_text};
use crate::hip::properties;

pub(super) fn exports() -> Vec<Export> {
    exports!(amdsmi_sys:
        amdsmi_get_gpu_device_bdf, amdsmi_get_gpu_device_uuid, amdsmi_get_gpu_asic_info,
        amdsmi_get_gpu_board_info, amdsmi_get_gpu_vbios_info, amdsmi_get_gpu_driver_info,
        amdsmi_get_gpu_kfd_info, amdsmi_get_gpu_compute_partition, amdsmi_get_gpu_memory_partition,
        amdsmi_get_gpu_vram_info, amdsmi_get_gpu_memory_total, amdsmi_get_gpu_memory_usage,
    )
}

unsafe extern "C" fn amdsmi_get_gpu_device_bdf(gpu: Handle, out: *mut amdsmi_bdf_t) -> Status {
    let read = |gpu: Gpu| {
        Ok(amdsmi_bdf_t {
            as_uint: gpu.address(),
        })
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number("amdsmi_get_gpu_device_bdf", gpu, out, read) }
}

unsafe extern "C" fn amdsmi_get_gpu_device_uuid(
    gpu: Handle,
    capacity: *mut c_uint,
    out: *mut c_char,
) -> Status {
    about("amdsmi_get_gpu_device_uuid", gpu, |gpu| {
        // SAFETY: the caller passes the capacity.
        let capacity = unsafe { capacity.as_ref() }.filter(|&&capacity| capacity >= 38);
        let capacity = *capacity.ok_or(Failure::InvalidPointer)? as usize;
        let uuid = format!("00000000-0000-1000-8000-{:012x}", gpu.0);
        // SAFETY: the caller passes a buffer of that capacity.
        Ok(unsafe { put_text(out, capacity, &uuid) }?)
    })
}

unsafe extern "C" fn amdsmi_get_gpu_asic_info(gpu: Handle, out: *mut amdsmi_asic_info_t) -> Status {
    let fill = |gpu: Gpu, out: &mut amdsmi_asic_info_t| {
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
        (out.vendor_id, out.device_id, out.rev_id) = (0x1002, u64::MAX, 1);
        out.oam_id = if is_module { gpu.0 as u32 } else { 0xFFFF };
        out.num_of_compute_units = properties(gpu.0).multiProcessorCount as u32;
        out.target_graphics_version = digits.unwrap_or(u64::MAX);
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    let status = unsafe { fields("amdsmi_get_gpu_asic_info", gpu, out, fill) };
    if let (Status::AMDSMI_STATUS_SUCCESS, (26, 1..=3, _)) = (status, version()) {
        // SAFETY: in these versions the struct has 904 bytes.
        unsafe { out.cast::<u8>().add(896).write_bytes(0, 8) };
    }
    status
}

unsafe extern "C" fn amdsmi_get_gpu_board_info(
    gpu: Handle,
    out: *mut amdsmi_board_info_t,
) -> Status {
    let fill = |gpu: Gpu, out: &mut amdsmi_board_info_t| {
        set_text(&mut out.product_name, "CPU board");
        set_text(&mut out.model_number, "N/A");
        set_text(&mut out.product_serial, &format!("board-{}", gpu.0));
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { fields("amdsmi_get_gpu_board_info", gpu, out, fill) }
}

unsafe extern "C" fn amdsmi_get_gpu_vbios_info(
    gpu: Handle,
    out: *mut amdsmi_vbios_info_t,
) -> Status {
    let fill = |_, out: &mut amdsmi_vbios_info_t| {
        set_text(&mut out.version, "022.040");
        set_text(&mut out.part_number, "113-CPU");
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { fields("amdsmi_get_gpu_vbios_info", gpu, out, fill) }
}

unsafe extern "C" fn amdsmi_get_gpu_driver_info(
    gpu: Handle,
    out: *mut amdsmi_driver_info_t,
) -> Status {
    let fill = |_, out: &mut amdsmi_driver_info_t| {
        set_text(&mut out.driver_version, env!("CARGO_PKG_VERSION"));
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { fields("amdsmi_get_gpu_driver_info", gpu, out, fill) }
}

unsafe extern "C" fn amdsmi_get_gpu_kfd_info(gpu: Handle, out: *mut amdsmi_kfd_info_t) -> Status {
    let fill = |gpu: Gpu, out: &mut amdsmi_kfd_info_t| {
        out.current_partition_id = gpu.only(Class::Instinct).map_or(u32::MAX, |()| 0);
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { fields("amdsmi_get_gpu_kfd_info", gpu, out, fill) }
}

unsafe extern "C" fn amdsmi_get_gpu_compute_partition(
    gpu: Handle,
    out: *mut c_char,
    capacity: u32,
) -> Status {
    about("amdsmi_get_gpu_compute_partition", gpu, |gpu| {
        gpu.only(Class::Instinct)?;
        // SAFETY: the caller passes a buffer of that capacity.
        Ok(unsafe { put_text(out, capacity as usize, "SPX") }?)
    })
}

unsafe extern "C" fn amdsmi_get_gpu_memory_partition(
    gpu: Handle,
    out: *mut c_char,
    capacity: u32,
) -> Status {
    about("amdsmi_get_gpu_memory_partition", gpu, |gpu| {
        gpu.only(Class::Instinct)?;
        // SAFETY: the caller passes a buffer of that capacity.
        Ok(unsafe { put_text(out, capacity as usize, "NPS1") }?)
    })
}

unsafe extern "C" fn amdsmi_get_gpu_vram_info(gpu: Handle, out: *mut amdsmi_vram_info_t) -> Status {
    let fill = |gpu: Gpu, out: &mut amdsmi_vram_info_t| {
        let (kind, vendor, bits, gigabytes) = match gpu.class() {
            Class::Instinct => (4, "HOST", 8192, 5300),
            Class::Radeon => (22, "HOST", 256, u64::MAX),
            Class::Integrated => (0, "UNKNOWN", u32::MAX, u64::MAX),
        };
        set_text(&mut out.vram_vendor, vendor);
        out.vram_type = amdsmi_vram_type_t(kind);
        (out.vram_bit_width, out.vram_max_bandwidth) = (bits, gigabytes);
        Ok(())
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { fields("amdsmi_get_gpu_vram_info", gpu, out, fill) }
}

unsafe extern "C" fn amdsmi_get_gpu_memory_total(
    gpu: Handle,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Status {
    let read = |gpu: Gpu| match kind.0 {
        0 => Ok(gpu.pose().memory as u64),
        1 => Ok(gpu.pose().memory.min(256 << 20) as u64),
        2 => Ok(8 << 30),
        _ => Err(Status::AMDSMI_STATUS_INVAL),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number("amdsmi_get_gpu_memory_total", gpu, out, read) }
}

unsafe extern "C" fn amdsmi_get_gpu_memory_usage(
    gpu: Handle,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Status {
    let read = |gpu: Gpu| match kind.0 {
        0 => Ok(memory::used(gpu.0) as u64),
        1 | 2 => Ok(0),
        _ => Err(Status::AMDSMI_STATUS_INVAL),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number("amdsmi_get_gpu_memory_usage", gpu, out, read) }
}
