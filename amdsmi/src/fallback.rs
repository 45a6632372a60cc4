//! Readings from a version of AMD SMI whose structs are not known.
//!
//! Every call here stores one number or one string. A field that has no such call is `None`.

use std::ffi::c_char;

use crate::sys::{amdsmi_processor_handle, amdsmi_voltage_metric_t, amdsmi_voltage_type_t};
use crate::vendor::{Text, call, number, sensor_value, text, unless_removed};
use crate::{Activity, Board, Gpu, Identity, Pcie, Percent, Power, Result, Volts, Vram, sys};

const CAPACITY: usize = size_of::<Text>();

/// A name from the system's list of PCI IDs. For one that is not listed, AMD SMI gives an ID.
fn listed_name(
    gpu: Gpu,
    get: impl FnOnce(amdsmi_processor_handle, *mut c_char) -> Result<()>,
) -> Result<Option<String>> {
    let name = unless_removed(gpu.read(|gpu, out: *mut Text| get(gpu, out.cast())))?;
    Ok(name
        .and_then(|name| text(&name))
        .filter(|name| !name.starts_with("0x")))
}

fn product_name(gpu: Gpu) -> Result<Option<String>> {
    // SAFETY: `listed_name` passes a buffer of that capacity.
    listed_name(gpu, |gpu, out| unsafe {
        call!(amdsmi_get_gpu_subsystem_name(gpu, out, CAPACITY))
    })
}

pub(crate) fn identity(gpu: Gpu) -> Result<Identity> {
    // SAFETY: `listed_name` passes a buffer of that capacity.
    let vendor = listed_name(gpu, |gpu, out| unsafe {
        call!(amdsmi_get_gpu_vendor_name(gpu, out, CAPACITY))
    })?;
    // SAFETY: it stores one number.
    let device_id = unless_removed(unsafe { gpu.get(&sys::amdsmi_get_gpu_id) })?;
    // SAFETY: it stores one number.
    let revision = unless_removed(unsafe { gpu.get(&sys::amdsmi_get_gpu_revision) })?;
    Ok(Identity {
        name: product_name(gpu)?,
        vendor,
        device_id: device_id.and_then(sensor_value).filter(|&id| id != 0),
        revision: revision.and_then(sensor_value),
        ..Identity::default()
    })
}

pub(crate) fn board(gpu: Gpu) -> Result<Board> {
    Ok(Board {
        name: product_name(gpu)?,
        ..Board::default()
    })
}

/// The number of this partition of a GPU in `compute_mode`.
pub(crate) fn partition_index(gpu: Gpu, compute_mode: Option<&str>) -> Result<Option<u32>> {
    // SAFETY: it stores one number.
    let location = unless_removed(unsafe { gpu.get(&sys::amdsmi_get_gpu_bdf_id) })?;
    Ok((location.and_then(number)).and_then(|location| index_in(location, compute_mode)))
}

/// Drivers put a partition's number in bits 28 to 31 of its location, or else in the PCI function.
fn index_in(location: u64, compute_mode: Option<&str>) -> Option<u32> {
    match ((location as u32) >> 28, compute_mode) {
        (0, None) => None,
        (0, Some("SPX")) => Some(0),
        (0, Some(_)) => Some(location as u32 & 7),
        (index, _) => Some(index),
    }
}

pub(crate) fn vram(gpu: Gpu) -> Result<Vram> {
    // SAFETY: the buffer has that capacity.
    let vendor = gpu.read(|gpu, out: *mut Text| unsafe {
        call!(amdsmi_get_gpu_vram_vendor(gpu, out.cast(), CAPACITY as _))
    });
    Ok(Vram {
        vendor: unless_removed(vendor)?.and_then(|vendor| text(&vendor)),
        ..Vram::default()
    })
}

pub(crate) fn activity(gpu: Gpu) -> Result<Activity> {
    let share = |busy| unless_removed(busy).map(|busy| busy.and_then(sensor_value).map(Percent));
    Ok(Activity {
        // SAFETY: it stores one number.
        compute: share(unsafe { gpu.get(&sys::amdsmi_get_gpu_busy_percent) })?,
        // SAFETY: it stores one number.
        media: share(unsafe { gpu.get(&sys::amdsmi_get_vcn_busy_percent) })?,
        ..Activity::default()
    })
}

pub(crate) fn power(gpu: Gpu) -> Result<Power> {
    let rail = amdsmi_voltage_type_t::AMDSMI_VOLT_TYPE_VDDGFX;
    let now = amdsmi_voltage_metric_t::AMDSMI_VOLT_CURRENT;
    // SAFETY: it stores one number.
    let millivolts =
        gpu.read(|gpu, out| unsafe { call!(amdsmi_get_gpu_volt_metric(gpu, rail, now, out)) });
    let millivolts = unless_removed(millivolts)?.map(i64::cast_unsigned);
    Ok(Power {
        compute_voltage: millivolts.and_then(Volts::from_millivolts),
        ..Power::default()
    })
}

pub(crate) fn pcie(gpu: Gpu) -> Result<Pcie> {
    // SAFETY: it stores one number.
    let replays = unsafe { gpu.get(&sys::amdsmi_get_gpu_pci_replay_counter) };
    Ok(Pcie {
        replays: unless_removed(replays)?.and_then(number),
        ..Pcie::default()
    })
}

#[cfg(test)]
mod tests {
    use super::index_in;

    #[test]
    fn a_partitions_number_is_found_in_either_place() {
        assert_eq!(index_in(0x1_5000_c100, Some("CPX")), Some(5));
        assert_eq!(index_in(0x1_5000_c100, None), Some(5));
        assert_eq!(index_in(0x1_0000_c10b, Some("CPX")), Some(3));
        // These functions are virtual ones of an undivided GPU.
        assert_eq!(index_in(0x1_0000_c10b, Some("SPX")), Some(0));
        assert_eq!(index_in(0x1_0000_c10b, None), None);
    }
}
