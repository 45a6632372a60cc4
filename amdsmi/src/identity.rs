//! What a GPU is.

use crate::layout::Layout;
use crate::vendor::{Text, call, number, sensor_value, text, unless_removed};
use crate::{Gpu, Result, fallback, sys};

/// Which chip a GPU is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The product name.
    pub name: Option<String>,
    /// The architecture, such as `gfx942`.
    pub arch: Option<String>,
    /// The number of compute units.
    pub compute_units: Option<u32>,
    /// The maker's name.
    pub vendor: Option<String>,
    /// The PCI vendor ID.
    pub vendor_id: Option<u32>,
    /// The PCI device ID.
    pub device_id: Option<u32>,
    /// The PCI revision.
    pub revision: Option<u32>,
    /// The chip's serial number.
    pub serial: Option<String>,
    /// Its slot on a baseboard of OAM modules.
    pub oam_slot: Option<u32>,
}

/// The card or module that a GPU is on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Board {
    /// The product name.
    pub name: Option<String>,
    /// The model number.
    pub model: Option<String>,
    /// The serial number.
    pub serial: Option<String>,
    /// The video BIOS's version.
    pub vbios_version: Option<String>,
    /// The video BIOS's part number.
    pub vbios_part_number: Option<String>,
}

/// How a GPU is divided, and which part this is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The compute mode: `SPX` is undivided, and `CPX` has one partition per die.
    pub compute_mode: Option<String>,
    /// The memory mode, such as `NPS1`.
    pub memory_mode: Option<String>,
    /// This partition's number, from 0.
    pub index: Option<u32>,
}

impl Gpu {
    /// Which chip it is.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_asic_info")]
    pub fn identity(&self) -> Result<Identity> {
        if !Layout::is_known()? {
            return fallback::identity(*self);
        }
        // SAFETY: it fills in one struct.
        let Some(asic) = unsafe { self.get(&sys::amdsmi_get_gpu_asic_info) }? else {
            return Ok(Identity::default());
        };
        let positive = |value: u64| sensor_value(value).filter(|&value| value != 0);
        Ok(Identity {
            name: text(&asic.market_name),
            arch: positive(asic.target_graphics_version).map(|digits| format!("gfx{digits:x}")),
            compute_units: positive(asic.num_of_compute_units.into()),
            vendor: text(&asic.vendor_name),
            vendor_id: positive(asic.vendor_id.into()),
            device_id: positive(asic.device_id),
            revision: sensor_value(asic.rev_id),
            serial: text(&asic.asic_serial),
            oam_slot: sensor_value(asic.oam_id),
        })
    }

    /// The identifier that `amd-smi list` shows.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_device_uuid")]
    pub fn uuid(&self) -> Result<Option<String>> {
        let mut capacity = size_of::<Text>() as _;
        // SAFETY: the buffer has that capacity.
        let uuid = self.read(|gpu, out: *mut Text| unsafe {
            call!(amdsmi_get_gpu_device_uuid(
                gpu,
                &raw mut capacity,
                out.cast()
            ))
        })?;
        Ok(uuid.and_then(|uuid| text(&uuid)))
    }

    /// The card or module that it is on.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(
        alias = "amdsmi_get_gpu_board_info",
        alias = "amdsmi_get_gpu_vbios_info"
    )]
    pub fn board(&self) -> Result<Board> {
        if !Layout::is_known()? {
            return fallback::board(*self);
        }
        // SAFETY: it fills in one struct.
        let board = unsafe { self.get(&sys::amdsmi_get_gpu_board_info) }?.unwrap_or_default();
        // SAFETY: it fills in one struct.
        let vbios = unsafe { self.get(&sys::amdsmi_get_gpu_vbios_info) }?.unwrap_or_default();
        Ok(Board {
            name: text(&board.product_name),
            model: text(&board.model_number),
            serial: text(&board.product_serial),
            vbios_version: text(&vbios.version),
            vbios_part_number: text(&vbios.part_number),
        })
    }

    /// The version of its kernel driver.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_gpu_driver_info")]
    pub fn driver_version(&self) -> Result<Option<String>> {
        // SAFETY: it fills in one struct.
        let driver = unsafe { self.get(&sys::amdsmi_get_gpu_driver_info) }?;
        Ok(driver.and_then(|driver| text(&driver.driver_version)))
    }

    /// How it is divided, and which part this is.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_compute_partition")]
    #[doc(alias = "amdsmi_get_gpu_memory_partition")]
    pub fn partition(&self) -> Result<Partition> {
        let capacity = size_of::<Text>() as _;
        let mode = |mode| unless_removed(mode).map(|mode| mode.and_then(|it: Text| text(&it)));
        // SAFETY: the buffer has that capacity.
        let compute_mode = mode(self.read(|gpu, out: *mut Text| unsafe {
            call!(amdsmi_get_gpu_compute_partition(gpu, out.cast(), capacity))
        }))?;
        // SAFETY: the buffer has that capacity.
        let memory_mode = mode(self.read(|gpu, out: *mut Text| unsafe {
            call!(amdsmi_get_gpu_memory_partition(gpu, out.cast(), capacity))
        }))?;
        let index = if Layout::is_known()? {
            // SAFETY: it fills in one struct.
            let node = unsafe { self.get(&sys::amdsmi_get_gpu_kfd_info) }?;
            node.and_then(|node| number(node.current_partition_id))
        } else {
            fallback::partition_index(*self, compute_mode.as_deref())?
        };
        Ok(Partition {
            compute_mode,
            memory_mode,
            index,
        })
    }
}
