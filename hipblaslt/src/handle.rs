//! The library's handle.

use std::ffi::c_void;

use hip::interop::{Binding, HandleCall, Object, StreamHandle, output, split_version};
use hip::{Buffer, Error, ErrorKind, Result, Stream, call};
use hipblaslt_sys as sys;

use crate::check_kernels;

/// More than the scratch that a handle allocates for itself.
const HANDLE_BYTES: usize = 32 << 20;

const DEFAULT_WORKSPACE_LIMIT: usize = 128 << 20;

/// The locked handle and its workspace, with an open submission.
pub(crate) type Call<'a> = HandleCall<'a, c_void, Buffer<u8>>;

/// hipBLASLt on one stream. Clones, and the plans made from it, share its handle and its
/// workspace, from any thread.
#[derive(Clone, Debug)]
#[doc(alias = "hipblasLtHandle_t")]
pub struct BlasLt {
    /// Its state is the workspace, which only grows. Plans lose nothing by sharing it, because their
    /// kernels also use the handle's own scratch memory, and so never overlap in time.
    pub(crate) handle: StreamHandle<c_void, Buffer<u8>>,
    pub(crate) workspace_limit: usize,
}

impl BlasLt {
    /// Creates a handle for `stream`.
    ///
    /// # Errors
    /// [`ErrorKind::MissingKernels`] if the install has none for the GPU. Also if hipBLASLt is
    /// missing, during graph capture, after a device fault, or if memory has run out.
    #[doc(alias = "hipblasLtCreate")]
    pub fn new(stream: &Stream) -> Result<Self> {
        let device = stream.device();
        let create = |out| {
            // hipBLASLt ends the process if its allocation fails, so look for both causes first.
            stream.is_done()?;
            let memory = device.memory_info()?;
            let free = memory.free.saturating_sub(memory.cached);
            if free < HANDLE_BYTES {
                let message = format_args!("it needs {HANDLE_BYTES} bytes, and {free} are free");
                let error = Error::new(ErrorKind::OutOfMemory, message);
                return Err(error.with_hint("drop some buffers"));
            }
            // SAFETY: `Object::new` gives a writable `out`.
            unsafe { call!(sys::hipblasLtCreate(out)) }
        };
        let (name, workspace) = ("the hipBLASLt handle", stream.zeros(0)?);
        let handle = StreamHandle::new(stream, name, Binding::PerCall, workspace, || {
            check_kernels(&device)?;
            // SAFETY: `create` makes a handle, and this is its destructor.
            let handle = unsafe { Object::new(create, &sys::hipblasLtDestroy) }?;
            // hipBLASLt clears its scratch memory on the null stream, which ours do not wait for.
            // SAFETY: the null stream always exists.
            match unsafe { call!(hip::sys::hipStreamSynchronize(std::ptr::null_mut())) } {
                Err(error) if error.is_device_fault() => {
                    // Its destructor would end the process.
                    std::mem::forget(handle);
                    Err(error)
                }
                waited => waited.map(|()| handle),
            }
        })?;
        Ok(Self {
            handle,
            workspace_limit: DEFAULT_WORKSPACE_LIMIT,
        })
    }

    /// Limits the workspace of each plan made from now on; the default is 128 MiB. The handle
    /// allocates only the most that a chosen or timed algorithm has needed.
    #[must_use]
    pub fn with_workspace_limit(mut self, bytes: usize) -> Self {
        self.workspace_limit = bytes;
        self
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        self.handle.stream()
    }

    /// hipBLASLt's major, minor and patch version.
    ///
    /// # Errors
    /// If the library does not say.
    #[doc(alias = "hipblasLtGetVersion")]
    pub fn version(&self) -> Result<(u32, u32, u32)> {
        let handle = self.handle.lock()?;
        // SAFETY: the handle is locked, and on success the call has stored the number.
        unsafe { output(|out| call!(sys::hipblasLtGetVersion(handle.as_raw(), out))) }
            .map(split_version)
    }

    /// The handle. Use it on this stream only, and not while another thread uses it.
    pub fn as_raw(&self) -> sys::hipblasLtHandle_t {
        self.handle.as_raw()
    }
}
