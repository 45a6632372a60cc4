//! Memory, activity, temperature, power and clocks.

use amdsmi_sys::{
    amdsmi_clk_info_t, amdsmi_clk_type_t, amdsmi_engine_usage_t, amdsmi_memory_type_t,
    amdsmi_power_cap_info_t, amdsmi_power_info_t, amdsmi_temperature_metric_t as Metric,
    amdsmi_temperature_type_t as Sensor,
};
use rocm_core::Export;

use super::nvml::*;
use super::{Outcome, Status, get, put};

const UNSUPPORTED: Status = Status::AMDSMI_STATUS_NOT_SUPPORTED;

pub(super) fn exports() -> Vec<Export> {
    entries!(amdsmi_sys:
        amdsmi_get_gpu_memory_total, amdsmi_get_gpu_memory_usage, amdsmi_get_gpu_activity,
        amdsmi_get_temp_metric, amdsmi_get_power_info, amdsmi_get_power_cap_info,
        amdsmi_get_energy_count, amdsmi_get_clock_info,
    )
}

/// The total, free and used bytes.
///
/// # Safety
/// `gpu` is a handle of NVML's.
unsafe fn memory(gpu: Device, kind: amdsmi_memory_type_t) -> Outcome<[u64; 3]> {
    if kind != amdsmi_memory_type_t::AMDSMI_MEM_TYPE_VRAM {
        return Err(UNSUPPORTED);
    }
    // SAFETY: the caller's promise, and the call stores three numbers.
    get(|out| unsafe { nvmlDeviceGetMemoryInfo(gpu, out) })
}

unsafe fn amdsmi_get_gpu_memory_total(
    gpu: Device,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe { put(out, memory(gpu, kind)?[0]) }
}

unsafe fn amdsmi_get_gpu_memory_usage(
    gpu: Device,
    kind: amdsmi_memory_type_t,
    out: *mut u64,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe { put(out, memory(gpu, kind)?[2]) }
}

unsafe fn amdsmi_get_gpu_activity(gpu: Device, out: *mut amdsmi_engine_usage_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let [gfx_activity, umc_activity] = get(|out| nvmlDeviceGetUtilizationRates(gpu, out))?;
        put(
            out,
            amdsmi_engine_usage_t {
                gfx_activity,
                umc_activity,
                mm_activity: u32::MAX,
                ..Default::default()
            },
        )
    }
}

unsafe fn amdsmi_get_temp_metric(
    gpu: Device,
    sensor: Sensor,
    metric: Metric,
    out: *mut i64,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let degrees = match metric {
            _ if sensor != Sensor::AMDSMI_TEMPERATURE_TYPE_EDGE => Err(UNSUPPORTED),
            Metric::AMDSMI_TEMP_CURRENT => get(|out| nvmlDeviceGetTemperature(gpu, 0, out)),
            Metric::AMDSMI_TEMP_CRITICAL => {
                get(|out| nvmlDeviceGetTemperatureThreshold(gpu, 1, out))
            }
            Metric::AMDSMI_TEMP_EMERGENCY => {
                get(|out| nvmlDeviceGetTemperatureThreshold(gpu, 0, out))
            }
            _ => Err(UNSUPPORTED),
        };
        put(out, degrees?.into())
    }
}

unsafe fn amdsmi_get_power_info(gpu: Device, out: *mut amdsmi_power_info_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let watts = get(|out| nvmlDeviceGetPowerUsage(gpu, out))? / 1000;
        let info = amdsmi_power_info_t {
            socket_power: watts.into(),
            current_socket_power: u32::MAX,
            average_socket_power: watts,
            gfx_voltage: u64::MAX,
            soc_voltage: u64::MAX,
            mem_voltage: u64::MAX,
            power_limit: u32::MAX,
            ubb_power: u32::MAX,
            ..Default::default()
        };
        put(out, info)
    }
}

unsafe fn amdsmi_get_power_cap_info(
    gpu: Device,
    _sensor: u32,
    out: *mut amdsmi_power_cap_info_t,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let microwatts = |milliwatts: u32| u64::from(milliwatts) * 1000;
        let cap = get(|out| nvmlDeviceGetEnforcedPowerLimit(gpu, out))?;
        // As in AMD SMI, what cannot be read beside the cap is zero.
        let default = get(|out| nvmlDeviceGetPowerManagementDefaultLimit(gpu, out));
        let mut min = 0;
        let max = get(|out| nvmlDeviceGetPowerManagementLimitConstraints(gpu, &raw mut min, out));
        let info = amdsmi_power_cap_info_t {
            power_cap: microwatts(cap),
            default_power_cap: default.map_or(0, microwatts),
            min_power_cap: microwatts(min),
            max_power_cap: max.map_or(0, microwatts),
            ..Default::default()
        };
        put(out, info)
    }
}

unsafe fn amdsmi_get_energy_count(
    gpu: Device,
    count: *mut u64,
    microjoules: *mut f32,
    time: *mut u64,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for each result.
    unsafe {
        nvmlDeviceGetTotalEnergyConsumption(gpu, count).check()?;
        put(microjoules, 1000.0).and(put(time, u64::MAX))
    }
}

unsafe fn amdsmi_get_clock_info(
    gpu: Device,
    clock: amdsmi_clk_type_t,
    out: *mut amdsmi_clk_info_t,
) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let clock = match clock {
            amdsmi_clk_type_t::AMDSMI_CLK_TYPE_GFX => 1,
            amdsmi_clk_type_t::AMDSMI_CLK_TYPE_MEM => 2,
            amdsmi_clk_type_t::AMDSMI_CLK_TYPE_VCLK0 => 3,
            _ => return Err(UNSUPPORTED),
        };
        let info = amdsmi_clk_info_t {
            clk: get(|out| nvmlDeviceGetClockInfo(gpu, clock, out))?,
            min_clk: u32::MAX,
            max_clk: get(|out| nvmlDeviceGetMaxClockInfo(gpu, clock, out)).unwrap_or(u32::MAX),
            ..Default::default()
        };
        put(out, info)
    }
}
