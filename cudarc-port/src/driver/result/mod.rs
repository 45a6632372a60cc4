//! Driver calls on raw handles. They take no part in the ordering of slices.
//!
//! # Safety
//! Each `unsafe` function has the contract of the HIP function that it names.
#![expect(
    clippy::missing_safety_doc,
    reason = "the module's page covers them all"
)]

mod memory;

use std::ffi::{CStr, c_uint, c_void};

use hip::interop::output;
use hip::sys::{self as hip_sys, hipMemcpyKind};
use hip::{Device, ErrorKind, call};

use super::sys::{self, CUdeviceptr, CUresult, CUstream};
use crate::status::{Class, WithStatus, error_type, size, status_result};

pub use memory::*;

error_type!(DriverError(CUresult), classify);
status_result!(CUresult => DriverError);

pub(crate) type Result<T = ()> = std::result::Result<T, DriverError>;

fn classify(error: &hip::Error) -> CUresult {
    // HIP numbers its statuses as CUDA does, but for two about textures.
    let status = error
        .vendor_status()
        .filter(|it| it.library == rocm_core::Library::Hip && !matches!(it.code, 911 | 912));
    let same = |known: &&CUresult| status.is_some_and(|it| it.code == **known as i64);
    if let Some(known) = CUresult::ALL.iter().find(same) {
        return *known;
    }
    match (error.kind(), Class::of(error)) {
        (ErrorKind::NoDevice, _) => CUresult::CUDA_ERROR_NO_DEVICE,
        (ErrorKind::MissingKernels, _) => CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU,
        (ErrorKind::WrongDevice, _) => CUresult::CUDA_ERROR_INVALID_CONTEXT,
        (ErrorKind::Capture, _) => CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
        (ErrorKind::Compile, _) => CUresult::CUDA_ERROR_INVALID_SOURCE,
        (ErrorKind::Io, _) => CUresult::CUDA_ERROR_FILE_NOT_FOUND,
        (ErrorKind::DeviceFault, _) => CUresult::CUDA_ERROR_LAUNCH_FAILED,
        (_, Class::Absent) => CUresult::CUDA_ERROR_NOT_INITIALIZED,
        (_, Class::Invalid) => CUresult::CUDA_ERROR_INVALID_VALUE,
        (_, Class::Memory) => CUresult::CUDA_ERROR_OUT_OF_MEMORY,
        (_, Class::Unsupported) => CUresult::CUDA_ERROR_NOT_SUPPORTED,
        (_, Class::Other) => CUresult::CUDA_ERROR_UNKNOWN,
    }
}

impl DriverError {
    /// The status's C name.
    pub fn error_name(&self) -> Result<&CStr> {
        Ok(self.0.c_name())
    }

    /// The same as [`Self::error_name`]. Print the error for its cause.
    pub fn error_string(&self) -> Result<&CStr> {
        self.error_name()
    }
}

pub(crate) fn pointer<T>(address: CUdeviceptr) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub(crate) fn address<T>(pointer: *mut T) -> CUdeviceptr {
    pointer.expose_provenance() as CUdeviceptr
}

fn device_at(ordinal: sys::CUdevice) -> hip::Result<Device> {
    Device::new(size(ordinal, "the device's ordinal")?)
}

fn current_device() -> hip::Result<Device> {
    // SAFETY: on success the call has written its one output.
    device_at(unsafe { output(|out| call!(hip_sys::hipGetDevice(out))) }?)
}

/// Loads HIP, and fails if there is no device.
pub fn init() -> Result {
    Device::all().map(drop).status()
}

/// The free and total bytes of the current device.
pub fn mem_get_info() -> Result<(usize, usize)> {
    let device = current_device().status()?;
    super::safe::trim_pool(device).status()?;
    let memory = device.memory_info().status()?;
    Ok((memory.free, memory.total))
}

/// Asking about devices.
pub mod device {
    use super::{Device, Result, WithStatus, device_at, sys};

    /// The device with this ordinal.
    pub fn get(ordinal: i32) -> Result<sys::CUdevice> {
        Ok(device_at(ordinal).status()?.as_raw())
    }

    /// The number of devices.
    pub fn get_count() -> Result<i32> {
        Ok(Device::count().status()? as i32)
    }

    /// Its memory in bytes.
    pub unsafe fn total_mem(device: sys::CUdevice) -> Result<usize> {
        Ok(device_at(device).status()?.properties().total_memory)
    }

    /// One of its attributes.
    pub unsafe fn get_attribute(
        device: sys::CUdevice,
        which: sys::CUdevice_attribute,
    ) -> Result<i32> {
        which.of(device_at(device).status()?).status()
    }

    /// Its product name.
    pub fn get_name(device: sys::CUdevice) -> Result<String> {
        Ok(device_at(device).status()?.properties().name.clone())
    }

    /// Its unique identifier.
    pub fn get_uuid(device: sys::CUdevice) -> Result<sys::CUuuid> {
        let bytes = device_at(device)
            .status()?
            .properties()
            .uuid
            .map(|byte| byte as _);
        Ok(sys::CUuuid { bytes })
    }

    /// [`sys::cuDeviceGetDefaultMemPool`].
    pub unsafe fn get_default_mem_pool(device: sys::CUdevice) -> Result<sys::CUmemoryPool> {
        let mut pool = std::ptr::null_mut();
        // SAFETY: the output is alive.
        unsafe { sys::cuDeviceGetDefaultMemPool(&raw mut pool, device) }.result()?;
        Ok(pool)
    }

    /// The same as [`get_default_mem_pool`], since no other can be set.
    pub unsafe fn get_mem_pool(device: sys::CUdevice) -> Result<sys::CUmemoryPool> {
        // SAFETY: the caller's promise.
        unsafe { get_default_mem_pool(device) }
    }
}

/// Contexts. All those of one device are the same.
pub mod ctx {
    use super::{Device, Result, WithStatus, c_uint, current_device, device_at, sys};

    pub(crate) fn token(device: Device) -> sys::CUcontext {
        std::ptr::without_provenance_mut(device.ordinal() + 1)
    }

    /// Makes `device` current, and gives its context.
    pub unsafe fn create_v3(_flags: c_uint, device: sys::CUdevice) -> Result<sys::CUcontext> {
        let device = device_at(device).status()?;
        device.make_current().status()?;
        Ok(token(device))
    }

    /// As [`create_v3`].
    pub unsafe fn create_v4(
        _settings: *mut sys::CUctxCreateParams,
        flags: c_uint,
        device: sys::CUdevice,
    ) -> Result<sys::CUcontext> {
        // SAFETY: `create_v3` has no requirements.
        unsafe { create_v3(flags, device) }
    }

    /// `hipSetDevice`. A null context changes nothing.
    pub unsafe fn set_current(context: sys::CUcontext) -> Result {
        let ordinal = context.addr().checked_sub(1);
        ordinal
            .map_or(Ok(()), |ordinal| Device::new(ordinal)?.make_current())
            .status()
    }

    /// The context of the current device.
    pub fn get_current() -> Result<Option<sys::CUcontext>> {
        Ok(Some(token(current_device().status()?)))
    }

    /// Waits for the current device.
    pub fn synchronize() -> Result {
        current_device().status()?.synchronize().status()
    }
}

/// Streams.
pub mod stream {
    use super::{CUstream, Result, WithStatus, c_void, call, hip_sys, output, sys};

    /// Whether a stream takes turns with the null stream.
    #[derive(Clone, Copy, Debug)]
    pub enum StreamKind {
        /// It does.
        Default,
        /// It does not.
        NonBlocking,
    }

    /// The null stream.
    pub fn null() -> CUstream {
        std::ptr::null_mut()
    }

    /// Creates a stream on the current device.
    pub fn create(kind: StreamKind) -> Result<CUstream> {
        create_with_priority(kind, 0)
    }

    /// As [`create`]. A lower number is a higher priority.
    pub fn create_with_priority(kind: StreamKind, priority: i32) -> Result<CUstream> {
        let create = &hip_sys::hipStreamCreateWithPriority;
        // SAFETY: on success the call has written its one output.
        unsafe { output(|out| call!((create)(out, kind as u32, priority))) }.status()
    }

    /// The numbers of the lowest and the highest priority.
    pub fn get_priority_range() -> Result<(i32, i32)> {
        let (mut low, mut high) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe {
            call!(hip_sys::hipDeviceGetStreamPriorityRange(
                &raw mut low,
                &raw mut high
            ))
        }
        .status()?;
        Ok((low, high))
    }

    /// `hipStreamSynchronize`.
    pub unsafe fn synchronize(stream: CUstream) -> Result {
        // SAFETY: the caller's promise.
        unsafe { call!(hip_sys::hipStreamSynchronize(stream)) }.status()
    }

    /// `hipStreamDestroy`.
    pub unsafe fn destroy(stream: CUstream) -> Result {
        // SAFETY: the caller's promise.
        unsafe { call!(hip_sys::hipStreamDestroy(stream)) }.status()
    }

    /// `hipLaunchHostFunc`.
    pub unsafe fn launch_host_function(
        stream: CUstream,
        function: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { sys::cuLaunchHostFunc(stream, Some(function), data) }.result()
    }
}

/// `hipMemsetAsync`.
pub unsafe fn memset_d8_async(
    to: CUdeviceptr,
    value: u8,
    bytes: usize,
    stream: CUstream,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe {
        call!(hip_sys::hipMemsetAsync(
            pointer(to),
            value.into(),
            bytes,
            stream
        ))
    }
    .status()
}

/// `hipMemcpyAsync`, between any two kinds of memory.
pub(crate) unsafe fn copy(
    to: *mut u8,
    from: *const u8,
    bytes: usize,
    stream: CUstream,
) -> hip::Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    let kind = hipMemcpyKind::hipMemcpyDefault;
    // SAFETY: the caller's promise.
    unsafe {
        call!(hip_sys::hipMemcpyAsync(
            to.cast(),
            from.cast(),
            bytes,
            kind,
            stream
        ))
    }
}

/// `hipMemcpyAsync`, to a device.
pub unsafe fn memcpy_htod_async<T>(to: CUdeviceptr, from: &[T], stream: CUstream) -> Result {
    // SAFETY: the caller's promise.
    unsafe { copy(pointer(to), from.as_ptr().cast(), size_of_val(from), stream) }.status()
}

/// `hipMemcpyAsync`, to the host.
pub unsafe fn memcpy_dtoh_async<T>(to: &mut [T], from: CUdeviceptr, stream: CUstream) -> Result {
    let bytes = size_of_val(to);
    // SAFETY: the caller's promise.
    unsafe { copy(to.as_mut_ptr().cast(), pointer(from), bytes, stream) }.status()
}

/// `hipMemcpyAsync`, between devices' memory.
pub unsafe fn memcpy_dtod_async(
    to: CUdeviceptr,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Result {
    // SAFETY: the caller's promise.
    unsafe { copy(pointer(to), pointer(from), bytes, stream) }.status()
}

/// Queues `work` on the null stream, and waits for it.
fn blocking(work: impl FnOnce(CUstream) -> Result) -> Result {
    work(stream::null())?;
    // SAFETY: the null stream always exists.
    unsafe { stream::synchronize(stream::null()) }
}

/// `hipMemset`.
pub unsafe fn memset_d8_sync(to: CUdeviceptr, value: u8, bytes: usize) -> Result {
    // SAFETY: the caller's promise.
    blocking(|stream| unsafe { memset_d8_async(to, value, bytes, stream) })
}

/// `hipMemcpy`, to a device.
pub unsafe fn memcpy_htod_sync<T>(to: CUdeviceptr, from: &[T]) -> Result {
    // SAFETY: the caller's promise.
    blocking(|stream| unsafe { memcpy_htod_async(to, from, stream) })
}

/// `hipMemcpy`, to the host.
pub unsafe fn memcpy_dtoh_sync<T>(to: &mut [T], from: CUdeviceptr) -> Result {
    // SAFETY: the caller's promise.
    blocking(|stream| unsafe { memcpy_dtoh_async(to, from, stream) })
}

/// `hipMemcpy`, between devices' memory.
pub unsafe fn memcpy_dtod_sync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize) -> Result {
    // SAFETY: the caller's promise.
    blocking(|stream| unsafe { memcpy_dtod_async(to, from, bytes, stream) })
}

/// `hipModuleLaunchKernel`.
pub unsafe fn launch_kernel(
    function: sys::CUfunction,
    (x, y, z): (c_uint, c_uint, c_uint),
    (i, j, k): (c_uint, c_uint, c_uint),
    shared_bytes: c_uint,
    stream: CUstream,
    arguments: &mut [*mut c_void],
) -> Result {
    let (launch, list) = (&hip_sys::hipModuleLaunchKernel, arguments.as_mut_ptr());
    let extra = std::ptr::null_mut();
    // SAFETY: the caller's promise.
    unsafe {
        call!((launch)(
            function,
            x,
            y,
            z,
            i,
            j,
            k,
            shared_bytes,
            stream,
            list,
            extra
        ))
    }
    .status()
}
