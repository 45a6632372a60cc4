//! A device's attributes and properties.

use std::ffi::{c_char, c_int, c_uint};

use hip_sys::{hipDeviceAttribute_t, hipDeviceProp_tR0600, hipError_t};
use rocm_core::Export;

use super::{Outcome, answer, put};
use crate::cuda::context::checked;
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys: hipDeviceGetAttribute, hipGetDevicePropertiesR0600)
}

/// Each row is a HIP attribute, CUDA's number for it, and the property that repeats it.
macro_rules! attributes {
    ($($attribute:ident = $number:literal $(=> $field:ident $([$index:literal])?)?;)*) => {
        fn cuda_attribute(attribute: hipDeviceAttribute_t) -> Option<c_uint> {
            match attribute {
                $(hipDeviceAttribute_t::$attribute => Some($number),)*
                _ => None,
            }
        }

        fn fill(properties: &mut hipDeviceProp_tR0600, device: CUdevice) -> Outcome {
            $($(properties.$field $([$index])? = query($number, device)? as _;)?)*
            Ok(())
        }
    };
}

attributes! {
    hipDeviceAttributeAccessPolicyMaxWindowSize = 109 => accessPolicyMaxWindowSize;
    hipDeviceAttributeAsyncEngineCount = 40 => asyncEngineCount;
    hipDeviceAttributeCanMapHostMemory = 19 => canMapHostMemory;
    hipDeviceAttributeCanUseHostPointerForRegisteredMem = 91 => canUseHostPointerForRegisteredMem;
    hipDeviceAttributeClockInstructionRate = 13 => clockInstructionRate;
    hipDeviceAttributeClockRate = 13 => clockRate;
    hipDeviceAttributeComputeCapabilityMajor = 75 => major;
    hipDeviceAttributeComputeCapabilityMinor = 76 => minor;
    hipDeviceAttributeComputeMode = 20 => computeMode;
    hipDeviceAttributeComputePreemptionSupported = 90 => computePreemptionSupported;
    hipDeviceAttributeConcurrentKernels = 31 => concurrentKernels;
    hipDeviceAttributeConcurrentManagedAccess = 89 => concurrentManagedAccess;
    hipDeviceAttributeCooperativeLaunch = 95 => cooperativeLaunch;
    hipDeviceAttributeDeviceOverlap = 15 => deviceOverlap;
    hipDeviceAttributeDirectManagedMemAccessFromHost = 101 => directManagedMemAccessFromHost;
    hipDeviceAttributeEccEnabled = 32 => ECCEnabled;
    hipDeviceAttributeGlobalL1CacheSupported = 79 => globalL1CacheSupported;
    hipDeviceAttributeHostNativeAtomicSupported = 86 => hostNativeAtomicSupported;
    hipDeviceAttributeHostRegisterSupported = 99 => hostRegisterSupported;
    hipDeviceAttributeIntegrated = 18 => integrated;
    hipDeviceAttributeIsMultiGpuBoard = 84 => isMultiGpuBoard;
    hipDeviceAttributeKernelExecTimeout = 17 => kernelExecTimeoutEnabled;
    hipDeviceAttributeL2CacheSize = 38 => l2CacheSize;
    hipDeviceAttributeLocalL1CacheSupported = 80 => localL1CacheSupported;
    hipDeviceAttributeManagedMemory = 83 => managedMemory;
    hipDeviceAttributeMaxBlockDimX = 2 => maxThreadsDim[0];
    hipDeviceAttributeMaxBlockDimY = 3 => maxThreadsDim[1];
    hipDeviceAttributeMaxBlockDimZ = 4 => maxThreadsDim[2];
    hipDeviceAttributeMaxBlocksPerMultiProcessor = 106 => maxBlocksPerMultiProcessor;
    hipDeviceAttributeMaxGridDimX = 5 => maxGridSize[0];
    hipDeviceAttributeMaxGridDimY = 6 => maxGridSize[1];
    hipDeviceAttributeMaxGridDimZ = 7 => maxGridSize[2];
    hipDeviceAttributeMaxPitch = 11 => memPitch;
    hipDeviceAttributeMaxRegistersPerBlock = 12 => regsPerBlock;
    hipDeviceAttributeMaxRegistersPerMultiprocessor = 82 => regsPerMultiprocessor;
    hipDeviceAttributeMaxSharedMemoryPerBlock = 8 => sharedMemPerBlock;
    hipDeviceAttributeMaxSharedMemoryPerMultiprocessor = 81 => maxSharedMemoryPerMultiProcessor;
    hipDeviceAttributeMaxThreadsPerBlock = 1 => maxThreadsPerBlock;
    hipDeviceAttributeMaxThreadsPerMultiProcessor = 39 => maxThreadsPerMultiProcessor;
    hipDeviceAttributeMemoryBusWidth = 37 => memoryBusWidth;
    hipDeviceAttributeMemoryClockRate = 36 => memoryClockRate;
    hipDeviceAttributeMemoryPoolSupportedHandleTypes = 119 => memoryPoolSupportedHandleTypes;
    hipDeviceAttributeMemoryPoolsSupported = 115 => memoryPoolsSupported;
    hipDeviceAttributeMultiGpuBoardGroupID = 85 => multiGpuBoardGroupID;
    hipDeviceAttributeMultiprocessorCount = 16 => multiProcessorCount;
    hipDeviceAttributePageableMemoryAccess = 88 => pageableMemoryAccess;
    hipDeviceAttributePageableMemoryAccessUsesHostPageTables = 100 => pageableMemoryAccessUsesHostPageTables;
    hipDeviceAttributePciBusId = 33 => pciBusID;
    hipDeviceAttributePciDeviceId = 34 => pciDeviceID;
    hipDeviceAttributePciDomainId = 50 => pciDomainID;
    hipDeviceAttributePersistingL2CacheMaxSize = 108 => persistingL2CacheMaxSize;
    hipDeviceAttributePhysicalMultiProcessorCount = 16;
    hipDeviceAttributeReservedSharedMemPerBlock = 111 => reservedSharedMemPerBlock;
    hipDeviceAttributeSharedMemPerBlockOptin = 97 => sharedMemPerBlockOptin;
    hipDeviceAttributeSharedMemPerMultiprocessor = 81 => sharedMemPerMultiprocessor;
    hipDeviceAttributeSingleToDoublePrecisionPerfRatio = 87 => singleToDoublePrecisionPerfRatio;
    hipDeviceAttributeStreamPrioritiesSupported = 78 => streamPrioritiesSupported;
    hipDeviceAttributeSurfaceAlignment = 30 => surfaceAlignment;
    hipDeviceAttributeTccDriver = 35 => tccDriver;
    hipDeviceAttributeTextureAlignment = 14 => textureAlignment;
    hipDeviceAttributeTexturePitchAlignment = 51 => texturePitchAlignment;
    hipDeviceAttributeTotalConstantMemory = 9 => totalConstMem;
    hipDeviceAttributeUnifiedAddressing = 41 => unifiedAddressing;
    hipDeviceAttributeWarpSize = 10 => warpSize;
}

fn query(attribute: c_uint, device: CUdevice) -> Outcome<c_int> {
    let mut value = 0;
    // SAFETY: `value` is writable.
    unsafe { cuDeviceGetAttribute(&mut value, attribute, device) }.check()?;
    Ok(value)
}

unsafe extern "C" fn hipDeviceGetAttribute(
    value: *mut c_int,
    attribute: hipDeviceAttribute_t,
    device: c_int,
) -> hipError_t {
    answer(|| {
        let device = checked(device)?;
        let found = match attribute {
            // As on AMD's GPUs that are not made of several compute dies.
            hipDeviceAttribute_t::hipDeviceAttributeNumberOfXccs => 1,
            _ => query(
                cuda_attribute(attribute).ok_or(hipError_t::hipErrorNotSupported)?,
                device,
            )?,
        };
        // SAFETY: the caller passes an out-parameter.
        unsafe { put(value, found) }
    })
}

/// Properties of what this platform lacks, such as textures and IPC, are zero.
unsafe extern "C" fn hipGetDevicePropertiesR0600(
    out: *mut hipDeviceProp_tR0600,
    device: c_int,
) -> hipError_t {
    answer(|| {
        let device = checked(device)?;
        // SAFETY: the struct holds only numbers and raw pointers.
        let mut properties: hipDeviceProp_tR0600 = unsafe { std::mem::zeroed() };
        fill(&mut properties, device)?;
        let architecture = format!("sm_{}{}", properties.major, properties.minor);
        for (to, from) in properties.gcnArchName.iter_mut().zip(architecture.bytes()) {
            *to = from as c_char;
        }
        let name = &mut properties.name;
        // SAFETY: the fields are writable for the sizes given, and `out` is an out-parameter.
        unsafe {
            cuDeviceGetName(name.as_mut_ptr(), name.len() as c_int - 1, device).check()?;
            cuDeviceGetUuid_v2(&mut properties.uuid.bytes, device).check()?;
            cuDeviceTotalMem_v2(&mut properties.totalGlobalMem, device).check()?;
            put(out, properties)
        }
    })
}
