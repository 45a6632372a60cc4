//! What a device says about itself.

use std::ffi::{c_char, c_int};

use hip_sys::{hipDeviceAttribute_t, hipDeviceProp_tR0600, hipError_t};
use rocm_core::Export;

use super::{Result, call, ordinal, require};
use crate::entry::{put, put_text};
use crate::pose;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipGetDevicePropertiesR0600, hipDeviceGetAttribute, hipDeviceGetPCIBusId,
    )
}

/// The properties of the device with this valid ordinal.
///
/// Launch limits are the posed architecture's. It has few compute units, so that grids that are
/// sized by them stay small.
pub(crate) fn properties(device: usize) -> hipDeviceProp_tR0600 {
    let pose = &pose::devices()[device];
    let processor = pose.processor();
    let (major, minor) = generation(processor).unwrap_or_default();
    let shared_memory = if processor == "gfx950" {
        160 << 10
    } else {
        64 << 10
    };
    let mut properties = hipDeviceProp_tR0600 {
        name: c_text(&format!("CPU device posing as {processor}")),
        gcnArchName: c_text(&pose.arch),
        major,
        minor,
        integrated: pose.integrated.into(),
        warpSize: pose.wave_size(),
        totalGlobalMem: pose.memory,
        totalConstMem: c_int::MAX as usize,
        sharedMemPerBlock: shared_memory,
        sharedMemPerBlockOptin: shared_memory,
        sharedMemPerMultiprocessor: shared_memory,
        maxSharedMemoryPerMultiProcessor: shared_memory,
        regsPerBlock: 65536,
        regsPerMultiprocessor: 65536,
        multiProcessorCount: 4,
        maxThreadsPerBlock: 1024,
        maxThreadsPerMultiProcessor: 2048,
        maxBlocksPerMultiProcessor: 2,
        maxThreadsDim: [1024; 3],
        maxGridSize: [c_int::MAX, 65536, 65536],
        memPitch: c_int::MAX as usize,
        textureAlignment: 256,
        clockRate: 1_000_000,
        clockInstructionRate: 1_000_000,
        memoryClockRate: 1_000_000,
        memoryBusWidth: 64,
        l2CacheSize: 4 << 20,
        pciBusID: device as c_int + 1,
        asyncEngineCount: 2,
        canMapHostMemory: 1,
        canUseHostPointerForRegisteredMem: 1,
        concurrentKernels: 1,
        concurrentManagedAccess: 1,
        cooperativeLaunch: 1,
        deviceOverlap: 1,
        hostRegisterSupported: 1,
        managedMemory: 1,
        memoryPoolsSupported: 1,
        streamPrioritiesSupported: 1,
        unifiedAddressing: 1,
        ..Default::default()
    };
    properties.uuid.bytes = c_text(&format!("cpu{device:012}"));
    properties
}

/// The major and minor version in a name such as `gfx1201`, whose last digit is the stepping.
fn generation(processor: &str) -> Option<(c_int, c_int)> {
    let digits = processor.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let minor = rest.chars().next()?.to_digit(16)?;
    Some((major.parse().ok()?, minor as c_int))
}

fn c_text<const N: usize>(text: &str) -> [c_char; N] {
    let mut bytes = text.bytes().take(N - 1);
    std::array::from_fn(|_| bytes.next().unwrap_or(0) as c_char)
}

fn attribute(device: usize, attribute: hipDeviceAttribute_t) -> Result<c_int> {
    use hipDeviceAttribute_t as A;
    let p = properties(device);
    let clamp = |size: usize| c_int::try_from(size).unwrap_or(c_int::MAX);
    Ok(match attribute {
        A::hipDeviceAttributeAsicRevision => p.asicRevision,
        A::hipDeviceAttributeAsyncEngineCount => p.asyncEngineCount,
        A::hipDeviceAttributeCanMapHostMemory => p.canMapHostMemory,
        A::hipDeviceAttributeCanUseHostPointerForRegisteredMem => {
            p.canUseHostPointerForRegisteredMem
        }
        A::hipDeviceAttributeClockInstructionRate => p.clockInstructionRate,
        A::hipDeviceAttributeClockRate => p.clockRate,
        A::hipDeviceAttributeComputeCapabilityMajor => p.major,
        A::hipDeviceAttributeComputeCapabilityMinor => p.minor,
        A::hipDeviceAttributeComputeMode => p.computeMode,
        A::hipDeviceAttributeConcurrentKernels => p.concurrentKernels,
        A::hipDeviceAttributeConcurrentManagedAccess => p.concurrentManagedAccess,
        A::hipDeviceAttributeCooperativeLaunch => p.cooperativeLaunch,
        A::hipDeviceAttributeCooperativeMultiDeviceLaunch => p.cooperativeMultiDeviceLaunch,
        A::hipDeviceAttributeDirectManagedMemAccessFromHost => p.directManagedMemAccessFromHost,
        A::hipDeviceAttributeEccEnabled => p.ECCEnabled,
        A::hipDeviceAttributeHostNativeAtomicSupported => p.hostNativeAtomicSupported,
        A::hipDeviceAttributeHostRegisterSupported => p.hostRegisterSupported,
        A::hipDeviceAttributeIntegrated => p.integrated,
        A::hipDeviceAttributeIsLargeBar => p.isLargeBar,
        A::hipDeviceAttributeIsMultiGpuBoard => p.isMultiGpuBoard,
        A::hipDeviceAttributeKernelExecTimeout => p.kernelExecTimeoutEnabled,
        A::hipDeviceAttributeL2CacheSize => p.l2CacheSize,
        A::hipDeviceAttributeManagedMemory => p.managedMemory,
        A::hipDeviceAttributeMaxBlockDimX => p.maxThreadsDim[0],
        A::hipDeviceAttributeMaxBlockDimY => p.maxThreadsDim[1],
        A::hipDeviceAttributeMaxBlockDimZ => p.maxThreadsDim[2],
        A::hipDeviceAttributeMaxBlocksPerMultiProcessor => p.maxBlocksPerMultiProcessor,
        A::hipDeviceAttributeMaxGridDimX => p.maxGridSize[0],
        A::hipDeviceAttributeMaxGridDimY => p.maxGridSize[1],
        A::hipDeviceAttributeMaxGridDimZ => p.maxGridSize[2],
        A::hipDeviceAttributeMaxPitch => clamp(p.memPitch),
        A::hipDeviceAttributeMaxRegistersPerBlock => p.regsPerBlock,
        A::hipDeviceAttributeMaxRegistersPerMultiprocessor => p.regsPerMultiprocessor,
        A::hipDeviceAttributeMaxSharedMemoryPerBlock => clamp(p.sharedMemPerBlock),
        A::hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => {
            clamp(p.maxSharedMemoryPerMultiProcessor)
        }
        A::hipDeviceAttributeMaxThreadsPerBlock => p.maxThreadsPerBlock,
        A::hipDeviceAttributeMaxThreadsPerMultiProcessor => p.maxThreadsPerMultiProcessor,
        A::hipDeviceAttributeMemoryBusWidth => p.memoryBusWidth,
        A::hipDeviceAttributeMemoryClockRate => p.memoryClockRate,
        A::hipDeviceAttributeMemoryPoolsSupported => p.memoryPoolsSupported,
        A::hipDeviceAttributeMultiprocessorCount => p.multiProcessorCount,
        A::hipDeviceAttributePageableMemoryAccess => p.pageableMemoryAccess,
        A::hipDeviceAttributePciBusId => p.pciBusID,
        A::hipDeviceAttributePciDeviceId => p.pciDeviceID,
        A::hipDeviceAttributePciDomainId => p.pciDomainID,
        A::hipDeviceAttributePhysicalMultiProcessorCount => p.multiProcessorCount,
        A::hipDeviceAttributeSharedMemPerBlockOptin => clamp(p.sharedMemPerBlockOptin),
        A::hipDeviceAttributeSharedMemPerMultiprocessor => clamp(p.sharedMemPerMultiprocessor),
        A::hipDeviceAttributeStreamPrioritiesSupported => p.streamPrioritiesSupported,
        A::hipDeviceAttributeTextureAlignment => clamp(p.textureAlignment),
        A::hipDeviceAttributeTotalConstantMemory => clamp(p.totalConstMem),
        A::hipDeviceAttributeTotalGlobalMem => clamp(p.totalGlobalMem),
        A::hipDeviceAttributeUnifiedAddressing => p.unifiedAddressing,
        A::hipDeviceAttributeWarpSize => p.warpSize,
        A::hipDeviceAttributeFineGrainSupport | A::hipDeviceAttributeNumberOfXccs => 1,
        // All ones is no real chip's.
        A::hipDeviceAttributePciChipId => 0xffff,
        A::hipDeviceAttributeWallClockRate => 100_000,
        A::hipDeviceAttributeCanUseStreamWaitValue
        | A::hipDeviceAttributeImageSupport
        | A::hipDeviceAttributeVirtualMemoryManagementSupported => 0,
        _ => return Err(hipError_t::hipErrorInvalidValue),
    })
}

unsafe fn hipGetDevicePropertiesR0600(out: *mut hipDeviceProp_tR0600, device: c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, properties(ordinal(device)?)) }?)
}

unsafe fn hipDeviceGetAttribute(
    out: *mut c_int,
    which: hipDeviceAttribute_t,
    device: c_int,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, attribute(ordinal(device)?, which)?) }?)
}

unsafe fn hipDeviceGetPCIBusId(out: *mut c_char, capacity: c_int, device: c_int) -> Result {
    let address = format!("0000:{:02x}:00.0", properties(ordinal(device)?).pciBusID);
    let capacity = usize::try_from(capacity).unwrap_or(0);
    // SAFETY: the caller passes a buffer of that capacity.
    unsafe { put_text(out, capacity, &address) }?;
    require(address.len() < capacity)
}
