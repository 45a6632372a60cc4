//! The way into every C function: counting, injected failures and the panic barrier.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::control::{self, Injected};
use crate::engine::handle::{self, Object};
use crate::report::{ReportKind, report};

thread_local! {
    static CALL: Cell<Option<&'static str>> = const { Cell::new(None) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Why the engine refused something. Each library turns it into its own status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// There is no device.
    NoDevice,
    /// A handle, stream or event is null, destroyed or of another type.
    InvalidHandle,
    /// A pointer is null, or an access is out of range or in freed memory.
    InvalidPointer,
    /// Something was used on a device that it does not belong to.
    WrongDevice,
    /// Memory ran out.
    OutOfMemory,
    /// The call is not allowed during capture, and has invalidated the capture.
    CaptureUnsupported,
    /// The stream's capture was invalidated earlier.
    CaptureInvalidated,
    /// The null stream would have had to wait for a capturing stream.
    CaptureImplicit,
    /// The call came from a host callback.
    InCallback,
    /// The device has faulted.
    Fault,
    /// A panic, or a failure injected without a code.
    Internal,
}

/// A library's status type, in which zero is success.
pub(crate) trait Code: Copy + From<Failure> {
    /// The status with this numeric value.
    fn from_code(code: i64) -> Self;
}

/// Implements [`Code`] for a status type.
macro_rules! code {
    ($status:ty) => {
        impl $crate::entry::Code for $status {
            fn from_code(code: i64) -> Self {
                Self(code as _)
            }
        }
    };
}

/// [`stand_in::entries!`], by [`entry`] unless another way in is named.
macro_rules! entries {
    ($sys:ident: $($rest:tt)*) => { stand_in::entries!($sys by $crate::entry::entry: $($rest)*) };
    ($($all:tt)*) => { stand_in::entries!($($all)*) };
}

/// Runs the `body` of the C function `name`, unless it was told to fail.
pub(crate) fn entry<S: Code>(name: &'static str, body: impl FnOnce() -> Result<(), S>) -> S {
    let outcome = guarded(name, || {
        match control::arrive(name, true) {
            Some(Injected::Code(code)) => return Err(S::from_code(code)),
            Some(Injected::Unspecified) => return Err(Failure::Internal.into()),
            None => {}
        }
        if IN_CALLBACK.get() {
            report(ReportKind::Misuse, "a host callback may not call HIP");
            return Err(Failure::InCallback.into());
        }
        body()
    });
    match outcome {
        Some(Ok(())) => S::from_code(0),
        Some(Err(status)) => status,
        None => Failure::Internal.into(),
    }
}

/// Runs the `body` of a C function that cannot fail. A panic gives `fallback`.
pub(crate) fn infallible_entry<T>(name: &'static str, fallback: T, body: impl FnOnce() -> T) -> T {
    let outcome = guarded(name, || {
        control::arrive(name, false);
        body()
    });
    outcome.unwrap_or(fallback)
}

/// Runs `body` on behalf of the C function `name`, and turns a panic into a report.
pub(crate) fn guarded<T>(name: &'static str, body: impl FnOnce() -> T) -> Option<T> {
    let outer = CALL.replace(Some(name));
    let outcome = catch_unwind(AssertUnwindSafe(body));
    if let Err(panic) = &outcome {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        report(ReportKind::Internal, text.unwrap_or("a panic"));
    }
    CALL.set(outer);
    outcome.ok()
}

/// The C function that this thread is in, if it is in one of the CPU device's.
///
/// A counting allocator can use it to leave out the CPU device's own allocations.
pub fn current_call() -> Option<&'static str> {
    CALL.get()
}

/// Marks this thread as one that runs a host callback.
pub(crate) fn become_callback_thread() {
    IN_CALLBACK.set(true);
}

/// Stores `value` through an out-parameter.
///
/// # Safety
/// `out` is null or valid for a write.
pub(crate) unsafe fn put<T>(out: *mut T, value: T) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    unsafe { put_with(out, || Ok(value)) }
}

/// Like [`put`], but makes the value only if there is somewhere to store it.
///
/// # Safety
/// `out` is null or valid for a write.
pub(crate) unsafe fn put_with<T, E: From<Failure>>(
    out: *mut T,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<(), E> {
    if out.is_null() {
        return Err(Failure::InvalidPointer.into());
    }
    let value = make()?;
    // SAFETY: it is not null, so by the caller's promise it is valid.
    unsafe { out.write_unaligned(value) };
    Ok(())
}

/// Stores a handle to what `make` gives.
///
/// # Safety
/// `out` is null or valid for a write.
#[allow(dead_code)] // For the libraries that are built in.
pub(crate) unsafe fn create<T: Object, P, S: Code>(
    out: *mut *mut P,
    make: impl FnOnce() -> Result<T, S>,
) -> Result<(), S> {
    // SAFETY: the caller's promise.
    unsafe { put_with(out, || Ok(handle::create(make()?)?)) }
}

/// The body of a C function that creates a `T` with its defaults.
///
/// # Safety
/// `out` is null or valid for a write.
#[allow(dead_code)] // For the libraries that are built in.
pub(crate) unsafe fn create_default<T: Object + Default, P, S: Code>(
    out: *mut *mut P,
) -> Result<(), S> {
    // SAFETY: the caller's promise.
    unsafe { create(out, || Ok(T::default())) }
}

/// The body of a C function that destroys a `T` without waiting.
pub(crate) fn destroy<T: Object, P, S: Code>(raw: *mut P) -> Result<(), S> {
    Ok(handle::destroy::<T>(raw)?)
}

/// Stores as much of `text` as fits in `capacity` bytes, with a terminating NUL.
///
/// # Safety
/// `out` is null or valid for writes of `capacity` bytes.
pub(crate) unsafe fn put_text(
    out: *mut std::ffi::c_char,
    capacity: usize,
    text: &str,
) -> Result<(), Failure> {
    if out.is_null() || capacity == 0 {
        return Err(Failure::InvalidPointer);
    }
    let length = text.len().min(capacity - 1);
    // SAFETY: `length + 1` bytes are within the capacity.
    unsafe {
        out.copy_from_nonoverlapping(text.as_ptr().cast(), length);
        out.add(length).write(0);
    }
    Ok(())
}
