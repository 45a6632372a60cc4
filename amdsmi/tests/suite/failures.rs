//! Bad arguments, failing calls and unknown versions.

use std::path::Path;

use amdsmi::platform::Platform;
use amdsmi::{Clock, ErrorKind, EventKind, Gpu, Listener, Memory, Sensor};
use testkit::{Outcome, Test, assert_error, skip, tests};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        wrong_arguments_are_named,
        isolated(no_driver_is_explained),
        cpu_only(no_gpu_is_explained).env("ROCM_RS_CPU_DEVICES", ""),
        cpu_only(a_failure_is_not_an_absent_reading),
        cpu_only(a_failed_start_is_tried_again),
        cpu_only(an_unknown_minor_version_is_passed_no_struct),
        cpu_only(an_unknown_major_version_is_not_started),
    ]
}

fn wrong_arguments_are_named() -> Outcome {
    let gpu = Gpu::all()?[0];
    let known = gpu.pci_address().to_string();
    assert_error(
        Gpu::at("fffe:ff:1f.7".parse()?),
        ErrorKind::NoDevice,
        &["fffe:ff:1f.7", &known],
    );
    assert_error(
        Gpu::from_raw(std::ptr::null_mut()),
        ErrorKind::InvalidArgument,
        &["handle"],
    );
    assert_error(gpu.route_to(&gpu), ErrorKind::InvalidArgument, &["itself"]);
    Ok(())
}

fn no_driver_is_explained() -> Outcome {
    let is_real = amdsmi::platform::current()?.platform() == Platform::Amd;
    if !is_real || Path::new("/sys/module/amdgpu").exists() || testkit::under_runner() {
        return skip("this is a stand-in, or there is a driver");
    }
    assert!(matches!(amdsmi::version()?.0, 26 | 27));
    assert_error(Gpu::all(), ErrorKind::NoDevice, &["modprobe"]);
    Ok(())
}

fn no_gpu_is_explained() -> Outcome {
    assert_error(
        Gpu::all(),
        ErrorKind::NoDevice,
        &["DRIVER_NOT_LOADED", "modprobe"],
    );
    assert_eq!(amdsmi::version()?, (27, 1, 0));
    Ok(())
}

fn a_failure_is_not_an_absent_reading() -> Outcome {
    let gpu = Gpu::all()?[0];
    rocm_cpu::fail_call("amdsmi_get_gpu_bad_page_threshold", 0, 10);
    assert_error(
        gpu.bad_page_threshold(),
        ErrorKind::Vendor,
        &["GPU 0000:02:00.0", "NO_PERM", "root"],
    );
    rocm_cpu::fail_call("amdsmi_get_gpu_process_list", 0, 30);
    assert_error(
        gpu.processes(),
        ErrorKind::Busy,
        &["amdsmi_get_gpu_process_list"],
    );
    rocm_cpu::fail_call("amdsmi_get_power_info", 0, 2);
    assert_eq!(gpu.power()?.socket, None);
    assert!(gpu.power()?.socket.is_some());

    (0..100).for_each(|nth| rocm_cpu::fail_call("amdsmi_get_gpu_process_list", nth, 15));
    assert_error(gpu.processes(), ErrorKind::OutOfMemory, &["million"]);
    Ok(())
}

fn a_failed_start_is_tried_again() -> Outcome {
    for function in [
        "amdsmi_get_lib_version",
        "amdsmi_init",
        "amdsmi_get_gpu_device_bdf",
    ] {
        rocm_cpu::fail_call(function, 0, 7);
        assert_error(Gpu::all(), ErrorKind::Vendor, &[function]);
    }
    assert_eq!(Gpu::all()?.len(), 2);
    assert_eq!(rocm_cpu::calls("amdsmi_init"), 2);
    Ok(())
}

fn an_unknown_minor_version_is_passed_no_struct() -> Outcome {
    rocm_cpu::amdsmi::pose_version(27, 2, 0);
    let gpu = Gpu::all()?[0];
    assert!(
        gpu.memory_total(Memory::Vram)?.is_some() && gpu.temperature(Sensor::Hotspot)?.is_some()
    );
    for result in [
        gpu.identity().map(drop),
        gpu.board().map(drop),
        gpu.driver_version().map(drop),
        gpu.partition().map(drop),
        gpu.vram().map(drop),
        gpu.activity().map(drop),
        gpu.clock(Clock::Compute).map(drop),
        gpu.power().map(drop),
        gpu.power_cap().map(drop),
        gpu.throttling().map(drop),
        gpu.violations().map(drop),
        gpu.ecc_errors().map(drop),
        gpu.bad_pages().map(drop),
        gpu.pcie().map(drop),
        gpu.xgmi_hive().map(drop),
        gpu.xgmi_links().map(drop),
        gpu.processes().map(drop),
        Listener::new(&[gpu], EventKind::ALL).map(drop),
    ] {
        assert_error(
            result,
            ErrorKind::UnsupportedVersion,
            &["AMD SMI 27.2", "27.0 to 27.1"],
        );
    }
    Ok(())
}

fn an_unknown_major_version_is_not_started() -> Outcome {
    rocm_cpu::amdsmi::pose_version(28, 0, 1);
    assert_error(
        Gpu::all(),
        ErrorKind::UnsupportedVersion,
        &["AMD SMI 28.0", "upgrade"],
    );
    assert_eq!(
        (amdsmi::version()?, rocm_cpu::total_calls()),
        ((28, 0, 1), 1)
    );
    Ok(())
}
