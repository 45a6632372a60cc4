//! The MIOpen handle.

use std::sync::Arc;
use std::{fmt, ptr};

use hip::interop::{Lock, Resource, Submission, refuse_during_capture};
use hip::{Error, ErrorKind, Library, Result, Stream, call};
use rocm_core::Packaging;

use crate::call::{Call, Slot};
use crate::defects::may_lack_a_kernel;
use crate::object::Owned;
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

/// Runs layers on one stream. Clones and plans share its compiled kernels and its scratch memory.
///
/// The first call of a routine for a shape may compile a kernel and grow the scratch memory.
///
/// # Errors
///
/// Every routine fails if its shapes do not agree, if a tensor is empty or has 2³¹ elements or
/// more, if an operand is out of the device's reach, and during graph capture. Those are found
/// before anything is written.
#[derive(Clone, Debug)]
#[doc(alias = "miopenHandle_t")]
pub struct Dnn {
    /// It is not thread-safe, so it is used only under the stream's lock. A platform may have none.
    handle: Option<Resource<Owned<sys::miopenHandle>>>,
    scratch: Arc<Lock<Scratch>>,
    stream: Stream,
}

/// Enough for the routine with the most operands and temporaries.
type Scratch = [Slot; 12];

impl Dnn {
    /// Starts MIOpen on `stream`. On a platform that has none, all but convolutions still work.
    ///
    /// # Errors
    /// If MIOpen cannot be loaded, or during graph capture.
    #[doc(alias = "miopenCreateWithStream")]
    pub fn new(stream: &Stream) -> Result<Self> {
        let raw = stream.as_raw();
        let handle = Resource::create(&stream.device(), "starting MIOpen", || {
            // SAFETY: they are a pair, and the stream outlives every use of the handle.
            unsafe {
                let create = |out| call!(sys::miopenCreateWithStream(out, raw));
                Owned::with(create, &sys::miopenDestroy)
            }
        });
        let handle = match handle {
            Err(_) if version().is_err_and(|it| it.kind() == ErrorKind::Unsupported) => None,
            handle => Some(handle?),
        };
        Ok(Self {
            handle,
            scratch: Arc::new(Lock::new("the MIOpen handle", Scratch::default())),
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
        self.handle.as_ref().map_or(ptr::null_mut(), |it| it.get())
    }

    /// The bytes of device memory that it holds for workspaces and copies of operands.
    pub fn scratch_bytes(&self) -> usize {
        let scratch = self.scratch.lock();
        scratch.map_or(0, |slots| slots.iter().map(Slot::bytes).sum())
    }

    /// Frees that memory. Later calls allocate what they need again.
    pub fn trim(&self) {
        drop(
            self.scratch
                .lock()
                .map(|mut slots| std::mem::take(&mut *slots)),
        );
    }

    /// Runs the routine `name`. Errors name it with the `shape` of its input. Its arguments are
    /// converted before this, since a user's `From` may begin a capture.
    pub(crate) fn call(
        &self,
        name: &str,
        shape: impl fmt::Debug,
        body: impl FnOnce(&mut Call<'_>) -> Result<()>,
    ) -> Result<()> {
        refuse_during_capture(name)?;
        body(&mut Call::new(self, &mut *self.scratch.lock()?))
            .map_err(|error| explain(error).context(format_args!("{name} of {shape:?}")))
    }

    /// Takes the stream's lock, and with it the handle.
    pub(crate) fn submit(&self) -> Result<Submission<'_>> {
        // The handle stays bound to the real stream, whose work a capture would leave unordered.
        refuse_during_capture("a call of MIOpen")?;
        let mut work = self.stream.submit()?;
        match &self.handle {
            Some(handle) => work.uses(handle)?,
            // This fails, and says that the platform has no MIOpen.
            None => _ = version()?,
        }
        Ok(work)
    }

    /// Makes a plan, for which MIOpen may allocate, compile and run kernels.
    pub(crate) fn plan<P: Send + Sync + 'static>(
        &self,
        make: impl FnOnce(sys::miopenHandle_t) -> Result<P>,
    ) -> Result<Resource<P>> {
        Resource::create(&self.stream.device(), "planning", || {
            let _work = self.submit()?;
            make(self.as_raw()).map_err(explain)
        })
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
