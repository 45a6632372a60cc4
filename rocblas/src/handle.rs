//! The handle, its workspace, and the way out to raw calls.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hip::interop::{Binding, HandleGuard, Object, StreamHandle, Submission};
use hip::interop::{await_freeing, is_capturing, output, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, Result, Stream, call};

use crate::defects::products::Backend;
use crate::{check_kernels, sys};

/// Enough for GEMM to have its choice of kernels, and no more than rocBLAS allocates by itself.
const FIRST_WORKSPACE: usize = 32 << 20;

/// How long a new handle, and a routine that cannot do without its workspace, wait for pending
/// callbacks and collectives; see [`adopt_workspace`].
const TIMEOUT_WHEN_NEW: Duration = Duration::from_secs(1);
const TIMEOUT_WHEN_NEEDED: Duration = Duration::from_secs(10);

/// rocBLAS's major, minor and patch version.
///
/// # Errors
/// If rocBLAS is not installed.
#[doc(alias = "rocblas_get_version_string")]
pub fn version() -> Result<(u32, u32, u32)> {
    // Registers the platforms that are built in.
    hip::platform::current()?;
    // SAFETY: on success the call has written its one output.
    let len = unsafe { output(|out| call!(sys::rocblas_get_version_string_size(out))) }?;
    let mut text = vec![0u8; len];
    // SAFETY: the buffer has `len` bytes.
    unsafe {
        call!(sys::rocblas_get_version_string(
            text.as_mut_ptr().cast(),
            len
        ))
    }?;
    hip::interop::parse_version(&text)
}

/// rocBLAS on one stream.
///
/// Its methods queue work and return at once, unless they return a value. It owns a workspace of
/// 32 MiB, which grows when a routine needs more. Its clones share the handle and the workspace,
/// and one thread at a time queues work with them.
#[derive(Clone)]
#[doc(alias = "rocblas_handle")]
pub struct Blas {
    pub(crate) handle: StreamHandle<sys::_rocblas_handle, State>,
    backend: Backend,
}

pub(crate) struct State {
    pub(crate) workspace: Buffer<u8>,
    /// The addresses of the items of the last call on lists, on the host and on the device.
    addresses: Option<(Vec<usize>, Arc<Buffer<usize>>)>,
    has_kernels: bool,
    /// Whether rocBLAS still works in the memory that it allocated itself, and not in `workspace`.
    has_vendors_workspace: bool,
}

type Locked<'a> = HandleGuard<'a, sys::_rocblas_handle, State>;

/// Puts a setting of the handle back, on an error or a panic too.
pub(crate) struct Restore<F: FnMut() -> Result<()>>(pub(crate) F);

impl<F: FnMut() -> Result<()>> Drop for Restore<F> {
    fn drop(&mut self) {
        // The same function has just succeeded with another value.
        let _ = (self.0)();
    }
}

impl Blas {
    /// Creates a handle whose routines run on `stream`.
    ///
    /// # Errors
    /// If rocBLAS is not installed, memory runs out, or during graph capture.
    #[doc(alias = "rocblas_create_handle")]
    pub fn new(stream: &Stream) -> Result<Self> {
        refuse_during_capture("creating a rocBLAS handle")?;
        let state = State {
            workspace: scratch(stream, FIRST_WORKSPACE)?,
            addresses: None,
            has_kernels: false,
            has_vendors_workspace: true,
        };
        // SAFETY: the two functions are a pair.
        let create = || unsafe {
            let create = |out| call!(sys::rocblas_create_handle(out));
            Object::new(create, &sys::rocblas_destroy_handle)
        };
        let binding = Binding::Setter(&sys::rocblas_set_stream);
        let blas = Self {
            handle: StreamHandle::new(stream, "the rocBLAS handle", binding, state, create)?,
            backend: Backend::of(stream.device()),
        };
        adopt_workspace(&mut blas.handle.lock()?, TIMEOUT_WHEN_NEW)?;
        Ok(blas)
    }

    /// The stream that its routines run on.
    #[inline]
    pub fn stream(&self) -> &Stream {
        self.handle.stream()
    }

    /// The rocBLAS handle, valid while a clone lives. To call rocBLAS with it, use [`Self::with_raw`].
    #[inline]
    pub fn as_raw(&self) -> sys::rocblas_handle {
        self.handle.as_raw()
    }

    /// Runs `calls` with an open submission and the handle, for raw rocBLAS and rocSOLVER calls.
    ///
    /// The handle is bound to the submission's stream, during graph capture too, is in host
    /// pointer mode, and has at least `workspace` bytes of workspace: pass 0, or what
    /// [`Self::workspace_bytes`] says. Leave it that way.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// # let blas = rocblas::Blas::new(&stream)?;
    /// use rocblas::sys::{rocblas_operation, rocblas_sgemm};
    ///
    /// let (a, mut c) = (stream.upload(&[3.0f32])?, stream.zeros::<f32>(1)?);
    /// let n = rocblas_operation::rocblas_operation_none;
    /// blas.with_raw(0, |work, handle| {
    ///     let (a, c) = (work.read(&a)?, work.write(&mut c)?);
    ///     // SAFETY: each matrix has its one element, and is declared.
    ///     unsafe { hip::call!(rocblas_sgemm(handle, n, n, 1, 1, 1, &1.0, a, 1, a, 1, &0.0, c, 1)) }
    /// })?;
    /// assert_eq!(stream.download(&c)?, [9.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If rocBLAS has no kernels for the device, memory runs out, or `calls` fails or uses `self`.
    #[doc(alias = "rocblas_set_workspace", alias = "rocblas_set_stream")]
    pub fn with_raw<'a, R>(
        &'a self,
        workspace: usize,
        calls: impl FnOnce(&mut Submission<'a>, sys::rocblas_handle) -> Result<R>,
    ) -> Result<R> {
        let (mut handle, raw) = (self.lock()?, self.as_raw());
        if handle.has_vendors_workspace {
            leave_vendors_workspace(&mut handle, workspace)?;
        }
        let mut for_graph = None;
        if workspace > handle.workspace.len() {
            let larger = scratch(self.stream(), workspace)?;
            if is_capturing() {
                // It has no use outside the graph, so the handle does not keep it.
                for_graph = Some(larger);
            } else {
                bind_workspace(&handle, &larger)?;
                handle.workspace = larger;
            }
        }
        let mut call = handle.submit()?;
        call.workspace(|state| &mut state.workspace)?;
        let mut _rebind = None;
        if let Some(larger) = &mut for_graph {
            let (handle, used) = (&call.handle, std::ptr::from_mut(larger));
            bind_workspace(handle, larger)?;
            _rebind = Some(Restore(|| bind_workspace(handle, &handle.workspace)));
            // SAFETY: `for_graph` is dropped after `call`, and is not used again.
            call.work.write(unsafe { &mut *used })?;
        }
        // rocSOLVER leaves the handle in device pointer mode when it fails halfway.
        calls(&mut call.work, raw).inspect_err(|_| {
            let host = sys::rocblas_pointer_mode::rocblas_pointer_mode_host;
            // SAFETY: `call` locks the handle.
            let _ = unsafe { call!(sys::rocblas_set_pointer_mode(raw, host)) };
        })
    }

    /// The bytes of workspace that `calls` need, by rocBLAS's size query.
    ///
    /// The routines that `calls` makes with the handle only report their needs, and queue nothing.
    /// Their operands need not be declared: take the pointers from `as_raw`.
    ///
    /// Do not ask about a strided batch of `tpsv`, or about `trsm` with an alpha of zero on the
    /// host. They need no workspace, and rocBLAS runs them in spite of the query.
    ///
    /// # Errors
    /// If rocBLAS has no kernels for the device, or `calls` fails or uses `self`.
    #[doc(alias = "rocblas_start_device_memory_size_query")]
    pub fn workspace_bytes(
        &self,
        calls: impl FnOnce(sys::rocblas_handle) -> Result<()>,
    ) -> Result<usize> {
        let (_locked, raw, mut bytes) = (self.lock()?, self.as_raw(), 0);
        self.stream().device().make_current()?;
        // SAFETY: the handle is locked.
        unsafe { call!(sys::rocblas_start_device_memory_size_query(raw)) }?;
        // SAFETY: as above, and `bytes` is writable.
        let stop = || unsafe { call!(sys::rocblas_stop_device_memory_size_query(raw, &mut bytes)) };
        let query = Restore(stop);
        calls(raw)?;
        drop(query);
        Ok(bytes)
    }

    /// What multiplies for it. This is for the cudarc port, and no part of the interface.
    #[doc(hidden)]
    #[inline]
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// A copy of `addresses` on the device, which is that of the last call if they are the same.
    pub(crate) fn upload_addresses(&self, addresses: Vec<usize>) -> Result<Arc<Buffer<usize>>> {
        if let Some((last, copy)) = &self.lock()?.addresses
            && *last == addresses
        {
            return Ok(Arc::clone(copy));
        }
        let copy = Arc::new(self.stream().upload(&addresses)?);
        self.lock()?.addresses = Some((addresses, Arc::clone(&copy)));
        Ok(copy)
    }

    /// Locks the handle, once rocBLAS is known to have kernels for the device.
    #[inline]
    pub(crate) fn lock(&self) -> Result<Locked<'_>> {
        let mut handle = self.handle.lock()?;
        if !handle.has_kernels {
            check_kernels(&self.stream().device())?;
            handle.has_kernels = true;
        }
        Ok(handle)
    }
}

#[cold]
fn bind_workspace(handle: &Locked<'_>, workspace: &Buffer<u8>) -> Result<()> {
    let (start, len) = (workspace.as_raw().cast(), workspace.len());
    // SAFETY: the handle is locked, and each call declares the workspace that it is bound to.
    unsafe { call!(sys::rocblas_set_workspace(handle.as_raw(), start, len)) }
}

/// Binds the handle to our workspace, if that is possible within `timeout`, and says whether it was.
///
/// rocBLAS then frees the workspace that it made, and so waits for the whole device. That wait
/// would never end behind a callback or collective that waits for this thread.
#[cold]
fn adopt_workspace(handle: &mut Locked<'_>, timeout: Duration) -> Result<bool> {
    let Some(_freeing) = await_freeing(timeout) else {
        return Ok(false);
    };
    handle.workspace.device().make_current()?;
    bind_workspace(handle, &handle.workspace)?;
    handle.has_vendors_workspace = false;
    Ok(true)
}

/// Readies a handle that still has rocBLAS's workspace for a call that needs `bytes`. That
/// workspace will do for a while, but no graph can own it, and to grow it is to free it.
#[cold]
fn leave_vendors_workspace(handle: &mut Locked<'_>, bytes: usize) -> Result<()> {
    let will_do = !is_capturing() && bytes <= FIRST_WORKSPACE;
    let timeout = match will_do {
        true => Duration::ZERO,
        false => TIMEOUT_WHEN_NEEDED,
    };
    if adopt_workspace(handle, timeout)? || will_do {
        return Ok(());
    }
    let message = "this rocBLAS handle was made while a callback or collective was pending, \
                   and cannot be captured or grow its workspace yet";
    Err(Error::new(ErrorKind::Busy, message)
        .with_hint("make the handle first, or call any routine once that work is done"))
}

/// Memory for rocBLAS or one of our kernels to work in.
pub(crate) fn scratch(stream: &Stream, bytes: usize) -> Result<Buffer<u8>> {
    // SAFETY: only rocBLAS and the detours see it, and they write before they read.
    unsafe { stream.uninit(bytes) }.map_err(|error| error.context("rocBLAS's workspace"))
}

impl fmt::Debug for Blas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rocBLAS on {:?}", self.stream())
    }
}
