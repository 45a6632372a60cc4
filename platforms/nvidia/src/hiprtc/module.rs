//! Modules and launches. The caller of each export keeps the contract of the HIP function.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use hip_sys::{
    hipDeviceptr_t, hipError_t, hipEvent_t, hipFunction_attribute, hipFunction_t, hipModule_t,
    hipStream_t,
};
use rocm_core::Export;
use stand_in::{container, whole_blocks};

use crate::cuda::driver::{CUresult, DRIVER, cuEventRecord};
use crate::cuda::functions;
use crate::hip::{Outcome, forward, on_device};

type List = *mut *mut c_void;

/// The HIP runtime's functions for modules and launches that this platform has.
pub(crate) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipModuleLoadData, hipModuleUnload, hipModuleGetFunction, hipModuleGetGlobal,
        hipFuncGetAttribute, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        hipModuleOccupancyMaxPotentialBlockSize, hipModuleLaunchKernel,
        hipModuleLaunchCooperativeKernel, hipExtModuleLaunchKernel,
        hipDrvLaunchKernelEx,
    )
}

functions! {
    DRIVER -> CUresult, missing CUresult::NOT_SUPPORTED;
    fn cuModuleLoadData(module: *mut hipModule_t, image: *const c_void);
    fn cuOccupancyMaxPotentialBlockSize(
        blocks: *mut c_int, threads: *mut c_int, function: hipFunction_t,
        shared_by_threads: *const c_void, shared: usize, limit: c_int,
    );
    fn cuLaunchKernel(
        function: hipFunction_t, x: c_uint, y: c_uint, z: c_uint, i: c_uint, j: c_uint, k: c_uint,
        shared: c_uint, stream: hipStream_t, arguments: List, packed: List,
    );
}

/// Declares driver functions, and the HIP functions that are the same but for their names.
macro_rules! alike {
    ($($name:ident => $driver:ident $parameters:tt;)*) => {
        functions! { DRIVER -> CUresult, missing CUresult::NOT_SUPPORTED; $(fn $driver $parameters;)* }
        forward! { $($name => $driver $parameters;)* }
    };
}

alike! {
    hipModuleUnload => cuModuleUnload(module: hipModule_t);
    hipModuleGetFunction =>
        cuModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char);
    hipModuleGetGlobal => cuModuleGetGlobal_v2(
        start: *mut hipDeviceptr_t, size: *mut usize, module: hipModule_t, name: *const c_char,
    );
    hipFuncGetAttribute =>
        cuFuncGetAttribute(value: *mut c_int, which: hipFunction_attribute, of: hipFunction_t);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor =>
        cuOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks: *mut c_int, function: hipFunction_t, threads: c_int, shared: usize,
        );
    hipModuleLaunchCooperativeKernel => cuLaunchCooperativeKernel(
        function: hipFunction_t, x: c_uint, y: c_uint, z: c_uint, i: c_uint, j: c_uint, k: c_uint,
        shared: c_uint, stream: hipStream_t, arguments: List,
    );
}

/// HIP ends the list of packed arguments with another value than CUDA does.
#[inline]
fn refuse_packed(packed: List) -> Outcome {
    let plain = packed.is_null().then_some(());
    plain.ok_or(hipError_t::hipErrorNotSupported)
}

unsafe extern "C" fn hipModuleLoadData(out: *mut hipModule_t, image: *const c_void) -> hipError_t {
    // SAFETY: the caller passes an out-parameter and a whole code object. Ours holds a cubin.
    on_device(|| unsafe {
        let cubin = container::payload(super::TAG, image);
        let cubin = cubin.ok_or(hipError_t::hipErrorNoBinaryForGpu)?;
        cuModuleLoadData(out, cubin.as_ptr().cast()).check()
    })
}

unsafe extern "C" fn hipModuleOccupancyMaxPotentialBlockSize(
    blocks: *mut c_int,
    threads: *mut c_int,
    function: hipFunction_t,
    shared: usize,
    limit: c_int,
) -> hipError_t {
    // SAFETY: the caller keeps HIP's contract, which is the driver's without a callback.
    on_device(|| unsafe {
        cuOccupancyMaxPotentialBlockSize(blocks, threads, function, null_mut(), shared, limit)
            .check()
    })
}

#[rustfmt::skip]
unsafe extern "C" fn hipModuleLaunchKernel(
    function: hipFunction_t, x: c_uint, y: c_uint, z: c_uint, i: c_uint, j: c_uint, k: c_uint,
    shared: c_uint, stream: hipStream_t, arguments: List, packed: List,
) -> hipError_t {
    // SAFETY: the caller keeps HIP's contract, which is also the driver's.
    on_device(|| unsafe {
        refuse_packed(packed)?;
        cuLaunchKernel(function, x, y, z, i, j, k, shared, stream, arguments, packed).check()
    })
}

/// Its grid counts threads, and here must be whole blocks. It may keep the order that `_flags`
/// would let it break.
#[rustfmt::skip]
unsafe extern "C" fn hipExtModuleLaunchKernel(
    function: hipFunction_t, x: u32, y: u32, z: u32, i: u32, j: u32, k: u32, shared: usize,
    stream: hipStream_t, arguments: List, packed: List, start: hipEvent_t, stop: hipEvent_t,
    _flags: u32,
) -> hipError_t {
    // SAFETY: the caller keeps HIP's contract, and an event that is not null is alive.
    on_device(|| unsafe {
        refuse_packed(packed)?;
        let [x, y, z] = whole_blocks([x, y, z], [i, j, k]).ok_or(hipError_t::hipErrorNotSupported)?;
        let shared = c_uint::try_from(shared).or(Err(hipError_t::hipErrorInvalidValue))?;
        let record = |at: hipEvent_t| match at.is_null() {
            true => Ok(()),
            false => cuEventRecord(at, stream).check(),
        };
        record(start)?;
        cuLaunchKernel(function, x, y, z, i, j, k, shared, stream, arguments, packed).check()?;
        record(stop)
    })
}

unsafe extern "C" fn hipDrvLaunchKernelEx(
    config: *const hip_sys::HIP_LAUNCH_CONFIG,
    function: hipFunction_t,
    arguments: List,
    packed: List,
) -> hipError_t {
    // SAFETY: the caller keeps HIP's contract, which is that of the two plain launches too.
    unsafe {
        let Some(c) = config.as_ref() else {
            return on_device(|| Err(hipError_t::hipErrorInvalidValue));
        };
        let (x, y, z) = (c.gridDimX, c.gridDimY, c.gridDimZ);
        let (i, j, k) = (c.blockDimX, c.blockDimY, c.blockDimZ);
        let (shared, stream) = (c.sharedMemBytes, c.hStream);
        match stand_in::is_cooperative(c) {
            Some(false) => hipModuleLaunchKernel(
                function, x, y, z, i, j, k, shared, stream, arguments, packed,
            ),
            Some(true) if packed.is_null() => hipModuleLaunchCooperativeKernel(
                function, x, y, z, i, j, k, shared, stream, arguments,
            ),
            _ => on_device(|| Err(hipError_t::hipErrorNotSupported)),
        }
    }
}
