//! What a device says about itself.

use std::ffi::{c_char, c_int};

use hip_sys as sys;

use crate::runtime::output;
use crate::{Result, call};

/// What a device is and can do, as the device itself reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "hipDeviceProp_t")]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// The architecture, such as `gfx942`. It is `gfx1250` for the revision `gfx1250-strict` too.
    pub arch: String,
    /// The architecture with its features, as a compiler takes it: `gfx942:sramecc+:xnack-`.
    pub target: String,
    /// The PCI address of function 0, such as `0000:c1:00.0`.
    pub pci_address: String,
    /// The device's unique identifier.
    pub uuid: [u8; 16],
    /// Whether it shares the host's memory.
    pub integrated: bool,
    /// Bytes of global memory.
    pub total_memory: usize,
    /// Bytes of level-2 cache.
    pub l2_cache_size: usize,
    /// The number of compute units.
    pub compute_units: u32,
    /// Threads that run in lock step: 32 or 64.
    #[doc(alias = "warpSize")]
    pub wave_size: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most threads resident on a compute unit.
    pub max_threads_per_compute_unit: u32,
    /// The largest block along each axis, in threads.
    pub max_block_size: [u32; 3],
    /// The largest grid along each axis, in blocks.
    pub max_grid_size: [u32; 3],
    /// Bytes of shared memory that a block may use.
    pub shared_memory_per_block: usize,
    /// The peak core clock, in kHz.
    pub clock_khz: u32,
    /// The peak memory clock, in kHz.
    pub memory_clock_khz: u32,
    /// The width of the memory bus, in bits.
    pub memory_bus_width: u32,
    /// Whether it has managed memory.
    pub managed_memory: bool,
    /// Whether it has stream-ordered memory pools.
    pub memory_pools: bool,
    /// Whether it can launch cooperative kernels.
    pub cooperative_launch: bool,
    pub(crate) max_pitch: usize,
}

fn text(chars: &[c_char]) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(chars);
    let end = bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}

/// HIP reports a limit of 2³² - 1 as -1.
fn unsigned(value: c_int) -> u32 {
    value.cast_unsigned()
}

impl Properties {
    pub(super) fn query(ordinal: c_int) -> Result<Self> {
        // SAFETY: the struct is plain data, valid as zeros and as the call fills it.
        let raw = unsafe { output(|out| call!(sys::hipGetDevicePropertiesR0600(out, ordinal))) }?;
        let target = text(&raw.gcnArchName);
        let (domain, bus, slot) = (raw.pciDomainID, raw.pciBusID, raw.pciDeviceID);
        Ok(Self {
            name: text(&raw.name),
            arch: rocm_core::Target::new(&target).architecture().to_owned(),
            target,
            pci_address: format!("{domain:04x}:{bus:02x}:{slot:02x}.0"),
            uuid: bytemuck::cast(raw.uuid.bytes),
            integrated: raw.integrated != 0,
            total_memory: raw.totalGlobalMem,
            l2_cache_size: unsigned(raw.l2CacheSize) as usize,
            compute_units: unsigned(raw.multiProcessorCount),
            wave_size: unsigned(raw.warpSize),
            max_threads_per_block: unsigned(raw.maxThreadsPerBlock),
            max_threads_per_compute_unit: unsigned(raw.maxThreadsPerMultiProcessor),
            max_block_size: raw.maxThreadsDim.map(unsigned),
            max_grid_size: raw.maxGridSize.map(unsigned),
            shared_memory_per_block: raw.sharedMemPerBlock,
            clock_khz: unsigned(raw.clockRate),
            memory_clock_khz: unsigned(raw.memoryClockRate),
            memory_bus_width: unsigned(raw.memoryBusWidth),
            managed_memory: raw.managedMemory != 0,
            memory_pools: raw.memoryPoolsSupported != 0,
            cooperative_launch: raw.cooperativeLaunch != 0,
            max_pitch: raw.memPitch,
        })
    }
}
