//! The library's handle.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hip::interop::{Handle, Resource, output};
use hip::{Error, ErrorKind, Result, Stream, call};
use hipblaslt_sys as sys;

use crate::{Matmul, Number, Plan, check_kernels};

/// More than the scratch that a handle allocates for itself.
const HANDLE_BYTES: usize = 32 << 20;

const DEFAULT_WORKSPACE_LIMIT: usize = 128 << 20;

/// A handle, which caches kernels with no lock of its own.
#[derive(Debug)]
pub(crate) struct Owner(Mutex<Handle<c_void>>);

impl Owner {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Handle<c_void>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: a `Resource` drops this once no work needs it, and never after a fault.
        let _ = unsafe { call!(sys::hipblasLtDestroy(self.lock().get())) };
    }
}

/// hipBLASLt on one stream. Clones, and the plans made from it, share its handle.
#[derive(Clone, Debug)]
#[doc(alias = "hipblasLtHandle_t")]
pub struct BlasLt {
    pub(crate) handle: Resource<Owner>,
    pub(crate) stream: Stream,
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
        let handle = Resource::create(&device, "creating a hipBLASLt handle", || {
            check_kernels(&device)?;
            // hipBLASLt ends the process if its allocation fails, so look for both causes first.
            stream.is_done()?;
            let free = device.memory_info()?.free;
            if free < HANDLE_BYTES {
                let message = format_args!("it needs {HANDLE_BYTES} bytes, and {free} are free");
                return Err(
                    Error::new(ErrorKind::OutOfMemory, message).with_hint("drop some buffers")
                );
            }
            // SAFETY: on success the call has stored a handle.
            let raw = unsafe { output(|out| call!(sys::hipblasLtCreate(out))) }?;
            let owner = Owner(Mutex::new(Handle::new(raw)));
            // The scratch is cleared on the null stream, which ours do not wait for.
            // SAFETY: the null stream always exists.
            match unsafe { call!(hip::sys::hipStreamSynchronize(std::ptr::null_mut())) } {
                Ok(()) => Ok(owner),
                Err(error) => {
                    if error.is_device_fault() {
                        std::mem::forget(owner);
                    }
                    Err(error)
                }
            }
        })?;
        Ok(Self {
            handle,
            stream: stream.clone(),
            workspace_limit: DEFAULT_WORKSPACE_LIMIT,
        })
    }

    /// Limits the workspace of each plan made from now on; the default is 128 MiB. A plan
    /// allocates only what its algorithm needs.
    #[must_use]
    pub fn with_workspace_limit(mut self, bytes: usize) -> Self {
        self.workspace_limit = bytes;
        self
    }

    /// Plans products with the types, layouts and epilogue of `matmul`, whose data is not touched.
    ///
    /// # Errors
    /// If the operands do not fit together; [`ErrorKind::Unsupported`], with what would work, if
    /// there is no kernel for them; or during graph capture.
    #[doc(alias = "hipblasLtMatmulAlgoGetHeuristic")]
    pub fn plan<A: Number, B: Number, D: Number, const N: usize>(
        &self,
        matmul: &Matmul<'_, A, B, D, N>,
    ) -> Result<Plan<A, B, D>> {
        Plan::new(self, matmul.problem)
    }

    /// Plans `matmul` and runs it once. Keep a [`Plan`] for a product that recurs.
    ///
    /// # Errors
    /// Those of [`Self::plan`] and [`Plan::run`].
    pub fn run<A: Number, B: Number, D: Number, const N: usize>(
        &self,
        matmul: Matmul<'_, A, B, D, N>,
    ) -> Result<()> {
        self.plan(&matmul)?.run(matmul)
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// hipBLASLt's major, minor and patch version.
    ///
    /// # Errors
    /// If the library does not say.
    #[doc(alias = "hipblasLtGetVersion")]
    pub fn version(&self) -> Result<(u32, u32, u32)> {
        let handle = self.handle.lock();
        // SAFETY: the handle is alive, and on success the call has stored the number.
        let version = unsafe { output(|out| call!(sys::hipblasLtGetVersion(handle.get(), out))) }?;
        let version = version.unsigned_abs();
        Ok((version / 100_000, version / 100 % 1000, version % 100))
    }

    /// The handle. Use it on this stream only, and not while another thread uses it.
    pub fn as_raw(&self) -> sys::hipblasLtHandle_t {
        self.handle.lock().get()
    }
}
