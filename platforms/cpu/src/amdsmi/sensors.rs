//! Activity, temperatures, power, clocks, throttling and error counts.

use amdsmi_sys::*;
use rocm_core::Export;

use super::{
    Class, Gpu, Handle, Result, Status, UNSUPPORTED, fields, number, require_layout, version,
};
use crate::entry::{Failure, put};

pub(super) fn exports() -> Vec<Export> {
    entries!(amdsmi_sys:
        amdsmi_get_gpu_activity, amdsmi_get_temp_metric, amdsmi_get_gpu_fan_rpms,
        amdsmi_get_power_info, amdsmi_get_power_cap_info, amdsmi_get_energy_count,
        amdsmi_get_clock_info, amdsmi_get_gpu_metrics_info, amdsmi_get_violation_status,
        amdsmi_get_gpu_ecc_enabled, amdsmi_get_gpu_ecc_count, amdsmi_get_gpu_busy_percent,
        amdsmi_get_vcn_busy_percent, amdsmi_get_gpu_volt_metric,
    )
}

/// The firmware's marker for a reading that it lacks.
const NONE: u32 = 0xFFFF;

unsafe fn amdsmi_get_gpu_activity(gpu: Handle, out: *mut amdsmi_engine_usage_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    (out.gfx_activity, out.umc_activity, out.mm_activity) = match gpu.class() {
        Class::Instinct => (87, 40, NONE),
        Class::Radeon => (87, 40, 0),
        Class::Integrated => (NONE, NONE, NONE),
    };
    Ok(())
}

unsafe fn amdsmi_get_gpu_busy_percent(gpu: Handle, out: *mut u32) -> Result {
    let read = |gpu: Gpu| Ok(gpu.only(Class::Integrated).map_or(87, |()| u32::MAX));
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_vcn_busy_percent(gpu: Handle, out: *mut u32) -> Result {
    let read = |gpu: Gpu| gpu.only(Class::Radeon).map(|()| 0);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_volt_metric(
    gpu: Handle,
    rail: amdsmi_voltage_type_t,
    metric: amdsmi_voltage_metric_t,
    out: *mut i64,
) -> Result {
    let read = |gpu: Gpu| match (gpu.class(), rail.0, metric.0) {
        (Class::Radeon, 0, 0) => Ok(900),
        _ => Err(UNSUPPORTED),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_temp_metric(
    gpu: Handle,
    sensor: amdsmi_temperature_type_t,
    metric: amdsmi_temperature_metric_t,
    out: *mut i64,
) -> Result {
    let read = |gpu: Gpu| {
        let now = match (gpu.class(), sensor.0) {
            (Class::Integrated, _) => return Ok(NONE.into()),
            (Class::Radeon, 0..=2) | (Class::Instinct, 1..=2) => 40 + i64::from(sensor.0),
            (Class::Instinct, 3..=6) if metric.0 == 0 => 40 + i64::from(sensor.0),
            _ => return Err(UNSUPPORTED),
        };
        match metric.0 {
            0 => Ok(now),
            5 => Ok(100),
            7 => Ok(110),
            _ => Err(UNSUPPORTED),
        }
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_fan_rpms(gpu: Handle, _fan: u32, out: *mut i64) -> Result {
    let read = |gpu: Gpu| gpu.only(Class::Radeon).map(|()| 1200);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_power_info(gpu: Handle, out: *mut amdsmi_power_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    // Version 26.0 widens the firmware's marker with zeros, and later ones with ones.
    let (narrow, wide) = match version() {
        (26, 0, _) => (NONE, NONE.into()),
        _ => (u32::MAX, u64::MAX),
    };
    (
        out.socket_power,
        out.current_socket_power,
        out.average_socket_power,
    ) = match gpu.class() {
        Class::Instinct => (550, 550, narrow),
        Class::Radeon => (210, narrow, 210),
        Class::Integrated => (wide, narrow, narrow),
    };
    [out.gfx_voltage, out.soc_voltage, out.mem_voltage] = gpu
        .only(Class::Radeon)
        .map_or([wide; 3], |()| [900, 800, 1350]);
    Ok(())
}

unsafe fn amdsmi_get_power_cap_info(
    gpu: Handle,
    _sensor: u32,
    out: *mut amdsmi_power_cap_info_t,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    *out = amdsmi_power_cap_info_t::default();
    match gpu.class() {
        Class::Instinct => {
            (out.power_cap, out.default_power_cap, out.max_power_cap) =
                (700_000_000, 725_000_000, 750_000_000)
        }
        Class::Radeon => out.power_cap = 304_500_000,
        Class::Integrated => return Err(UNSUPPORTED),
    }
    Ok(())
}

unsafe fn amdsmi_get_energy_count(
    gpu: Handle,
    count: *mut u64,
    microjoules: *mut f32,
    time: *mut u64,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    // SAFETY: the caller passes a place for each result.
    unsafe {
        put(
            count,
            gpu.only(Class::Instinct).map_or(u64::MAX, |()| 4_000_000),
        )?;
        put(microjoules, 15.25)?;
        Ok(put(time, 0)?)
    }
}

unsafe fn amdsmi_get_clock_info(
    gpu: Handle,
    clock: amdsmi_clk_type_t,
    out: *mut amdsmi_clk_info_t,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    (out.clk, out.min_clk, out.max_clk) = match (gpu.class(), clock.0) {
        (Class::Integrated, _) => return Err(UNSUPPORTED),
        (_, 0) => (1900, 500, 2100),
        (_, 1) => (u32::MAX, 1200, 1800),
        (_, 3) => (1000, 400, 1100),
        (_, 4) => (1300, 900, 1300),
        (_, 6) => (NONE, 600, 1500),
        (_, 8) => (NONE, 700, 1400),
        _ => return Err(Status::AMDSMI_STATUS_INVAL),
    };
    Ok(())
}

unsafe fn amdsmi_get_gpu_metrics_info(gpu: Handle, out: *mut amdsmi_gpu_metrics_t) -> Result {
    let gpu = Gpu::of(gpu)?;
    require_layout()?;
    let (size, reasons) = match version() {
        (26, 0..=3, _) => (4544, 112),
        (26, ..) => (4720, 112),
        _ => (4736, 120),
    };
    if out.is_null() {
        return Err(Failure::InvalidPointer.into());
    }
    // SAFETY: the caller passes a table of this version's size.
    let table = unsafe { std::slice::from_raw_parts_mut(out.cast::<u8>(), size) };
    table.fill(0xFF);
    if gpu.class() == Class::Radeon {
        table[68..][..4].copy_from_slice(&1u32.to_ne_bytes());
        // The hotspot is too hot.
        table[reasons..][..8].copy_from_slice(&(1u64 << 36).to_ne_bytes());
    }
    Ok(())
}

unsafe fn amdsmi_get_violation_status(gpu: Handle, out: *mut amdsmi_violation_status_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    gpu.only(Class::Instinct)?;
    out.acc_counter = 1000;
    (
        out.active_prochot_thrm,
        out.per_prochot_thrm,
        out.acc_prochot_thrm,
    ) = (0, 0, 1);
    (out.active_ppt_pwr, out.per_ppt_pwr, out.acc_ppt_pwr) = (1, 25, 250);
    (
        out.active_socket_thrm,
        out.per_socket_thrm,
        out.acc_socket_thrm,
    ) = (0, 0, 3);
    (out.active_vr_thrm, out.per_vr_thrm, out.acc_vr_thrm) = (0, 0, 4);
    (out.active_hbm_thrm, out.per_hbm_thrm, out.acc_hbm_thrm) = (0, 0, 5);
    out.active_low_utilization[0][1] = 1;
    out.per_low_utilization[0][1] = 60;
    out.acc_low_utilization[0][1] = 600;
    Ok(())
}

unsafe fn amdsmi_get_gpu_ecc_enabled(gpu: Handle, out: *mut u64) -> Result {
    let read = |gpu: Gpu| gpu.only(Class::Instinct).map(|()| 0b1_0101);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_ecc_count(
    gpu: Handle,
    block: amdsmi_gpu_block_t,
    out: *mut amdsmi_error_count_t,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    gpu.only(Class::Instinct)?;
    match block.0 {
        1 => {
            (
                out.correctable_count,
                out.uncorrectable_count,
                out.deferred_count,
            ) = (3, 1, 2)
        }
        4 => (out.correctable_count, out.uncorrectable_count) = (0, 0),
        _ => return Err(UNSUPPORTED),
    }
    Ok(())
}
