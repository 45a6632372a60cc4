//! Making vendor calls, and HIP 7's error semantics.

pub(crate) mod thread;

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use rocm_core::{Error, ErrorKind, Function, Result, Status, Symbol, VendorCall};

/// Calls a -sys function and checks its status. The call itself needs an `unsafe` block.
///
/// The function is named by a path, as in `call!(sys::hipFree(pointer))`, or by an expression
/// in parentheses. It evaluates to a [`Result<()>`](crate::Result).
#[macro_export]
macro_rules! call {
    ($($path:ident)::+ ($($argument:expr),* $(,)?)) => {
        $crate::call!((&$($path)::+)($($argument),*))
    };
    (($function:expr) ($($argument:expr),* $(,)?)) => {{
        let function = $function;
        match $crate::interop::function(&function) {
            Ok(pointer) => $crate::interop::check(pointer($($argument),*), &function),
            Err(error) => Err(error),
        }
    }};
}

/// Which platform answers the ROCm calls of this process, and how to choose it.
pub mod platform {
    use rocm_core::platform as core;
    pub use rocm_core::platform::{Choice, Platform, allow_cpu_fallback};

    use crate::Result;

    /// The platform in use, and why. The first call makes the choice.
    ///
    /// # Errors
    /// If the platform asked for is unknown, not built in, or absent.
    pub fn current() -> Result<&'static Choice> {
        super::register_platforms();
        core::current()
    }

    /// Names the platform, overriding `ROCM_RS_PLATFORM`. If it is not built in or absent, the
    /// first use fails, and so does [`current`].
    ///
    /// # Errors
    /// If another platform is in use already.
    pub fn select(platform: Platform) -> Result<()> {
        super::register_platforms();
        core::select(platform)
    }
}

pub(crate) fn register_platforms() {
    #[cfg(feature = "cpu")]
    rocm_core::platform::register(&rocm_cpu::PROVIDER);
    #[cfg(feature = "nvidia")]
    rocm_core::platform::register(&rocm_nvidia::PROVIDER);
}

/// The HIP runtime's major, minor and patch version.
///
/// # Errors
/// If HIP cannot be loaded.
#[doc(alias = "hipRuntimeGetVersion")]
pub fn runtime_version() -> Result<(u32, u32, u32)> {
    // SAFETY: on success the call has written its one output.
    let version = unsafe { output(|out| call!(hip_sys::hipRuntimeGetVersion(out))) }?;
    let version = version.unsigned_abs();
    Ok((
        version / 10_000_000,
        version / 100_000 % 100,
        version % 100_000,
    ))
}

/// The major, minor and patch version in a library's number, such as 400200 for 4.2.0.
pub fn split_version(number: i32) -> (u32, u32, u32) {
    let number = number.unsigned_abs();
    (number / 100_000, number / 100 % 1000, number % 100)
}

/// The major, minor and patch version at the start of a library's text, such as `5.2.0.8f3a`.
///
/// # Errors
/// If `text`, up to its first NUL, does not start with three numbers.
#[inline]
pub fn parse_version(text: &[u8]) -> Result<(u32, u32, u32)> {
    let text = String::from_utf8_lossy(text.split(|&byte| byte == 0).next().unwrap_or(text));
    let mut numbers = text.split(|it: char| !it.is_ascii_digit()).map(str::parse);
    match [(); 3].map(|()| numbers.next()) {
        [Some(Ok(major)), Some(Ok(minor)), Some(Ok(patch))] => Ok((major, minor, patch)),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            format_args!("{text:?} is no version"),
        )),
    }
}

/// The pointer of a vendor function that this thread is about to call. [`call!`] uses it.
///
/// # Errors
/// If the function is missing, this thread is in a host callback, or the process is exiting.
#[inline]
pub fn function<F: Copy>(function: &Function<F>) -> Result<Callable<F>> {
    thread::enter()?;
    Ok(Callable {
        _call: VendorCall::begin()?,
        pointer: function.get()?,
    })
}

/// The pointer of a vendor function. An exit waits until it is dropped.
#[derive(Debug)]
pub struct Callable<F> {
    pointer: F,
    _call: VendorCall,
}

impl<F> std::ops::Deref for Callable<F> {
    type Target = F;

    #[inline]
    fn deref(&self) -> &F {
        &self.pointer
    }
}

/// Checks the status that `function` returned. [`call!`] uses it.
///
/// # Errors
/// If it is a failure. HIP's per-thread last error is then cleared, so that it cannot fail a
/// later call, and a device fault behind a library's own status is reported as one.
#[inline]
pub fn check(status: impl Status, function: &Symbol) -> Result<()> {
    status.check(function).map_err(explain)
}

static FAULTED: AtomicBool = AtomicBool::new(false);

/// Whether destructors must leak: the device has faulted, or the process is exiting.
pub(crate) fn is_lost() -> bool {
    FAULTED.load(Ordering::Acquire) || rocm_core::is_exiting()
}

#[cold]
fn explain(error: Error) -> Error {
    // SAFETY: it takes no arguments.
    let last = function(&hip_sys::hipGetLastError).map(|get| unsafe { get() });
    let last = last.ok().and_then(Status::failure);
    if error.is_device_fault() || last == Some(ErrorKind::DeviceFault) {
        FAULTED.store(true, Ordering::Release);
        return error.with_kind(ErrorKind::DeviceFault).with_hint(
            "the device has faulted, perhaps in earlier work, and only a new process can use \
             it again; AMD_SERIALIZE_KERNEL=3 makes the guilty launch fail",
        );
    }
    match error.kind() {
        ErrorKind::MissingKernels => explain_missing_kernels(
            error,
            "install or build kernels for this GPU's architecture",
        ),
        _ => error,
    }
}

/// Marks `error` as one about missing kernels, with `advice` as its hint. The hint also names
/// `HSA_OVERRIDE_GFX_VERSION` if that is set, since it changes which kernels are looked for.
pub fn explain_missing_kernels(error: Error, advice: &str) -> Error {
    let error = error.with_kind(ErrorKind::MissingKernels);
    match std::env::var_os("HSA_OVERRIDE_GFX_VERSION") {
        Some(value) => error.with_hint(format_args!(
            "HSA_OVERRIDE_GFX_VERSION={} makes the GPU pose as another one: unset it, or {advice}",
            value.display()
        )),
        None => error.with_hint(advice),
    }
}

/// Runs a call that has an out-parameter, which starts as zero bytes, and returns its value.
///
/// # Errors
/// Those of `call`.
///
/// # Safety
/// If `call` succeeds, the parameter holds a valid `T`.
#[inline]
pub unsafe fn output<T>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::zeroed();
    call(value.as_mut_ptr())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { value.assume_init() })
}

/// A vendor's opaque pointer as a value that may cross threads. Only `unsafe` code can use it,
/// and that code answers for the vendor's threading rules.
#[derive(Debug, PartialEq, Eq)]
pub struct Handle<T>(*mut T);

impl<T> Handle<T> {
    /// Wraps a pointer.
    pub const fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    /// The pointer.
    pub const fn get(self) -> *mut T {
        self.0
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

// SAFETY: it is an address, and safe code cannot dereference it.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}
