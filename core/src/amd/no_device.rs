//! Why HIP sees no device.

use std::fs::{self, File};
use std::path::Path;
use std::{env, io};

use super::file::entries;
use super::install::Search;
use super::os::{ask_loader, system_path};
use crate::{Error, ErrorKind};

/// The variables that narrow down which GPUs HIP sees.
const FILTERS: [&str; 4] = [
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
];

const PASS_DEVICES: &str = "start the container with `--device /dev/kfd --device /dev/dri`";

pub(crate) fn explain_no_device() -> Error {
    driver_problem().or_else(filter_problem).unwrap_or_else(|| {
        no_device(
            "HIP finds no AMD GPU",
            "check that `rocminfo` lists one, and that this ROCm release supports it",
        )
    })
}

fn no_device(message: &str, hint: &str) -> Error {
    Error::new(ErrorKind::NoDevice, message).with_hint(hint)
}

fn driver_problem() -> Option<Error> {
    // Windows, and Linux under it, reach the GPU without /dev/kfd.
    if cfg!(windows) {
        return None;
    }
    let kernel = fs::read_to_string(system_path("proc/sys/kernel/osrelease")).unwrap_or_default();
    if system_path("dev/dxg").exists() || kernel.to_lowercase().contains("microsoft") {
        return filter_problem().or_else(|| Some(wsl_problem()));
    }
    let Err(cause) = open(&system_path("dev/kfd")) else {
        return render_problem();
    };
    Some(match cause.kind() {
        io::ErrorKind::NotFound if in_container() => {
            no_device("this container has no /dev/kfd", PASS_DEVICES)
        }
        io::ErrorKind::NotFound => no_device(
            "/dev/kfd does not exist: there is no AMD GPU, or its driver is not loaded",
            "if there is one, load the driver with `sudo modprobe amdgpu` and read `dmesg`",
        ),
        io::ErrorKind::PermissionDenied => no_permission("/dev/kfd"),
        _ => Error::caused_by(ErrorKind::NoDevice, cause)
            .context("cannot open /dev/kfd")
            .with_hint("read the amdgpu driver's messages in `dmesg`"),
    })
}

/// Under WSL2, ROCm reaches Windows's driver through `/dev/dxg`, with a library of its own.
fn wsl_problem() -> Error {
    const DETECTION: &str = "HSA_ENABLE_DXG_DETECTION";
    const DRIVER: &str = "install AMD's Adrenalin driver in Windows, and check that it supports \
                          this GPU under WSL2";
    if !system_path("dev/dxg").exists() {
        let hint = match in_container() {
            true => "start the container with `--device /dev/dxg`, and mount /usr/lib/wsl in it",
            false => DRIVER,
        };
        return no_device("WSL has no /dev/dxg, through which it reaches a GPU", hint);
    }
    let has_bridge = Search::new().companion("rocdxg", None).is_some();
    if !has_bridge && ask_loader("librocdxg.so").is_none() {
        let hint =
            format!("install AMD's librocdxg beside HIP, and before ROCm 7.13 set {DETECTION}=1");
        return no_device(
            "ROCm needs librocdxg under WSL2, which was not found",
            &hint,
        );
    }
    match env::var_os(DETECTION) {
        Some(value) if value == "1" => no_device("HIP finds no AMD GPU under WSL2", DRIVER),
        _ => no_device(
            &format!("HIP finds no AMD GPU under WSL2, and {DETECTION} is not 1"),
            &format!("set {DETECTION}=1, as ROCm needs before 7.13; otherwise {DRIVER}"),
        ),
    }
}

/// Each GPU also needs its render node.
fn render_problem() -> Option<Error> {
    let nodes = entries(&system_path("dev/dri"), |name| name.starts_with("renderD"));
    if nodes.is_empty() {
        return in_container().then(|| no_device("this container has no /dev/dri", PASS_DEVICES));
    }
    let denied = |path| open(path).is_err_and(|e| e.kind() == io::ErrorKind::PermissionDenied);
    nodes
        .iter()
        .all(|node| denied(node))
        .then(|| no_permission("/dev/dri/renderD*"))
}

fn no_permission(device: &str) -> Error {
    let hint = if in_container() {
        "start the container with `--group-add` and the number of the group that owns it"
    } else {
        "run `sudo usermod -aG render,video $USER`, then log in again"
    };
    no_device(
        &format!("this user has no permission to open {device}"),
        hint,
    )
}

fn filter_problem() -> Option<Error> {
    let setting = |name: &str| Some(format!("{name}={:?}", env::var_os(name)?));
    let settings: Vec<_> = FILTERS.into_iter().filter_map(setting).collect();
    (!settings.is_empty()).then(|| {
        no_device(
            &format!("no AMD GPU is visible with {}", settings.join(" and ")),
            "unset it, or list a GPU that exists; they are numbered from 0",
        )
    })
}

fn open(device: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(device)
}

fn in_container() -> bool {
    let markers = [".dockerenv", "run/.containerenv", ".singularity.d"];
    let variables = ["container", "KUBERNETES_SERVICE_HOST"];
    markers.iter().any(|marker| system_path(marker).exists())
        || variables.iter().any(|name| env::var_os(name).is_some())
}
