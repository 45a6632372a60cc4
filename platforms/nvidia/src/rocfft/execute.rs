//! Running a plan.

use std::ffi::c_void;

use rocfft_sys::{rocfft_execution_info, rocfft_plan, rocfft_status};
use rocm_core::Export;

use super::cufft::{cufftSetStream, cufftSetWorkArea, cufftXtExec};
use super::plan::Plan;
use super::{Outcome, create_default, destroy, object};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocfft_sys:
        rocfft_execution_info_create = create_default::<Info, _>,
        rocfft_execution_info_destroy = destroy::<Info, _>,
        rocfft_execution_info_set_stream, rocfft_execution_info_set_work_buffer, rocfft_execute,
    )
}

/// What a `rocfft_execution_info` points to.
#[derive(Clone, Copy, Default)]
struct Info {
    stream: *mut c_void,
    workspace: *mut c_void,
    work_bytes: usize,
}

unsafe fn rocfft_execution_info_set_stream(
    handle: rocfft_execution_info,
    stream: *mut c_void,
) -> Outcome {
    // SAFETY: the caller passes its execution info.
    unsafe { object::<Info>(handle) }.map(|info| info.stream = stream)
}

unsafe fn rocfft_execution_info_set_work_buffer(
    handle: rocfft_execution_info,
    start: *mut c_void,
    bytes: usize,
) -> Outcome {
    let set = |info: &mut Info| (info.workspace, info.work_bytes) = (start, bytes);
    // SAFETY: the caller passes its execution info.
    unsafe { object::<Info>(handle) }.map(set)
}

/// Unlike rocFFT, it does not allocate a work buffer that is missing.
unsafe fn rocfft_execute(
    handle: rocfft_plan,
    inputs: *mut *mut c_void,
    outputs: *mut *mut c_void,
    info: rocfft_execution_info,
) -> Outcome {
    // SAFETY: the caller passes its plan, its execution info or null, and the lists of buffers that
    // the plan needs, and keeps those and the stream valid until the work is done.
    unsafe {
        let plan = object::<Plan>(handle)?;
        let info = info.cast::<Info>().as_ref().copied().unwrap_or_default();
        let outputs = if plan.is_in_place { inputs } else { outputs };
        let input = *object::<*mut c_void>(inputs)?;
        let output = *object::<*mut c_void>(outputs)?;
        if info.work_bytes < plan.work_bytes {
            return Err(rocfft_status::rocfft_status_invalid_work_buffer);
        }
        if !(input.addr() | output.addr()).is_multiple_of(plan.alignment) {
            return Err(rocfft_status::UNSUPPORTED);
        }
        if plan.bound != [info.stream, info.workspace] {
            if plan.work_bytes > 0 {
                cufftSetWorkArea(plan.cufft, info.workspace).check()?;
            }
            cufftSetStream(plan.cufft, info.stream).check()?;
            plan.bound = [info.stream, info.workspace];
        }
        cufftXtExec(plan.cufft, input, output, plan.direction).check()?;
        match &plan.scale {
            Some(scale) => scale.launch(output, info.stream),
            None => Ok(()),
        }
    }
}
