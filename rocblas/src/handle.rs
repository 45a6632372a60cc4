//! The handle, its workspace, and the way out to raw calls.

use std::cell::{Cell, RefCell, RefMut};
use std::fmt;
use std::time::Duration;

use hip::interop::{
    Handle, Resource, Submission, await_freeing, is_capturing, output, refuse_during_capture,
};
use hip::{Buffer, Error, ErrorKind, PinnedBuffer, Result, Stream, call};

use crate::defects::products::Backend;
use crate::{check_kernels, sys};

/// Enough for GEMM to have its choice of kernels, and no more than rocBLAS allocates by itself.
const FIRST_WORKSPACE: usize = 32 << 20;
const FIRST_SPARE: usize = 1 << 20;

/// How long a new handle, and a routine that cannot do without its workspace, wait for pending
/// callbacks and collectives; see [`Blas::adopt_workspace`].
const TIMEOUT_WHEN_NEW: Duration = Duration::from_secs(1);
const TIMEOUT_WHEN_NEEDED: Duration = Duration::from_secs(10);

/// rocBLAS on one stream.
///
/// Its methods queue work and return at once, unless they return a value. It owns a workspace of
/// 32 MiB, which grows when a routine needs more. It can move between threads, but threads cannot
/// share it.
#[doc(alias = "rocblas_handle")]
pub struct Blas {
    handle: Resource<Owned>,
    /// It is borrowed for as long as a call has the handle.
    workspace: RefCell<Buffer<u8>>,
    /// The addresses of the items of the last call on lists, on the device and on the host.
    addresses: RefCell<(Buffer<usize>, Vec<usize>)>,
    /// Memory that a detour keeps across a call of rocBLAS; see [`Self::with_spare`].
    spare: RefCell<Buffer<u8>>,
    /// Where our own kernels leave a result for the host.
    pub(crate) result: Cell<Option<PinnedBuffer<u64>>>,
    backend: Backend,
    has_kernels: Cell<bool>,
    /// Whether rocBLAS still works in the memory that it allocated itself, and not in `workspace`.
    has_vendors_workspace: Cell<bool>,
    stream: Stream,
}

struct Owned(Handle<sys::_rocblas_handle>);

impl Owned {
    fn bind_workspace(&self, start: *mut u8, len: usize) -> Result<()> {
        // SAFETY: the handle is alive, and each call declares the workspace that it is bound to.
        unsafe { call!(sys::rocblas_set_workspace(self.0.get(), start.cast(), len)) }
    }

    #[cold]
    fn reset_pointer_mode(&self) {
        let host = sys::rocblas_pointer_mode::rocblas_pointer_mode_host;
        // SAFETY: the handle is alive.
        let _ = unsafe { call!(sys::rocblas_set_pointer_mode(self.0.get(), host)) };
    }

    fn bind_stream(&self, stream: sys::hipStream_t) -> Result<()> {
        // SAFETY: the handle is alive, and so is the stream for as long as it is bound.
        unsafe { call!(sys::rocblas_set_stream(self.0.get(), stream)) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and no work needs it any more.
        let _ = unsafe { call!(sys::rocblas_destroy_handle(self.0.get())) };
    }
}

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
        const ATTEMPT: &str = "creating a rocBLAS handle";
        refuse_during_capture(ATTEMPT)?;
        let workspace = scratch(stream, FIRST_WORKSPACE)?;
        let handle = Resource::create(&stream.device(), ATTEMPT, || {
            // SAFETY: on success the call has written its one output.
            let raw = unsafe { output(|out| call!(sys::rocblas_create_handle(out))) }?;
            let owned = Owned(Handle::new(raw));
            owned.bind_stream(stream.as_raw())?;
            Ok(owned)
        })?;
        let blas = Self {
            handle,
            workspace: RefCell::new(workspace),
            addresses: RefCell::new((stream.zeros(0)?, Vec::new())),
            spare: RefCell::new(stream.zeros(0)?),
            result: Cell::new(None),
            backend: Backend::of(stream.device()),
            has_kernels: Cell::new(false),
            has_vendors_workspace: Cell::new(true),
            stream: stream.clone(),
        };
        blas.adopt_workspace(&blas.workspace.borrow(), TIMEOUT_WHEN_NEW)?;
        Ok(blas)
    }

    /// Binds the handle to `own`, if that is possible within `timeout`, and says whether it was.
    ///
    /// rocBLAS then frees the workspace that it made, and so waits for the whole device. That wait
    /// would never end behind a callback or collective that waits for this thread.
    #[cold]
    fn adopt_workspace(&self, own: &Buffer<u8>, timeout: Duration) -> Result<bool> {
        let Some(_freeing) = await_freeing(timeout) else {
            return Ok(false);
        };
        self.stream.device().make_current()?;
        self.handle.bind_workspace(own.as_raw(), own.len())?;
        self.has_vendors_workspace.set(false);
        Ok(true)
    }

    /// Readies a handle that still has rocBLAS's workspace for a call that needs `bytes`. That
    /// workspace will do for a while, but no graph can own it, and to grow it is to free it.
    #[cold]
    fn leave_vendors_workspace(&self, own: &Buffer<u8>, bytes: usize) -> Result<()> {
        let will_do = !is_capturing() && bytes <= FIRST_WORKSPACE;
        let timeout = if will_do {
            Duration::ZERO
        } else {
            TIMEOUT_WHEN_NEEDED
        };
        if self.adopt_workspace(own, timeout)? || will_do {
            return Ok(());
        }
        let message = "this rocBLAS handle was made while a callback or collective was pending, \
                       and cannot be captured or grow its workspace yet";
        Err(Error::new(ErrorKind::Busy, message)
            .with_hint("make the handle first, or call any routine once that work is done"))
    }

    /// The stream that its routines run on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The rocBLAS handle, valid while `self` lives. To queue work, use [`Self::with_raw`].
    #[inline]
    pub fn as_raw(&self) -> sys::rocblas_handle {
        self.handle.0.get()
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
        let mut own = self.enter()?;
        if self.has_vendors_workspace.get() {
            self.leave_vendors_workspace(&own, workspace)?;
        }
        let mut for_graph = match workspace > own.len() {
            true => self.grow(&mut own, workspace)?,
            false => None,
        };
        let (start, len) = (own.as_raw(), own.len());
        let rebind = || Restore(|| self.handle.bind_workspace(start, len));
        let _workspace = for_graph.is_some().then(rebind);
        let used: *mut Buffer<u8> = for_graph.as_mut().unwrap_or(&mut own);
        let mut work = self.stream.submit()?;
        // SAFETY: the buffer outlives `work`, which keeps no reference to an operand anyway.
        work.write(unsafe { &mut *used })?;
        let mut _stream = None;
        if work.is_captured() {
            // Other work needs no such note: a resource is destroyed with the device idle.
            work.uses(&self.handle)?;
            self.handle.bind_stream(work.raw_stream())?;
            _stream = Some(Restore(|| self.handle.bind_stream(self.stream.as_raw())));
        }
        // rocSOLVER leaves the handle in device pointer mode when it fails halfway.
        calls(&mut work, self.as_raw()).inspect_err(|_| self.handle.reset_pointer_mode())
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
        let (_busy, raw, mut bytes) = (self.enter()?, self.as_raw(), 0);
        self.stream.device().make_current()?;
        // SAFETY: the handle is alive, and no other call has it.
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

    /// Puts `addresses` at the start of a buffer on the device, unless they are there.
    pub(crate) fn upload_addresses(
        &self,
        addresses: Vec<usize>,
    ) -> Result<RefMut<'_, Buffer<usize>>> {
        drop(self.enter()?);
        let mut both = self.addresses.borrow_mut();
        let (buffer, uploaded) = &mut *both;
        if *uploaded != addresses {
            uploaded.clear();
            if buffer.len() < addresses.len() {
                *buffer = self.stream.zeros(addresses.len().next_power_of_two())?;
            }
            (self.stream).upload_into(&addresses, buffer.slice_mut(..addresses.len())?)?;
            *uploaded = addresses;
        }
        Ok(RefMut::map(both, |both| &mut both.0))
    }

    /// Lends `calls` at least `bytes` of uninitialised memory that rocBLAS does not touch. A graph
    /// gets its own, because a replay could come between the calls of a later routine.
    pub(crate) fn with_spare(
        &self,
        bytes: usize,
        calls: impl FnOnce(&mut Buffer<u8>) -> Result<()>,
    ) -> Result<()> {
        drop(self.enter()?);
        if is_capturing() {
            return calls(&mut scratch(&self.stream, bytes)?);
        }
        let mut spare = self.spare.borrow_mut();
        if spare.len() < bytes {
            // Freeing the old one waits for the device, so it grows in large steps.
            let least = FIRST_SPARE.max(spare.len() + spare.len() / 2);
            *spare = scratch(&self.stream, bytes.max(least).saturating_add(15) & !15)?;
        }
        calls(&mut spare)
    }

    /// Takes the handle for one call.
    #[inline]
    pub(crate) fn enter(&self) -> Result<RefMut<'_, Buffer<u8>>> {
        if !self.has_kernels.get() {
            check_kernels(&self.stream.device())?;
            self.has_kernels.set(true);
        }
        self.workspace.try_borrow_mut().map_err(|_| {
            Error::new(ErrorKind::Busy, "a raw call has the rocBLAS handle")
                .with_hint("use the Blas after that closure has returned")
        })
    }

    /// Gives the handle a larger workspace. One that is made during capture has no use outside
    /// the graph, so it is returned instead of kept.
    #[cold]
    fn grow(&self, own: &mut Buffer<u8>, bytes: usize) -> Result<Option<Buffer<u8>>> {
        let larger = scratch(&self.stream, bytes)?;
        self.handle.bind_workspace(larger.as_raw(), bytes)?;
        if is_capturing() {
            return Ok(Some(larger));
        }
        *own = larger;
        Ok(None)
    }
}

fn scratch(stream: &Stream, bytes: usize) -> Result<Buffer<u8>> {
    // SAFETY: only rocBLAS and the detours see it, and they write before they read.
    unsafe { stream.uninit(bytes) }.map_err(|error| error.context("rocBLAS's workspace"))
}

impl fmt::Debug for Blas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rocBLAS on {:?}", self.stream)
    }
}
