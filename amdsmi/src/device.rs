//! Matching GPUs with HIP's devices, by PCI address.

use std::ffi::c_char;

use hip::Device;

use crate::vendor::text;
use crate::{Error, ErrorKind, Gpu, PciAddress, Result};

/// The device's address with its function, which tells partitions apart.
fn address_of(device: &Device) -> Result<PciAddress> {
    let mut chars: [c_char; 64] = [0; _];
    let (out, capacity) = (chars.as_mut_ptr(), chars.len() as _);
    // SAFETY: the buffer has that capacity.
    unsafe {
        hip::call!(hip::sys::hipDeviceGetPCIBusId(
            out,
            capacity,
            device.as_raw()
        ))
    }?;
    text(&chars).unwrap_or_default().parse()
}

/// The one device at `address`, if there is any.
fn device_at(address: PciAddress) -> Result<Option<Device>> {
    let mut found = None;
    for ordinal in 0..Device::count()? {
        let device = Device::new(ordinal)?;
        if address_of(&device)? == address && found.replace(device).is_some() {
            let message = format_args!("HIP gives several devices the PCI address {address}");
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("choose among Gpu::all() by Gpu::partition"));
        }
    }
    Ok(found)
}

impl Gpu {
    /// The GPU that a HIP device runs on.
    ///
    /// # Errors
    /// If AMD SMI does not list it, or if HIP gives several devices its address.
    #[doc(alias = "hipDeviceGetPCIBusId")]
    pub fn of_device(device: &Device) -> Result<Self> {
        let address = address_of(device)?;
        device_at(address)?;
        Self::at(address).map_err(|error| error.context(device))
    }

    /// The HIP device on this GPU, or `None` if it is hidden from HIP. This starts HIP.
    ///
    /// # Errors
    /// If HIP cannot be loaded, or gives several devices this address.
    pub fn device(&self) -> Result<Option<Device>> {
        device_at(self.pci_address())
    }
}
