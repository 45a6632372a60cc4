//! Events.

use std::ffi::c_uint;

use hip_sys::{hipError_t, hipEvent_t, hipStream_t};
use rocm_core::Export;

use super::{forward, on_device};
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipEventCreateWithFlags, hipEventRecord, hipEventQuery, hipEventSynchronize,
        hipEventElapsedTime, hipEventDestroy,
    )
}

forward! {
    hipEventRecord => cuEventRecord(event: hipEvent_t, stream: hipStream_t);
    hipEventQuery => cuEventQuery(event: hipEvent_t);
    hipEventSynchronize => cuEventSynchronize(event: hipEvent_t);
    hipEventElapsedTime =>
        cuEventElapsedTime(milliseconds: *mut f32, start: hipEvent_t, end: hipEvent_t);
    hipEventDestroy => cuEventDestroy_v2(event: hipEvent_t);
}

unsafe extern "C" fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) -> hipError_t {
    // CUDA's events release to the whole system, which meets each of these.
    const SCOPES: c_uint = hip_sys::hipEventDisableSystemFence
        | hip_sys::hipEventReleaseToDevice
        | hip_sys::hipEventReleaseToSystem;
    // SAFETY: the caller passes an out-parameter. The other flags have CUDA's values.
    on_device(|| unsafe { cuEventCreate(event, flags & !SCOPES) }.check())
}
