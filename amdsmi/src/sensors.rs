//! Activity, temperatures, clocks and the fan.

use crate::layout::Layout;
use crate::sys::{self, amdsmi_clk_type_t, amdsmi_temperature_metric_t, amdsmi_temperature_type_t};
use crate::vendor::{call, sensor_value};
use crate::{Celsius, Gpu, Megahertz, Percent, Result, Rpm, fallback};

/// How much of the recent time each engine was busy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The graphics and compute engine.
    pub compute: Option<Percent>,
    /// The memory controller.
    pub memory: Option<Percent>,
    /// The video engines.
    pub media: Option<Percent>,
}

/// A temperature sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sensor {
    /// The edge of the die. MI300 and later lack it.
    Edge,
    /// The hottest place on the die.
    #[doc(alias = "junction")]
    Hotspot,
    /// The memory.
    Vram,
    /// The first stack of HBM.
    Hbm0,
    /// The second stack of HBM.
    Hbm1,
    /// The third stack of HBM.
    Hbm2,
    /// The fourth stack of HBM.
    Hbm3,
}

/// A clock domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// The graphics and compute engine.
    Compute,
    /// The memory.
    Memory,
    /// The rest of the system on the chip.
    Soc,
    /// The data fabric.
    Fabric,
    /// The first video engine (VCLK).
    Video,
    /// The decoder of the first video engine (DCLK).
    VideoDecoder,
}

/// A clock's frequency and its range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frequency {
    /// The frequency now.
    pub current: Option<Megahertz>,
    /// The lowest that it runs at while awake.
    pub min: Option<Megahertz>,
    /// The highest.
    pub max: Option<Megahertz>,
}

impl Gpu {
    /// How busy it is.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_activity")]
    pub fn activity(&self) -> Result<Activity> {
        if !Layout::is_known()? {
            return fallback::activity(*self);
        }
        // SAFETY: it fills in one struct.
        let usage = unsafe { self.get(&sys::amdsmi_get_gpu_activity) }?;
        Ok(usage.map_or_else(Activity::default, |usage| Activity {
            compute: sensor_value(usage.gfx_activity).map(Percent),
            memory: sensor_value(usage.umc_activity).map(Percent),
            media: sensor_value(usage.mm_activity).map(Percent),
        }))
    }

    /// A sensor's temperature.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_temp_metric")]
    pub fn temperature(&self, sensor: Sensor) -> Result<Option<Celsius>> {
        self.degrees(sensor, amdsmi_temperature_metric_t::AMDSMI_TEMP_CURRENT)
    }

    /// The temperature at which a sensor makes the GPU slow down.
    ///
    /// # Errors
    /// If AMD SMI fails.
    pub fn critical_temperature(&self, sensor: Sensor) -> Result<Option<Celsius>> {
        self.degrees(sensor, amdsmi_temperature_metric_t::AMDSMI_TEMP_CRITICAL)
    }

    /// The temperature at which a sensor makes the GPU shut down.
    ///
    /// # Errors
    /// If AMD SMI fails.
    pub fn emergency_temperature(&self, sensor: Sensor) -> Result<Option<Celsius>> {
        self.degrees(sensor, amdsmi_temperature_metric_t::AMDSMI_TEMP_EMERGENCY)
    }

    fn degrees(
        &self,
        sensor: Sensor,
        metric: amdsmi_temperature_metric_t,
    ) -> Result<Option<Celsius>> {
        use amdsmi_temperature_type_t as Type;
        let sensor = match sensor {
            Sensor::Edge => Type::AMDSMI_TEMPERATURE_TYPE_EDGE,
            Sensor::Hotspot => Type::AMDSMI_TEMPERATURE_TYPE_HOTSPOT,
            Sensor::Vram => Type::AMDSMI_TEMPERATURE_TYPE_VRAM,
            Sensor::Hbm0 => Type::AMDSMI_TEMPERATURE_TYPE_HBM_0,
            Sensor::Hbm1 => Type::AMDSMI_TEMPERATURE_TYPE_HBM_1,
            Sensor::Hbm2 => Type::AMDSMI_TEMPERATURE_TYPE_HBM_2,
            Sensor::Hbm3 => Type::AMDSMI_TEMPERATURE_TYPE_HBM_3,
        };
        // SAFETY: it stores one number.
        let degrees = self
            .read(|gpu, out| unsafe { call!(amdsmi_get_temp_metric(gpu, sensor, metric, out)) })?;
        let is_real = |degrees: &i64| (-273..0xFFFF).contains(degrees) && *degrees != -1;
        Ok(degrees
            .filter(is_real)
            .map(|degrees| Celsius(degrees as f64)))
    }

    /// A clock's frequency and range.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_clock_info")]
    pub fn clock(&self, clock: Clock) -> Result<Frequency> {
        let clock = match clock {
            Clock::Compute => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_GFX,
            Clock::Memory => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_MEM,
            Clock::Soc => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_SOC,
            Clock::Fabric => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_DF,
            Clock::Video => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_VCLK0,
            Clock::VideoDecoder => amdsmi_clk_type_t::AMDSMI_CLK_TYPE_DCLK0,
        };
        // SAFETY: it fills in one struct.
        let info =
            self.read(|gpu, out| unsafe { call!(amdsmi_get_clock_info(gpu, clock, out)) })?;
        Ok(info.map_or_else(Frequency::default, |info| Frequency {
            current: sensor_value(info.clk).map(Megahertz),
            min: sensor_value(info.min_clk).map(Megahertz),
            max: sensor_value(info.max_clk).map(Megahertz),
        }))
    }

    /// The speed of its fan.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_fan_rpms")]
    pub fn fan_speed(&self) -> Result<Option<Rpm>> {
        // SAFETY: it stores one number.
        let speed = self.read(|gpu, out| unsafe { call!(amdsmi_get_gpu_fan_rpms(gpu, 0, out)) })?;
        Ok(speed
            .map(i64::cast_unsigned)
            .and_then(sensor_value)
            .map(Rpm))
    }
}
