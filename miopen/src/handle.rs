//! The MIOpen handle.

use std::{fmt, ptr};

use hip::interop::{
    Binding, HandleCall, Object, Resource, StreamHandle, allocating, refuse_during_capture,
};
use hip::{Buffer, Error, ErrorKind, Library, Result, Stream, call};
use rocm_core::Packaging;

use crate::defects::may_lack_a_kernel;
use crate::sys;

/// MIOpen's major, minor and patch version.
///
/// # Errors
/// If MIOpen cannot be loaded, or the platform has none.
#[doc(alias = "miopenGetVersion")]
pub fn version() -> Result<(u32, u32, u32)> {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: all three are writable.
    unsafe { call!(sys::miopenGetVersion(&mut major, &mut minor, &mut patch)) }?;
    Ok((major as u32, minor as u32, patch as u32))
}

/// Runs layers on one stream. Clones and plans share its compiled kernels and its workspace, from any
/// thread.
///
/// The first call of a routine for a shape may compile a kernel and grow the workspace.
///
/// # Errors
///
/// Every routine fails if its shapes do not agree, if a tensor is empty or has 2³¹ elements or
/// more, if an operand is out of the device's reach, and during graph capture. Those are found
/// before anything is written.
#[derive(Clone, Debug)]
#[doc(alias = "miopenHandle_t")]
pub struct Dnn {
    /// Its state is the workspace of convolutions. The error is that of a platform with no MIOpen.
    handle: Result<StreamHandle<sys::miopenHandle, Buffer<u8>>>,
    stream: Stream,
}

impl Dnn {
    /// Starts MIOpen on `stream`. On a platform that has none, all but convolutions still work.
    ///
    /// # Errors
    /// If MIOpen cannot be loaded, or during graph capture.
    #[doc(alias = "miopenCreateWithStream")]
    pub fn new(stream: &Stream) -> Result<Self> {
        let (name, workspace) = ("the MIOpen handle", stream.zeros(0)?);
        // SAFETY: the two functions are a pair, and the `StreamHandle` keeps the stream alive.
        let handle = StreamHandle::new(stream, name, Binding::Fixed, workspace, || unsafe {
            let create = |out| call!(sys::miopenCreateWithStream(out, stream.as_raw()));
            Object::new(create, &sys::miopenDestroy)
        });
        let absence = || {
            version()
                .err()
                .filter(|it| it.kind() == ErrorKind::Unsupported)
        };
        let handle = match handle {
            Err(error) => Err(absence().ok_or(error)?),
            handle => handle,
        };
        Ok(Self {
            handle,
            stream: stream.clone(),
        })
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The MIOpen handle, valid while a clone lives. Use it only while holding a
    /// [submission](Stream::submit) of the stream, and leave its settings as they are. It is null
    /// on a platform that has no MIOpen.
    pub fn as_raw(&self) -> sys::miopenHandle_t {
        self.handle
            .as_ref()
            .map_or(ptr::null_mut(), StreamHandle::as_raw)
    }

    /// The bytes of the workspace that it keeps: the most that a convolution has needed.
    pub fn scratch_bytes(&self) -> usize {
        let workspace = self.handle.as_ref().ok().and_then(|it| it.lock().ok());
        workspace.map_or(0, |it| it.len())
    }

    /// Gives the workspace back to the allocator, which [`hip::Device::empty_cache`] empties.
    /// Later convolutions allocate what they need again.
    pub fn trim(&self) {
        if let Ok(Ok(mut workspace)) = self.handle.as_ref().map(StreamHandle::lock)
            && let Ok(empty) = self.stream.zeros(0)
        {
            *workspace = empty;
        }
    }

    /// Runs the routine `name`. Errors name it with the `shape` of its input. Its arguments are
    /// converted before this, since a user's `From` may begin a capture.
    pub(crate) fn call(
        &self,
        name: &str,
        shape: impl fmt::Debug,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        refuse_during_capture(name)?;
        body().map_err(|error| explain(error).context(format_args!("{name} of {shape:?}")))
    }

    /// Takes the handle, with a workspace of at least `bytes`, and opens a submission.
    pub(crate) fn submit(
        &self,
        bytes: usize,
    ) -> Result<HandleCall<'_, sys::miopenHandle, Buffer<u8>>> {
        let mut workspace = self.handle.as_ref().map_err(Error::clone)?.lock()?;
        if workspace.len() < bytes {
            // Dropping the old one first lets the allocator release it if memory is short.
            *workspace = self.stream.zeros(0)?;
            // SAFETY: only MIOpen's kernels get the workspace, and they write before they read.
            *workspace = unsafe { self.stream.uninit(bytes) }?;
        }
        workspace.submit()
    }

    /// Makes a plan, for which MIOpen may allocate, compile and run kernels. If memory runs out,
    /// `make` may be called again.
    pub(crate) fn plan<P: Send + Sync + 'static>(
        &self,
        mut make: impl FnMut(sys::miopenHandle_t) -> Result<P>,
    ) -> Result<Resource<P>> {
        let attempt = || self.submit(0).and_then(|call| make(call.handle.as_raw()));
        let create = || allocating(attempt).map_err(explain);
        Resource::create(&self.stream.device(), "planning", create)
    }
}

/// MIOpen compiles kernels with hiprtc, which in ROCm 7.2 opens HIP by the name `libamdhip64.so`.
/// Distributions put that link in a development package, and MIOpen only says that it has failed.
#[cold]
fn explain(error: Error) -> Error {
    let lacks_link = || {
        let hip = rocm_core::platform::library_path(Library::Hip)
            .ok()
            .flatten();
        let is_absent = hip.is_some_and(|hip| !hip.with_file_name("libamdhip64.so").exists());
        is_absent && !Packaging::current().is_amds_build()
    };
    if !may_lack_a_kernel(&error) || !lacks_link() {
        return error;
    }
    let package = Packaging::current().headers();
    error.with_hint(format_args!(
        "if a kernel did not compile, install {package}"
    ))
}
