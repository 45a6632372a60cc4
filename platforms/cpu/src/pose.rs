//! Which devices the process sees.

use std::sync::OnceLock;

use rocm_core::{Error, ErrorKind, Result};

const VARIABLE: &str = "ROCM_RS_CPU_DEVICES";

static POSES: OnceLock<Vec<Pose>> = OnceLock::new();

/// A GPU for the CPU device to pose as; see [`pose`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pose {
    pub(crate) arch: String,
    pub(crate) integrated: bool,
    pub(crate) memory: usize,
}

impl Pose {
    /// A discrete GPU of architecture `arch`, such as `gfx90a:xnack-`, with 4 GiB of memory.
    ///
    /// Waves have 64 lanes if the name begins with `gfx9`, and 32 otherwise.
    pub fn new(arch: impl Into<String>) -> Self {
        Self {
            arch: arch.into(),
            integrated: false,
            memory: 4 << 30,
        }
    }

    /// The architecture of the MI300 series.
    pub fn gfx942() -> Self {
        Self::new("gfx942:sramecc+:xnack-")
    }

    /// The architecture of the MI350 series.
    pub fn gfx950() -> Self {
        Self::new("gfx950:sramecc+:xnack-")
    }

    /// The architecture of the Radeon RX 9070.
    pub fn gfx1201() -> Self {
        Self::new("gfx1201")
    }

    /// Makes it an integrated GPU.
    #[must_use]
    pub fn integrated(mut self) -> Self {
        self.integrated = true;
        self
    }

    /// Sets how many bytes can be allocated on it.
    #[must_use]
    pub fn memory(mut self, bytes: usize) -> Self {
        self.memory = bytes;
        self
    }

    /// The architecture without its feature flags, such as `gfx942`.
    pub(crate) fn processor(&self) -> &str {
        rocm_core::Target::new(&self.arch).processor()
    }

    pub(crate) fn wave_size(&self) -> i32 {
        if self.arch.starts_with("gfx9") {
            64
        } else {
            32
        }
    }
}

/// Chooses this process's devices. An empty list means that there is none.
///
/// Without this call they come from `ROCM_RS_CPU_DEVICES`, a list such as `gfx942,gfx1201`, or
/// else are two gfx942.
///
/// # Panics
/// If other devices have been chosen or used already.
#[track_caller]
pub fn pose(devices: &[Pose]) {
    let chosen = POSES.get_or_init(|| devices.to_vec());
    assert!(
        chosen == devices,
        "`pose` must come before the first use of the CPU device"
    );
}

/// The devices, by ordinal. From the first call on they are fixed.
pub(crate) fn devices() -> &'static [Pose] {
    POSES.get_or_init(|| from_variable().unwrap_or_default())
}

/// Fails if the variable is set and cannot be read.
pub(crate) fn check_variable() -> Result<()> {
    from_variable().map(drop)
}

fn from_variable() -> Result<Vec<Pose>> {
    match std::env::var_os(VARIABLE) {
        Some(list) => parse(&list.to_string_lossy()),
        None => Ok(vec![Pose::gfx942(); 2]),
    }
}

fn parse(list: &str) -> Result<Vec<Pose>> {
    let names = list.split(',').map(str::trim);
    names
        .filter(|name| !name.is_empty())
        .map(|name| match name {
            "gfx942" => Ok(Pose::gfx942()),
            "gfx950" => Ok(Pose::gfx950()),
            _ if name.starts_with("gfx") => Ok(Pose::new(name)),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format_args!("{VARIABLE} holds {name:?}, which is not an architecture"),
            )
            .with_hint("give a list such as gfx942,gfx1201")),
        })
        .collect()
}
