//! Bad arguments, failing calls and old versions.

use std::path::Path;

use amdsmi::platform::Platform;
use amdsmi::{ErrorKind, Gpu};
use testkit::{Outcome, Test, assert_error, skip, tests};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        wrong_arguments_are_named,
        isolated(no_driver_is_explained),
        cpu_only(no_gpu_is_explained).env("ROCM_RS_CPU_DEVICES", ""),
        cpu_only(a_failure_is_not_an_absent_reading),
        cpu_only(a_failed_start_is_tried_again),
        cpu_only(an_older_version_is_not_started),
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
    assert!(amdsmi::version()?.0 >= 26);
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

fn an_older_version_is_not_started() -> Outcome {
    rocm_cpu::amdsmi::pose_version(25, 5, 1);
    assert_error(
        Gpu::all(),
        ErrorKind::UnsupportedVersion,
        &["AMD SMI 25.5", "ROCm 7.0"],
    );
    assert_eq!(
        (amdsmi::version()?, rocm_cpu::total_calls()),
        ((25, 5, 1), 1)
    );
    Ok(())
}
