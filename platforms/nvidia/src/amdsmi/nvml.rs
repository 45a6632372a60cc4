//! The parts of NVML that this platform uses.

use std::ffi::{c_char, c_int, c_void};

use amdsmi_sys::amdsmi_status_t as Status;

use crate::cuda::{SharedLibrary, functions};

pub(super) static NVML: SharedLibrary = SharedLibrary::new("NVML", &[(0, "libnvidia-ml.so.1")]);

pub(super) type Device = *mut c_void;

#[derive(Clone, Copy)]
#[repr(transparent)]
#[must_use]
pub(crate) struct nvmlReturn_t(c_int);

impl nvmlReturn_t {
    pub(super) fn check(self) -> Result<(), Status> {
        Err(match self.0 {
            0 => return Ok(()),
            1 => Status::AMDSMI_STATUS_NOT_INIT,
            2 => Status::AMDSMI_STATUS_INVAL,
            3 | 13 => Status::AMDSMI_STATUS_NOT_SUPPORTED,
            4 => Status::AMDSMI_STATUS_NO_PERM,
            7 => Status::AMDSMI_STATUS_INSUFFICIENT_SIZE,
            9 => Status::AMDSMI_STATUS_DRIVER_NOT_LOADED,
            _ => Status::AMDSMI_STATUS_API_FAILED,
        })
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct nvmlPciInfo_t {
    short_address: [c_char; 16],
    pub(super) domain: u32,
    pub(super) bus: u32,
    pub(super) device: u32,
    /// The device's ID, above the vendor's.
    pub(super) ids: u32,
    subsystem_ids: u32,
    address: [c_char; 32],
}

functions! {
    NVML -> nvmlReturn_t, missing nvmlReturn_t(13);
    fn nvmlInit_v2();
    fn nvmlSystemGetDriverVersion(out: *mut c_char, capacity: u32);
    fn nvmlDeviceGetCount_v2(out: *mut u32);
    fn nvmlDeviceGetHandleByIndex_v2(index: u32, out: *mut Device);
    fn nvmlDeviceGetName(device: Device, out: *mut c_char, capacity: u32);
    fn nvmlDeviceGetUUID(device: Device, out: *mut c_char, capacity: u32);
    fn nvmlDeviceGetPciInfo_v3(device: Device, out: *mut nvmlPciInfo_t);
    /// Total, free and used bytes.
    fn nvmlDeviceGetMemoryInfo(device: Device, out: *mut [u64; 3]);
    /// The percentages of the cores and of the memory.
    fn nvmlDeviceGetUtilizationRates(device: Device, out: *mut [u32; 2]);
    fn nvmlDeviceGetTemperature(device: Device, sensor: c_int, out: *mut u32);
    fn nvmlDeviceGetTemperatureThreshold(device: Device, threshold: c_int, out: *mut u32);
    fn nvmlDeviceGetPowerUsage(device: Device, milliwatts: *mut u32);
    fn nvmlDeviceGetEnforcedPowerLimit(device: Device, milliwatts: *mut u32);
    fn nvmlDeviceGetPowerManagementDefaultLimit(device: Device, milliwatts: *mut u32);
    fn nvmlDeviceGetPowerManagementLimitConstraints(device: Device, min: *mut u32, max: *mut u32);
    fn nvmlDeviceGetTotalEnergyConsumption(device: Device, millijoules: *mut u64);
    fn nvmlDeviceGetClockInfo(device: Device, clock: c_int, out: *mut u32);
    fn nvmlDeviceGetMaxClockInfo(device: Device, clock: c_int, out: *mut u32);
}
