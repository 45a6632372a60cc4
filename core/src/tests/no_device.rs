use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{HIP, Machine, assert_error, scenario};
use crate::ErrorKind::{LibraryNotFound, NoDevice};
use crate::platform::explain_no_device;

fn rocm(machine: &mut Machine) -> &mut Machine {
    machine.library("usr/lib", HIP)
}

#[track_caller]
fn assert_explains(words: &[&str]) {
    assert_error::<()>(Err(explain_no_device()), NoDevice, words);
}

#[test]
fn no_rocm() {
    scenario(
        |m| m,
        || {
            drop(assert_error::<()>(
                Err(explain_no_device()),
                LibraryNotFound,
                &["HIP"],
            ))
        },
    );
}

#[test]
fn no_driver() {
    scenario(
        |m| rocm(m).env("HIP_VISIBLE_DEVICES", "0"),
        || assert_explains(&["/dev/kfd does not exist", "modprobe amdgpu"]),
    );
}

#[test]
fn a_container_without_the_devices() {
    for marker in [".dockerenv", "run/.containerenv"] {
        scenario(
            |m| rocm(m).file(marker, ""),
            || assert_explains(&["container has no /dev/kfd", "--device /dev/kfd"]),
        );
    }
    scenario(
        |m| rocm(m).file("dev/kfd", "").env("container", "podman"),
        || assert_explains(&["container has no /dev/dri", "--device /dev/dri"]),
    );
}

#[test]
fn no_permission() {
    for (device, named) in [
        ("dev/kfd", "open /dev/kfd"),
        ("dev/dri/renderD128", "open /dev/dri"),
    ] {
        scenario(
            |m| rocm(m).file("dev/kfd", "").file("dev/dri/renderD128", ""),
            || {
                crate::Library::Hip.locate().unwrap();
                for (path, mode) in [
                    (".", 0o755),
                    ("dev", 0o755),
                    ("dev/dri", 0o755),
                    ("dev/kfd", 0o666),
                    (device, 0),
                ] {
                    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
                }
                // SAFETY: it takes no pointers. It makes permissions apply to root as well.
                unsafe { libc::setfsuid(65534) };
                assert_explains(&["no permission", named, "usermod -aG render"]);
            },
        );
    }
}

#[test]
fn a_variable_hides_every_gpu() {
    for name in [
        "HIP_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "CUDA_VISIBLE_DEVICES",
        "GPU_DEVICE_ORDINAL",
    ] {
        scenario(
            |m| rocm(m).file("dev/kfd", "").env(name, "-1"),
            || assert_explains(&[&format!("{name}=\"-1\""), "unset it"]),
        );
    }
}

#[test]
fn nothing_else_is_wrong() {
    scenario(
        |m| rocm(m).file("dev/kfd", ""),
        || assert_explains(&["finds no AMD GPU", "rocminfo"]),
    );
}

#[test]
fn wsl2() {
    const DETECTION: &str = "HSA_ENABLE_DXG_DETECTION";
    fn bridged(machine: &mut Machine) -> &mut Machine {
        rocm(machine)
            .file("dev/dxg", "")
            .library("usr/lib", "librocdxg.so.1")
    }
    scenario(
        |m| {
            rocm(m).file(
                "proc/sys/kernel/osrelease",
                "6.6.87.2-microsoft-standard-WSL2",
            )
        },
        || assert_explains(&["no /dev/dxg", "in Windows"]),
    );
    scenario(
        |m| rocm(m).file("dev/dxg", ""),
        || assert_explains(&["needs librocdxg", DETECTION]),
    );
    scenario(bridged, || assert_explains(&["is not 1", DETECTION]));
    scenario(
        |m| bridged(m).env(DETECTION, "1"),
        || assert_explains(&["under WSL2\n", "in Windows"]),
    );
}
