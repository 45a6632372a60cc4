//! The handle and its settings.

use std::collections::HashMap;
use std::ffi::{c_char, c_uint, c_void};
use std::ptr;

use hip_sys::hipStream_t;
use rocblas_sys::{
    rocblas_atomics_mode, rocblas_handle, rocblas_math_mode, rocblas_pointer_mode, rocblas_status,
};
use rocm_core::Export;

use super::cublas::*;
use super::{Outcome, present, put};
use crate::cuda::context;

/// Keeps the partial sums of half-precision products in the compute type, as rocBLAS does.
const DISALLOW_REDUCED_PRECISION_REDUCTION: c_uint = 16;

const TF32_TENSOR_OP_MATH: c_uint = 3;

const WORKSPACE_ALIGNMENT: usize = 256;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocblas_sys:
        rocblas_create_handle, rocblas_destroy_handle, rocblas_set_stream, rocblas_set_pointer_mode,
        rocblas_set_workspace, rocblas_get_version_string, rocblas_get_version_string_size,
        rocblas_set_atomics_mode, rocblas_get_atomics_mode, rocblas_set_math_mode,
        rocblas_get_math_mode, rocblas_start_device_memory_size_query,
        rocblas_stop_device_memory_size_query,
    )
}

/// What a `rocblas_handle` points to.
pub(super) struct Handle {
    pub(super) cublas: cublasHandle_t,
    pub(super) stream: hipStream_t,
    pointer_mode: rocblas_pointer_mode,
    /// The user's workspace, which cuBLAS forgets whenever it is given a stream.
    workspace: Option<(*mut c_void, usize)>,
    /// Whether routines are only asked for their workspace. cuBLAS makes do with what it has.
    pub(super) in_query: bool,
    atomics: rocblas_atomics_mode,
    math: rocblas_math_mode,
    /// cuBLAS's function for each entry point that has been called.
    pub(super) functions: HashMap<&'static str, *mut c_void>,
}

impl Handle {
    /// The value behind a handle.
    ///
    /// # Safety
    /// `handle` is null, or live and not in use by another thread.
    #[inline]
    pub(super) unsafe fn get<'a>(handle: rocblas_handle) -> Outcome<&'a mut Self> {
        // SAFETY: a live handle is a boxed `Handle`, and the caller has it to itself.
        unsafe { super::object(handle) }.or(Err(rocblas_status::rocblas_status_invalid_handle))
    }

    #[inline]
    pub(super) fn scalars_on_host(&self) -> bool {
        self.pointer_mode == rocblas_pointer_mode::rocblas_pointer_mode_host
    }

    /// Gives cuBLAS a stream and a workspace together.
    ///
    /// # Safety
    /// Both stay valid while the handle uses them.
    unsafe fn bind(
        &mut self,
        stream: hipStream_t,
        workspace: Option<(*mut c_void, usize)>,
    ) -> Outcome {
        // SAFETY: the cuBLAS handle is live, and the caller vouches for the stream.
        unsafe { cublasSetStream_v2(self.cublas, stream) }.check()?;
        (self.stream, self.workspace) = (stream, workspace);
        match workspace {
            Some((address, bytes)) => {
                // SAFETY: the caller vouches for the workspace.
                unsafe { cublasSetWorkspace_v2(self.cublas, address, bytes) }.check()
            }
            None => Ok(()),
        }
    }
}

unsafe fn rocblas_create_handle(out: *mut rocblas_handle) -> Outcome {
    present(out).map_err(|_| rocblas_status::rocblas_status_invalid_handle)?;
    context::current_device().map_err(|_| rocblas_status::rocblas_status_internal_error)?;
    let mut cublas = ptr::null_mut();
    // SAFETY: `cublas` is writable, and is used only once it has been created.
    unsafe {
        cublasCreate_v2(&mut cublas).check()?;
        cublasSetMathMode(cublas, DISALLOW_REDUCED_PRECISION_REDUCTION)
            .check()
            .inspect_err(|_| _ = cublasDestroy_v2(cublas))?;
    }
    let handle = Box::new(Handle {
        cublas,
        stream: ptr::null_mut(),
        pointer_mode: rocblas_pointer_mode::rocblas_pointer_mode_host,
        workspace: None,
        in_query: false,
        atomics: rocblas_atomics_mode::rocblas_atomics_not_allowed,
        math: rocblas_math_mode::rocblas_default_math,
        functions: HashMap::new(),
    });
    // SAFETY: the caller passes an out-parameter.
    unsafe { put(out, Box::into_raw(handle).cast()) }
}

unsafe fn rocblas_destroy_handle(handle: rocblas_handle) -> Outcome {
    if handle.is_null() {
        return Err(rocblas_status::rocblas_status_invalid_handle);
    }
    // SAFETY: the caller gives up a live handle, which is a boxed `Handle`.
    unsafe { cublasDestroy_v2(Box::from_raw(handle.cast::<Handle>()).cublas) }.check()
}

unsafe fn rocblas_set_stream(handle: rocblas_handle, stream: hipStream_t) -> Outcome {
    // SAFETY: the caller passes its handle and a live stream, and keeps its workspace valid.
    unsafe {
        let handle = Handle::get(handle)?;
        handle.bind(stream, handle.workspace)
    }
}

unsafe fn rocblas_set_pointer_mode(handle: rocblas_handle, mode: rocblas_pointer_mode) -> Outcome {
    // SAFETY: the caller passes its handle.
    let handle = unsafe { Handle::get(handle) }?;
    // SAFETY: the cuBLAS handle is live. The modes have the same values, and cuBLAS checks them.
    unsafe { cublasSetPointerMode_v2(handle.cublas, mode.0 as _) }.check()?;
    handle.pointer_mode = mode;
    Ok(())
}

/// Null or no bytes returns to the library's own workspace.
unsafe fn rocblas_set_workspace(
    handle: rocblas_handle,
    address: *mut c_void,
    bytes: usize,
) -> Outcome {
    let skipped = address.addr().wrapping_neg() % WORKSPACE_ALIGNMENT;
    let aligned = (
        address.wrapping_byte_add(skipped),
        bytes.saturating_sub(skipped),
    );
    let workspace = (!address.is_null() && bytes > 0).then_some(aligned);
    // SAFETY: the caller passes its handle, and keeps its stream and the workspace valid.
    unsafe {
        let handle = Handle::get(handle)?;
        handle.bind(handle.stream, workspace)
    }
}

unsafe fn rocblas_set_atomics_mode(handle: rocblas_handle, mode: rocblas_atomics_mode) -> Outcome {
    // SAFETY: the caller passes its handle.
    let handle = unsafe { Handle::get(handle) }?;
    // SAFETY: the cuBLAS handle is live.
    unsafe { cublasSetAtomicsMode(handle.cublas, mode.0 as _) }
        .check()
        .map(|()| handle.atomics = mode)
}

unsafe fn rocblas_get_atomics_mode(
    handle: rocblas_handle,
    mode: *mut rocblas_atomics_mode,
) -> Outcome {
    // SAFETY: the caller passes its handle and an out-parameter.
    unsafe { put(mode, Handle::get(handle)?.atomics) }
}

unsafe fn rocblas_set_math_mode(handle: rocblas_handle, mode: rocblas_math_mode) -> Outcome {
    // SAFETY: the caller passes its handle.
    let handle = unsafe { Handle::get(handle) }?;
    let reduced = mode == rocblas_math_mode::rocblas_xf32_xdl_math_op;
    let bits = DISALLOW_REDUCED_PRECISION_REDUCTION | if reduced { TF32_TENSOR_OP_MATH } else { 0 };
    // SAFETY: the cuBLAS handle is live.
    unsafe { cublasSetMathMode(handle.cublas, bits) }
        .check()
        .map(|()| handle.math = mode)
}

unsafe fn rocblas_get_math_mode(handle: rocblas_handle, mode: *mut rocblas_math_mode) -> Outcome {
    // SAFETY: the caller passes its handle and an out-parameter.
    unsafe { put(mode, Handle::get(handle)?.math) }
}

/// Starts or stops a size query.
fn set_query(handle: &mut Handle, on: bool) -> Outcome {
    match std::mem::replace(&mut handle.in_query, on) == on {
        true => Err(rocblas_status::rocblas_status_size_query_mismatch),
        false => Ok(()),
    }
}

unsafe fn rocblas_start_device_memory_size_query(handle: rocblas_handle) -> Outcome {
    // SAFETY: the caller passes its handle.
    unsafe { set_query(Handle::get(handle)?, true) }
}

unsafe fn rocblas_stop_device_memory_size_query(
    handle: rocblas_handle,
    bytes: *mut usize,
) -> Outcome {
    // SAFETY: the caller passes its handle and an out-parameter.
    unsafe { set_query(Handle::get(handle)?, false).and_then(|()| put(bytes, 0)) }
}

/// The release of rocBLAS whose interface this is, with cuBLAS's in place of the build's name.
fn version() -> Outcome<String> {
    let mut parts = [0; 3];
    for (property, part) in (0..).zip(&mut parts) {
        // SAFETY: `part` is writable.
        unsafe { cublasGetProperty(property, part) }.check()?;
    }
    let [major, minor, patch] = parts;
    Ok(format!("5.0.0.cublas-{major}.{minor}.{patch}\0"))
}

unsafe fn rocblas_get_version_string_size(bytes: *mut usize) -> Outcome {
    // SAFETY: the caller passes an out-parameter.
    unsafe { put(bytes, version()?.len()) }
}

unsafe fn rocblas_get_version_string(buffer: *mut c_char, bytes: usize) -> Outcome {
    present(buffer)?;
    let version = version()?;
    if bytes < version.len() {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    // SAFETY: the caller's buffer is long enough.
    unsafe { buffer.copy_from_nonoverlapping(version.as_ptr().cast(), version.len()) };
    Ok(())
}
