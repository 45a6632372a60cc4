//! The handle, and the way out to raw calls.

use std::fmt;

use hip::interop::{Lock, LockGuard, Resource, Submission, check_launches};
use hip::{Buffer, Error, ErrorKind, Result, Stream, call};

use crate::descriptor::Library;
use crate::sys;

/// Variables that make rocSPARSE end the process if they hold a number other than 0 or 1.
const SWITCHES: [&str; 12] = [
    "ROCSPARSE_DEBUG",
    "ROCSPARSE_DEBUG_ARGUMENTS",
    "ROCSPARSE_DEBUG_ARGUMENTS_VERBOSE",
    "ROCSPARSE_DEBUG_FORCE_HOST_ASSERT",
    "ROCSPARSE_DEBUG_KERNEL_LAUNCH",
    "ROCSPARSE_DEBUG_VERBOSE",
    "ROCSPARSE_DEBUG_WARNINGS",
    "ROCSPARSE_MEMSTAT",
    "ROCSPARSE_MEMSTAT_FORCE_MANAGED",
    "ROCSPARSE_MEMSTAT_GUARDS",
    "ROCSPARSE_ROCTX",
    "ROCSPARSE_VERBOSE",
];

/// rocSPARSE on one stream.
///
/// Its clones and its plans share one handle, which threads take turns with.
#[derive(Clone)]
#[doc(alias = "rocsparse_handle")]
pub struct Sparse {
    handle: Resource<Lock<Library>>,
    stream: Stream,
}

/// A turn with the handle, which is bound to the stream of `work`.
pub(crate) struct Turn<'a> {
    pub work: Submission<'a>,
    handle: LockGuard<'a, Library>,
    stream: &'a Stream,
}

impl Turn<'_> {
    #[inline]
    pub(crate) fn handle(&self) -> sys::rocsparse_handle {
        self.handle.raw()
    }
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.work.is_captured() {
            // The same function has just succeeded with another stream.
            let _ = bind(&self.handle, self.stream.as_raw());
        }
    }
}

fn bind(handle: &Library, stream: hip::sys::hipStream_t) -> Result<()> {
    // SAFETY: the handle is alive, and so is the stream whenever the handle queues work.
    unsafe { call!(sys::rocsparse_set_stream(handle.raw(), stream)) }
}

fn check_switches() -> Result<()> {
    for name in SWITCHES {
        let value = std::env::var_os(name).unwrap_or_default();
        if !matches!(value.to_str(), Some("" | "0" | "1")) {
            let message = format_args!("{name} is {value:?}, but rocSPARSE takes only 0 or 1");
            return Err(Error::new(ErrorKind::InvalidArgument, message).with_hint("unset it"));
        }
    }
    Ok(())
}

impl Sparse {
    /// Creates a handle whose routines and plans run on `stream`.
    ///
    /// # Errors
    /// [`ErrorKind::MissingKernels`] if the install has none for the GPU. Also if rocSPARSE is not
    /// installed, a `ROCSPARSE_*` switch is malformed, or during graph capture.
    #[doc(alias = "rocsparse_create_handle")]
    pub fn new(stream: &Stream) -> Result<Self> {
        let handle = Resource::create(&stream.device(), "creating a rocSPARSE handle", || {
            check_switches()?;
            hip::interop::check_built_in_kernels(&sys::rocsparse_create_handle, stream.device())?;
            // SAFETY: on success the call has written its one output.
            let create = || unsafe { Library::new(|out| call!(sys::rocsparse_create_handle(out))) };
            let handle = check_launches(hip::Library::Rocsparse, stream.device(), create)?;
            bind(&handle, stream.as_raw())?;
            Ok(Lock::new("the rocSPARSE handle", handle))
        })?;
        Ok(Self {
            handle,
            stream: stream.clone(),
        })
    }

    /// The stream that its routines and plans run on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// rocSPARSE's major, minor and patch version.
    ///
    /// # Errors
    /// If the library does not say.
    #[doc(alias = "rocsparse_get_version")]
    pub fn version(&self) -> Result<(u32, u32, u32)> {
        // SAFETY: the handle is alive, and on success the call has stored the number.
        let version = self.with_raw(|_, handle| unsafe {
            hip::interop::output(|out| call!(sys::rocsparse_get_version(handle, out)))
        })?;
        let version = version.unsigned_abs();
        Ok((version / 100_000, version / 100 % 1000, version % 100))
    }

    /// Runs `calls` with an open submission and the handle, for raw rocSPARSE calls.
    ///
    /// The handle is bound to the submission's stream, during graph capture too, and is in host
    /// pointer mode. Leave it that way. Inside `calls`, `self` and its stream are `Busy`.
    /// Declare a matrix's arrays through [`SparseMatrix::structure`](crate::SparseMatrix::structure)
    /// and [`values`](crate::SparseMatrix::values), and never write its indices.
    ///
    /// # Errors
    /// If `calls` fails, HIP did not launch one of their kernels, or the device has faulted.
    pub fn with_raw<'a, R>(
        &'a self,
        calls: impl FnOnce(&mut Submission<'a>, sys::rocsparse_handle) -> Result<R>,
    ) -> Result<R> {
        let mut turn = self.turn()?;
        let handle = turn.handle();
        self.watched(|| calls(&mut turn.work, handle))
    }

    /// Makes `calls`, and fails if HIP has not launched their kernels.
    #[inline]
    pub(crate) fn watched<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        check_launches(hip::Library::Rocsparse, self.stream.device(), calls)
    }

    #[inline]
    pub(crate) fn turn(&self) -> Result<Turn<'_>> {
        let handle = self.handle.lock()?;
        let mut work = self.stream.submit()?;
        // Several routines keep partial results in device memory that the handle owns.
        work.mutates(&self.handle)?;
        if work.is_captured() {
            bind(&handle, work.raw_stream())?;
        }
        Ok(Turn {
            work,
            handle,
            stream: &self.stream,
        })
    }

    /// Runs `create`, which may block and free memory, while no thread captures a graph.
    pub(crate) fn create<T: Send + Sync + 'static>(
        &self,
        what: impl fmt::Display,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<Resource<T>> {
        Resource::create(&self.stream.device(), &what.to_string(), create)
    }

    /// Allocates as many bytes as `query` writes to its second argument.
    pub(crate) fn workspace(
        &self,
        query: impl FnOnce(sys::rocsparse_handle, *mut usize) -> Result<()>,
    ) -> Result<Buffer<u8>> {
        let mut bytes = 0;
        self.with_raw(|_, handle| query(handle, &mut bytes))?;
        self.stream.zeros(bytes)
    }
}

/// Declares a workspace. An empty one is null, as rocSPARSE demands.
#[inline]
pub(crate) fn scratch<'a>(
    work: &mut Submission<'a>,
    workspace: &'a mut Buffer<u8>,
) -> Result<*mut std::ffi::c_void> {
    match workspace.is_empty() {
        true => Ok(std::ptr::null_mut()),
        false => Ok(work.write(workspace)?.cast()),
    }
}

/// A factor or a result on the host. C code may load a complex one in one aligned piece.
#[repr(C, align(16))]
pub(crate) struct Aligned<T>(pub T);

/// The address of an [`Aligned`] factor or an option, as the generic routines take it.
#[inline]
pub(crate) fn erased<T>(value: &T) -> *const std::ffi::c_void {
    std::ptr::from_ref(value).cast()
}

impl fmt::Debug for Sparse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rocSPARSE on {:?}", self.stream)
    }
}
