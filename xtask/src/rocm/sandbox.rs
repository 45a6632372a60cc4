//! Entering the private root: its system folders, and the rest of the machine as it is.
//!
//! This swaps libraries. It is no security boundary.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use crate::cargo;

const SYSTEM: &[&str] = &[
    "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
];

/// What the root needs from the machine's `/etc` to know its users and reach its network.
const MACHINE_SETTINGS: &[&str] = &[
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
];

/// The options of bubblewrap that enter `root`.
pub(super) fn arguments(root: &Path) -> Result<Vec<OsString>> {
    let mut arguments = vec![OsString::from("--die-with-parent")];
    let mut push = |option: &str, values: &[&dyn AsRef<OsStr>]| {
        arguments.push(option.into());
        arguments.extend(values.iter().map(|value| value.as_ref().to_owned()));
    };
    let is_system = |path: &Path| SYSTEM.iter().any(|folder| path.starts_with(folder));

    let mut mounts: Vec<_> = SYSTEM
        .iter()
        .map(|name| (root.join(&name[1..]), name.into()))
        .collect();
    for entry in fs::read_dir("/")? {
        let path = entry?.path();
        if !is_system(&path) {
            mounts.push((path.clone(), path));
        }
    }
    for (source, place) in mounts {
        match fs::read_link(&source) {
            Ok(target) => push("--symlink", &[&target, &place]),
            Err(_) => push("--dev-bind-try", &[&source, &place]),
        }
    }
    for path in MACHINE_SETTINGS {
        push("--ro-bind-try", &[path, path]);
    }
    // Containers often keep Rust or the checkout under /usr.
    let target = cargo::target_folder()?;
    let homes = ["CARGO_HOME", "RUSTUP_HOME"]
        .into_iter()
        .filter_map(env::var_os);
    for folder in homes
        .map(PathBuf::from)
        .chain([cargo::root().to_owned(), target.clone()])
    {
        if is_system(&folder) {
            push("--bind-try", &[&folder, &folder]);
        }
    }
    push("--remount-ro", &[&"/usr"]);
    push("--remount-ro", &[&"/etc"]);

    // What is linked inside needs sid's C library, and would not run outside.
    push(
        "--setenv",
        &[&"CARGO_TARGET_DIR", &target.join("debian-root")],
    );
    if env::var_os("ROCM_PATH").is_some() || Path::new("/opt/rocm").exists() {
        // An install of another release is still in sight.
        push("--setenv", &[&"ROCM_PATH", &"/usr"]);
        push("--unsetenv", &[&"HIP_PATH"]);
        push("--unsetenv", &[&"LD_LIBRARY_PATH"]);
    }
    Ok(arguments)
}
