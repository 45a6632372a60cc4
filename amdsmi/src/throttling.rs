//! What holds a GPU back.

use std::mem::offset_of;

use crate::layout::{Layout, RawStruct};
use crate::sys::{self, amdsmi_gpu_metrics_t};
use crate::vendor::{call, number, sensor_value};
use crate::{Gpu, Percent, Result};

/// Whether the firmware is slowing the GPU now, and why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Throttling {
    /// For any reason.
    pub any: Option<bool>,
    /// For a limit on power.
    pub power: Option<bool>,
    /// For a limit on electric current.
    pub current: Option<bool>,
    /// For a limit on temperature.
    pub temperature: Option<bool>,
}

/// A limit that can hold a GPU back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The board signals that the processor is hot.
    #[doc(alias = "PROCHOT")]
    ProcessorHot,
    /// The power limit.
    #[doc(alias = "PVIOL")]
    Power,
    /// The temperature of the socket or die.
    #[doc(alias = "TVIOL")]
    Temperature,
    /// The temperature of the voltage regulators.
    RegulatorTemperature,
    /// The temperature of the HBM.
    MemoryTemperature,
    /// Too little work to raise the clock.
    LowUtilization,
    /// Anything that keeps the compute clock below the host's limit.
    Any,
}

/// One compute die (XCC) of one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Die {
    /// The partition, from 0.
    pub partition: usize,
    /// The die within it, from 0.
    pub index: usize,
}

/// How much one limit holds the GPU back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The limit.
    pub cause: Cause,
    /// The die that it is measured on, or `None` for the whole GPU.
    pub die: Option<Die>,
    /// Whether it was hit during the call.
    pub active: Option<bool>,
    /// The share of the call during which it was hit.
    pub share: Option<Percent>,
    /// How many of the firmware's samples so far have found it hit.
    pub count: Option<u64>,
    /// How many samples the firmware has taken so far.
    pub samples: Option<u64>,
}

impl Gpu {
    /// Whether it is being slowed now. MI300 and later have [`violations`](Self::violations)
    /// instead.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_gpu_metrics_info")]
    pub fn throttling(&self) -> Result<Throttling> {
        // SAFETY: it fills in one table, which fits.
        let metrics = self.read(|gpu, out: *mut RawStruct| unsafe {
            call!(amdsmi_get_gpu_metrics_info(gpu, out.cast()))
        })?;
        let Some(metrics) = metrics else {
            return Ok(Throttling::default());
        };
        let status = number(metrics.u32_at(offset_of!(amdsmi_gpu_metrics_t, throttle_status)));
        let reasons = number(metrics.u64_at(Layout::installed()?.throttle_reasons()));
        // The driver gives each kind of limit 16 bits.
        let kind = |index: u32| reasons.map(|bits| (bits >> (16 * index)) & 0xFFFF != 0);
        Ok(Throttling {
            any: reasons.or(status.map(u64::from)).map(|bits| bits != 0),
            power: kind(0),
            current: kind(1),
            temperature: kind(2),
        })
    }

    /// Every limit that the firmware watches, hit or not. The call measures for 100 ms, during
    /// which other threads' readings wait.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_violation_status")]
    pub fn violations(&self) -> Result<Option<Vec<Violation>>> {
        // SAFETY: it fills in one struct.
        let Some(raw) = unsafe { self.get(&sys::amdsmi_get_violation_status) }? else {
            return Ok(None);
        };
        #[rustfmt::skip]
        let whole = [
            (Cause::ProcessorHot, raw.active_prochot_thrm,
                raw.per_prochot_thrm, raw.acc_prochot_thrm),
            (Cause::Power, raw.active_ppt_pwr, raw.per_ppt_pwr, raw.acc_ppt_pwr),
            (Cause::Temperature, raw.active_socket_thrm, raw.per_socket_thrm, raw.acc_socket_thrm),
            (Cause::RegulatorTemperature, raw.active_vr_thrm, raw.per_vr_thrm, raw.acc_vr_thrm),
            (Cause::MemoryTemperature, raw.active_hbm_thrm, raw.per_hbm_thrm, raw.acc_hbm_thrm),
            (Cause::Any, raw.active_gfx_clk_below_host_limit,
                raw.per_gfx_clk_below_host_limit, raw.acc_gfx_clk_below_host_limit),
        ];
        #[rustfmt::skip]
        let by_die = [
            (Cause::Power, &raw.active_gfx_clk_below_host_limit_pwr,
                &raw.per_gfx_clk_below_host_limit_pwr, &raw.acc_gfx_clk_below_host_limit_pwr),
            (Cause::Temperature, &raw.active_gfx_clk_below_host_limit_thm,
                &raw.per_gfx_clk_below_host_limit_thm, &raw.acc_gfx_clk_below_host_limit_thm),
            (Cause::LowUtilization, &raw.active_low_utilization,
                &raw.per_low_utilization, &raw.acc_low_utilization),
            (Cause::Any, &raw.active_gfx_clk_below_host_limit_total,
                &raw.per_gfx_clk_below_host_limit_total, &raw.acc_gfx_clk_below_host_limit_total),
        ];

        let mut found = Vec::new();
        let mut add = |cause, die, active: u8, share: u64, count: u64| {
            if number(active).is_some() || sensor_value(share).is_some() || number(count).is_some()
            {
                found.push(Violation {
                    cause,
                    die,
                    active: number(active).map(|active| active != 0),
                    share: sensor_value(share).map(Percent),
                    count: number(count),
                    samples: number(raw.acc_counter),
                });
            }
        };
        for (cause, active, share, count) in whole {
            add(cause, None, active, share, count);
        }
        for (cause, active, share, count) in by_die {
            for (partition, active) in active.iter().enumerate() {
                let (share, count) = (&share[partition], &count[partition]);
                for (index, &active) in active.iter().enumerate() {
                    let die = Some(Die { partition, index });
                    add(cause, die, active, share[index], count[index]);
                }
            }
        }
        Ok((!found.is_empty()).then_some(found))
    }
}
