//! What HIP and AMD SMI say about the GPUs.

use rocm::amdsmi::{self, Clock, Memory, Sensor};
use rocm::hip::Device;

use super::Result;
use crate::report::{Failure, Gpu, Readings};

pub(super) fn list(only: Option<usize>) -> Result<Vec<Gpu>> {
    let devices = match only {
        Some(ordinal) => vec![Device::new(ordinal)?],
        None => Device::all()?,
    };
    Ok(devices.iter().map(describe).collect())
}

fn describe(device: &Device) -> Gpu {
    let properties = device.properties();
    Gpu {
        ordinal: device.ordinal(),
        name: properties.name.clone(),
        arch: properties.arch.clone(),
        target: properties.target.clone(),
        pci_address: properties.pci_address.clone(),
        integrated: properties.integrated,
        compute_units: properties.compute_units,
        memory_bytes: properties.total_memory as u64,
        wave_size: properties.wave_size,
        fp8: properties.fp8().map(|it| format!("{it:?}").to_lowercase()),
        mx: properties.has_mx(),
        readings: None,
    }
}

/// Keeps the failures, so that one does not cost the other readings.
struct Failures(Vec<Failure>);

impl Failures {
    fn keep<T: Default>(&mut self, reading: rocm::Result<T>) -> T {
        reading
            .map_err(|error| {
                // A stand-in platform has only some of the readings.
                if error.kind() != rocm::ErrorKind::Unsupported {
                    self.0.push(error.into());
                }
            })
            .unwrap_or_default()
    }
}

pub(super) fn readings(device: &Device) -> Result<Readings> {
    let gpu = amdsmi::Gpu::of_device(device)?;
    let mut failures = Failures(Vec::new());
    let heat = [Sensor::Hotspot, Sensor::Edge]
        .into_iter()
        .find_map(|sensor| failures.keep(gpu.temperature(sensor)));
    let blocks = failures.keep(gpu.ecc_errors()).unwrap_or_default();
    let errors = blocks.iter().filter_map(|block| block.uncorrectable);
    Ok(Readings {
        vram_total_bytes: failures.keep(gpu.memory_total(Memory::Vram)).map(|it| it.0),
        vram_used_bytes: failures.keep(gpu.memory_used(Memory::Vram)).map(|it| it.0),
        busy_percent: failures.keep(gpu.activity()).compute.map(|it| it.0),
        temperature_celsius: heat.map(|it| it.0),
        power_watts: failures.keep(gpu.power()).socket.map(|it| it.0),
        power_cap_watts: failures.keep(gpu.power_cap()).current.map(|it| it.0),
        clock_megahertz: failures
            .keep(gpu.clock(Clock::Compute))
            .current
            .map(|it| it.0),
        uncorrectable_errors: errors.reduce(u64::saturating_add),
        failures: failures.0,
    })
}
