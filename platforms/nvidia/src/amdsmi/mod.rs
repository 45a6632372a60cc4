//! AMD SMI's basic readings on NVML, in the layouts of version 27.1.
//!
//! A GPU's handle is NVML's, and so is that of its socket.

mod nvml;
mod readings;

use std::ffi::{c_char, c_uint};
use std::ptr;

use amdsmi_sys::{
    amdsmi_asic_info_t, amdsmi_bdf_t, amdsmi_driver_info_t, amdsmi_processor_type_t,
    amdsmi_status_t as Status, amdsmi_version_t,
};
use nvml::*;
use rocm_core::Export;

type Outcome<T = ()> = std::result::Result<T, Status>;

pointers!(Status::AMDSMI_STATUS_INVAL);

/// The functions of AMD SMI that this platform has.
pub(crate) fn exports() -> rocm_core::Result<Vec<Export>> {
    NVML.open()?;
    let own = entries!(amdsmi_sys:
        amdsmi_get_lib_version, amdsmi_init, amdsmi_get_socket_handles,
        amdsmi_get_processor_handles, amdsmi_get_processor_type, amdsmi_get_gpu_device_bdf,
        amdsmi_get_gpu_device_uuid, amdsmi_get_gpu_asic_info, amdsmi_get_gpu_driver_info,
    );
    Ok([own, readings::exports()].concat())
}

/// The value that an NVML call stores.
fn get<T: Default>(call: impl FnOnce(*mut T) -> nvmlReturn_t) -> Outcome<T> {
    let mut value = T::default();
    call(&raw mut value).check().map(|()| value)
}

/// Stores the handles that fit and their number, or with no `out` how many there are.
///
/// # Safety
/// `count` is null or valid, and `out` is null or has room for that many.
unsafe fn put_list(count: *mut u32, out: *mut Device, mut handles: &[Device]) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        if let (Some(&room), false) = (count.as_ref(), out.is_null()) {
            handles = handles.get(..room as usize).unwrap_or(handles);
            out.copy_from(handles.as_ptr(), handles.len());
        }
        put(count, handles.len() as u32)
    }
}

unsafe fn amdsmi_get_lib_version(out: *mut amdsmi_version_t) -> Outcome {
    // SAFETY: the caller passes a place for the result.
    unsafe {
        put(
            out,
            amdsmi_version_t {
                major: 27,
                minor: 1,
                release: 0,
                build: ptr::null(),
            },
        )
    }
}

fn amdsmi_init(_flags: u64) -> Outcome {
    // SAFETY: it takes no arguments.
    unsafe { nvmlInit_v2() }.check()
}

unsafe fn amdsmi_get_socket_handles(count: *mut u32, out: *mut Device) -> Outcome {
    // SAFETY: the caller passes a capacity and room for it.
    unsafe {
        let handle = |index| get(|out| nvmlDeviceGetHandleByIndex_v2(index, out));
        let all = (0..get(|out| nvmlDeviceGetCount_v2(out))?).map(handle);
        // A container may be denied some of the GPUs.
        let allowed = all.filter(|handle| *handle != Err(Status::AMDSMI_STATUS_NO_PERM));
        put_list(count, out, &allowed.collect::<Outcome<Vec<_>>>()?)
    }
}

unsafe fn amdsmi_get_processor_handles(
    socket: Device,
    count: *mut u32,
    out: *mut Device,
) -> Outcome {
    // SAFETY: the caller passes a capacity and room for it.
    unsafe { put_list(count, out, &[socket]) }
}

unsafe fn amdsmi_get_processor_type(_gpu: Device, out: *mut amdsmi_processor_type_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe { put(out, amdsmi_processor_type_t::AMDSMI_PROCESSOR_TYPE_AMD_GPU) }
}

unsafe fn amdsmi_get_gpu_device_bdf(gpu: Device, out: *mut amdsmi_bdf_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let pci = get(|out| nvmlDeviceGetPciInfo_v3(gpu, out))?;
        let as_uint = (u64::from(pci.domain) << 16) | u64::from((pci.bus << 8) | (pci.device << 3));
        put(out, amdsmi_bdf_t { as_uint })
    }
}

unsafe fn amdsmi_get_gpu_device_uuid(
    gpu: Device,
    capacity: *mut c_uint,
    out: *mut c_char,
) -> Outcome {
    // SAFETY: the caller passes a GPU, a capacity and a buffer that has it.
    unsafe { nvmlDeviceGetUUID(gpu, out, capacity.as_ref().copied().unwrap_or(0)).check() }
}

unsafe fn amdsmi_get_gpu_asic_info(gpu: Device, out: *mut amdsmi_asic_info_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let ids = get(|out| nvmlDeviceGetPciInfo_v3(gpu, out))?.ids;
        let mut info = amdsmi_asic_info_t {
            vendor_id: ids & 0xFFFF,
            device_id: (ids >> 16).into(),
            rev_id: u32::MAX,
            oam_id: u32::MAX,
            num_of_compute_units: u32::MAX,
            target_graphics_version: u64::MAX,
            ..Default::default()
        };
        nvmlDeviceGetName(
            gpu,
            info.market_name.as_mut_ptr(),
            info.market_name.len() as u32,
        )
        .check()?;
        put(out, info)
    }
}

unsafe fn amdsmi_get_gpu_driver_info(_gpu: Device, out: *mut amdsmi_driver_info_t) -> Outcome {
    // SAFETY: the caller passes a GPU and a place for the result.
    unsafe {
        let mut info = amdsmi_driver_info_t::default();
        let text = &mut info.driver_version;
        nvmlSystemGetDriverVersion(text.as_mut_ptr(), text.len() as u32).check()?;
        put(out, info)
    }
}
