//! Power and energy.

use crate::layout::Layout;
use crate::vendor::{call, number, sensor_value};
use crate::{Gpu, Joules, Result, Volts, Watts, fallback, sys};

/// What a GPU draws.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Power {
    /// The power of the whole socket: at this instant on MI300 and later, else a recent average.
    pub socket: Option<Watts>,
    /// The voltage of the graphics and compute engine.
    pub compute_voltage: Option<Volts>,
    /// The voltage of the rest of the system on the chip.
    pub soc_voltage: Option<Volts>,
    /// The voltage of the memory.
    pub memory_voltage: Option<Volts>,
}

/// The power that a GPU is held below.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PowerCap {
    /// The cap in force.
    pub current: Option<Watts>,
    /// The cap that it starts with.
    pub default: Option<Watts>,
    /// The lowest cap that can be set.
    pub min: Option<Watts>,
    /// The highest cap that can be set.
    pub max: Option<Watts>,
}

impl Volts {
    pub(crate) fn from_millivolts(reading: u64) -> Option<Self> {
        Some(Self(f64::from(sensor_value(reading)?) / 1e3))
    }
}

impl Gpu {
    /// What it draws.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_power_info")]
    pub fn power(&self) -> Result<Power> {
        if !Layout::is_known()? {
            return fallback::power(*self);
        }
        // SAFETY: it fills in one struct.
        let Some(info) = unsafe { self.get(&sys::amdsmi_get_power_info) }? else {
            return Ok(Power::default());
        };
        let socket = sensor_value(info.current_socket_power)
            .or(sensor_value(info.average_socket_power))
            .or(sensor_value(info.socket_power));
        Ok(Power {
            socket: socket.map(|watts| Watts(watts.into())),
            compute_voltage: Volts::from_millivolts(info.gfx_voltage),
            soc_voltage: Volts::from_millivolts(info.soc_voltage),
            memory_voltage: Volts::from_millivolts(info.mem_voltage),
        })
    }

    /// The power that it is held below.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_power_cap_info")]
    pub fn power_cap(&self) -> Result<PowerCap> {
        // SAFETY: it fills in one struct.
        let info =
            self.read(|gpu, out| unsafe { call!(amdsmi_get_power_cap_info(gpu, 0, out)) })?;
        let info = info.unwrap_or_default();
        let watts = |microwatts: u64| Some(Watts(number(microwatts)? as f64 / 1e6));
        // AMD SMI leaves zeros for what it cannot read, and only the lowest cap can truly be zero.
        let positive = |microwatts| watts(microwatts).filter(|_| microwatts != 0);
        let max = positive(info.max_power_cap);
        Ok(PowerCap {
            current: positive(info.power_cap),
            default: positive(info.default_power_cap),
            min: max.and(watts(info.min_power_cap)),
            max,
        })
    }

    /// A running total of the energy that it has used. Only differences have a meaning.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_energy_count")]
    pub fn energy(&self) -> Result<Option<Joules>> {
        let (mut microjoules, mut time) = (0.0, 0);
        // SAFETY: it stores three numbers.
        let count = self.read(|gpu, out| unsafe {
            call!(amdsmi_get_energy_count(
                gpu,
                out,
                &raw mut microjoules,
                &raw mut time
            ))
        })?;
        let count = count.and_then(number).filter(|_| microjoules > 0.0);
        Ok(count.map(|count| Joules(count as f64 * f64::from(microjoules) / 1e6)))
    }
}
