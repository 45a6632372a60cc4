//! The rocBLAS handle.

use std::ffi::{c_char, c_void};
use std::ptr::with_exposed_provenance_mut;

use hip_sys::hipStream_t;
use rocblas_sys::{
    rocblas_atomics_mode, rocblas_handle, rocblas_math_mode, rocblas_pointer_mode, rocblas_status,
};
use rocm_core::Export;

use super::Result;
use crate::engine::handle::{self, Object};
use crate::engine::{self, Access, Stream, capture};
use crate::entry::{put, put_text, put_with};

const VERSION: &str = "5.2.0";

/// A handle's settings. `handle::get` gives a copy.
#[derive(Clone, Copy, Default)]
pub(crate) struct Handle {
    pub stream: Stream,
    /// Whether scalars and results are in device memory.
    pub device_pointers: bool,
    /// The address and size of the user's workspace.
    workspace: Option<(usize, usize)>,
    /// During a size query, the most workspace that a routine has asked for.
    query: Option<usize>,
    /// These two change no result here.
    atomics: rocblas_atomics_mode,
    math: rocblas_math_mode,
}

impl Object for Handle {
    const KIND: &'static str = "rocBLAS handle";
    const PER_DEVICE: bool = true;
}

impl Handle {
    /// Starts a routine that needs `bytes` of workspace. In a size query this notes them, and
    /// gives the status that the routine returns at once.
    pub(crate) fn reserve(&self, raw: rocblas_handle, bytes: usize) -> Result {
        match (self.query, self.workspace) {
            (Some(most), _) if bytes <= most => Err(rocblas_status::rocblas_status_size_unchanged),
            (Some(_), _) => {
                configure(raw, |handle| handle.query = Some(bytes))?;
                Err(rocblas_status::rocblas_status_size_increased)
            }
            (None, Some((_, size))) if size < bytes => {
                Err(rocblas_status::rocblas_status_memory_error)
            }
            _ => Ok(()),
        }
    }

    /// The write that a routine makes to the workspace: the user's, or the one hidden in `raw`.
    pub(crate) fn workspace(&self, raw: rocblas_handle) -> Access {
        match self.workspace {
            Some((start, bytes)) => Access::write(with_exposed_provenance_mut::<u8>(start), bytes),
            None => Access::scratch(raw),
        }
    }
}

pub(super) fn exports() -> Vec<Export> {
    entries!(rocblas_sys:
        rocblas_create_handle, rocblas_destroy_handle, rocblas_set_stream, rocblas_set_pointer_mode,
        rocblas_set_workspace, rocblas_get_version_string, rocblas_get_version_string_size,
        rocblas_set_atomics_mode, rocblas_get_atomics_mode, rocblas_set_math_mode,
        rocblas_get_math_mode, rocblas_start_device_memory_size_query,
        rocblas_stop_device_memory_size_query,
    )
}

unsafe fn rocblas_create_handle(out: *mut rocblas_handle) -> Result {
    engine::check_fault()?;
    capture::forbid_unless_relaxed()?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(Handle::default())) }?)
}

/// Frees the hidden workspace if the handle has one, which waits for its device.
fn free_own_workspace(raw: rocblas_handle) -> Result {
    if let Some(device) = handle::device(raw)
        && handle::configure(raw, |handle: &mut Handle| handle.workspace.is_none())?
    {
        capture::forbid_unless_relaxed()?;
        engine::synchronize_device(device)?;
    }
    Ok(())
}

fn rocblas_destroy_handle(raw: rocblas_handle) -> Result {
    free_own_workspace(raw)?;
    Ok(handle::destroy::<Handle>(raw)?)
}

fn configure<R>(raw: rocblas_handle, change: impl FnOnce(&mut Handle) -> R) -> Result<R> {
    Ok(handle::configure(raw, change)?)
}

fn rocblas_set_stream(raw: rocblas_handle, stream: hipStream_t) -> Result {
    let stream = Stream::from(stream);
    stream
        .device()
        .or(Err(rocblas_status::rocblas_status_invalid_value))?;
    configure(raw, |handle| handle.stream = stream)
}

fn rocblas_set_pointer_mode(raw: rocblas_handle, mode: rocblas_pointer_mode) -> Result {
    let on_device = mode == rocblas_pointer_mode::rocblas_pointer_mode_device;
    configure(raw, |handle| handle.device_pointers = on_device)
}

fn rocblas_set_workspace(raw: rocblas_handle, start: *mut c_void, bytes: usize) -> Result {
    free_own_workspace(raw)?;
    let workspace = (!start.is_null() && bytes > 0).then(|| (start.expose_provenance(), bytes));
    configure(raw, |handle| handle.workspace = workspace)
}

unsafe fn rocblas_get_version_string(out: *mut c_char, capacity: usize) -> Result {
    if !out.is_null() && capacity <= VERSION.len() {
        return Err(rocblas_status::rocblas_status_invalid_size);
    }
    // SAFETY: the caller passes a buffer of that capacity.
    Ok(unsafe { put_text(out, capacity, VERSION) }?)
}

unsafe fn rocblas_get_version_string_size(out: *mut usize) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, VERSION.len() + 1) }?)
}

fn rocblas_start_device_memory_size_query(raw: rocblas_handle) -> Result {
    match configure(raw, |handle| handle.query.replace(0))? {
        Some(_) => Err(rocblas_status::rocblas_status_size_query_mismatch),
        None => Ok(()),
    }
}

unsafe fn rocblas_stop_device_memory_size_query(raw: rocblas_handle, out: *mut usize) -> Result {
    let bytes = configure(raw, |handle| handle.query.take())?;
    let bytes = bytes.ok_or(rocblas_status::rocblas_status_size_query_mismatch)?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, bytes) }?)
}

fn rocblas_set_atomics_mode(raw: rocblas_handle, mode: rocblas_atomics_mode) -> Result {
    configure(raw, |handle| handle.atomics = mode)
}

unsafe fn rocblas_get_atomics_mode(raw: rocblas_handle, out: *mut rocblas_atomics_mode) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, configure(raw, |handle| handle.atomics)?) }?)
}

fn rocblas_set_math_mode(raw: rocblas_handle, mode: rocblas_math_mode) -> Result {
    configure(raw, |handle| handle.math = mode)
}

unsafe fn rocblas_get_math_mode(raw: rocblas_handle, out: *mut rocblas_math_mode) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, configure(raw, |handle| handle.math)?) }?)
}
