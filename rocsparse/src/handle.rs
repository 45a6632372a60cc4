//! The handle, and the way out to raw calls.

use std::fmt;

use hip::interop::{self, Binding, HandleCall, Object, Resource, StreamHandle, Submission};
use hip::{Buffer, Error, ErrorKind, Result, Stream, call};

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
/// Its clones and its plans share one handle, which one thread at a time uses.
#[derive(Clone, Debug)]
#[doc(alias = "rocsparse_handle")]
pub struct Sparse(StreamHandle<sys::_rocsparse_handle>);

/// The locked handle, and a submission on its stream.
pub(crate) type Call<'a> = HandleCall<'a, sys::_rocsparse_handle, ()>;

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
        let (device, binding) = (stream.device(), Binding::Setter(&sys::rocsparse_set_stream));
        let create = || {
            check_switches()?;
            interop::check_built_in_kernels(&sys::rocsparse_create_handle, device)?;
            // SAFETY: the two functions are a pair.
            interop::check_launches(hip::Library::Rocsparse, device, || unsafe {
                let create = |out| call!(sys::rocsparse_create_handle(out));
                Object::new(create, &sys::rocsparse_destroy_handle)
            })
        };
        StreamHandle::new(stream, "the rocSPARSE handle", binding, (), create).map(Self)
    }

    /// The stream that its routines and plans run on.
    pub fn stream(&self) -> &Stream {
        self.0.stream()
    }

    /// rocSPARSE's major, minor and patch version.
    ///
    /// # Errors
    /// If the library does not say.
    #[doc(alias = "rocsparse_get_version")]
    pub fn version(&self) -> Result<(u32, u32, u32)> {
        // SAFETY: the handle is alive, and on success the call has stored the number.
        self.with_raw(|_, handle| unsafe {
            interop::output(|out| call!(sys::rocsparse_get_version(handle, out)))
        })
        .map(interop::split_version)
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
        self.submit(|mut call| calls(&mut call.work, call.handle.as_raw()))
    }

    /// Makes `calls` with the handle, and fails if HIP has not launched their kernels.
    #[inline]
    pub(crate) fn submit<'a, R>(&'a self, calls: impl FnOnce(Call<'a>) -> Result<R>) -> Result<R> {
        let (call, device) = (self.0.submit()?, self.stream().device());
        interop::check_launches(hip::Library::Rocsparse, device, || calls(call))
    }

    /// Runs `create`, which may block and free memory, while no thread captures a graph. It gives
    /// rocSPARSE's objects and one more result. If memory runs out, it is run again from the start.
    pub(crate) fn create<O: Send + Sync + 'static, R>(
        &self,
        what: impl fmt::Display,
        create: impl FnMut() -> Result<(O, R)>,
    ) -> Result<(Resource<O>, R)> {
        let mut other = None;
        let objects = Resource::create(&self.stream().device(), &what.to_string(), || {
            let (objects, result) = interop::allocating(create)?;
            other = Some(result);
            Ok(objects)
        })?;
        Ok((objects, other.expect("`create` has succeeded")))
    }

    /// Allocates as many bytes as `query` writes to its second argument.
    pub(crate) fn workspace(
        &self,
        query: impl FnOnce(sys::rocsparse_handle, *mut usize) -> Result<()>,
    ) -> Result<Buffer<u8>> {
        let mut bytes = 0;
        self.with_raw(|_, handle| query(handle, &mut bytes))?;
        self.stream().zeros(bytes)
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
